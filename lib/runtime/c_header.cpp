#include "runtime/c_header.h"

#include "base/file.h"
#include "base/text.h"

#include <algorithm>

namespace tilec {
namespace {

/// Any text, made safe for a `//` comment: it stays on one line, and the closing quote keeps a
/// final backslash from swallowing the next.
std::string quotedLine(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return '"' + text + '"';
}

/// The prefix keeps a name clear of keywords, macros and the launcher's own names.
std::string cName(const Parameter &parameter) { return "arg_" + parameter.name; }

std::string describe(const Signature &signature) {
  std::vector<std::string> settings;
  for (const Size &size : signature.sizes)
    if (size.value)
      settings.push_back(size.name + "=" + std::to_string(*size.value));
  if (!signature.options.empty())
    settings.push_back("options " + quotedLine(spellOptions(signature.options)));

  std::string text =
      "//\n// Compiled for " + (settings.empty() ? "any sizes" : commaSeparated(settings)) + ":\n";
  for (const Parameter &parameter : signature.parameters) {
    text += "//   " + parameter.name + ": ";
    text += parameterKindNames[static_cast<size_t>(parameter.kind)];
    text.append(" ").append(dtypes[parameter.dtype].name);
    text += parameter.kind == Parameter::Kind::Scalar ? "" : " " + parameter.shapeStr();
    if (!parameter.isDense())
      text += parameter.strided ? ", any strides"
                                : ", strides " + bracketedExpressions(parameter.strides);
    text += parameter.zeroed ? ", zeroed by the launch\n" : "\n";
  }
  for (const auto &[condition, message] : signature.requirements)
    text += "//   requires " + condition.str() + ": " + quotedLine(message) + "\n";
  return text;
}

std::string launcher(const Manifest &manifest) {
  const std::vector<Parameter> &parameters = manifest.variants.at(0).signature.parameters;
  // For a kernel named tilec, the plain name is the runtime's own function.
  const std::string name = manifest.kernel + (manifest.kernel == "tilec" ? "_launch_" : "_launch");
  std::string text = "static inline tilec_status " + name + "(\n    const tilec_kernel *kernel,\n";
  for (const Parameter &parameter : parameters)
    text += "    tilec_argument " + cName(parameter) + ",\n";
  text += "    void *stream) {\n";
  if (parameters.empty())
    return text + "  return tilec_launch(kernel, 0, 0, stream);\n}\n";
  return text + "  const tilec_argument arguments[] = {" + commaSeparated(parameters, cName) +
         "};\n  return tilec_launch(kernel, arguments, " + std::to_string(parameters.size()) +
         ", stream);\n}\n";
}

std::string cExpression(const Expression &expression) {
  if (expression.kind == Expression::Kind::Size)
    return "size_" + expression.name;
  if (expression.kind == Expression::Kind::Constant)
    return expression.value == INT64_MIN ? "INT64_MIN" : std::to_string(expression.value);
  const std::vector<Expression> &operands = expression.operands;
  if (operands.size() == 3)
    return "(" + cExpression(operands[0]) + " ? " + cExpression(operands[1]) + " : " +
           cExpression(operands[2]) + ")";
  return "tilec_arithmetic(\"" + expression.name + "\", " + commaSeparated(operands, cExpression) +
         ")";
}

/// C has no narrow floats, so a tensor of them is untyped and a scalar is its bits.
std::string cType(const Parameter &parameter) {
  constexpr std::array<const char *, dtypes.size()> types{
      "float",    nullptr,    nullptr,  "int32_t", "int64_t", nullptr,
      "int8_t",   "uint8_t",  nullptr,  nullptr,   "int16_t", "uint16_t",
      "uint32_t", "uint64_t", "double", nullptr,   nullptr};
  const char *type = types[parameter.dtype];
  if (parameter.kind == Parameter::Kind::Scalar)
    return std::string(type                                 ? type
                       : dtypes[parameter.dtype].bytes == 2 ? "uint16_t"
                                                            : "uint8_t") +
           " ";
  return std::string(parameter.isWritten() ? "" : "const ") + (type ? type : "void") + " *";
}

/// The launcher that takes pointers and sizes, for variants whose parameters are all alike.
class TypedLauncher {
public:
  explicit TypedLauncher(const Manifest &manifest)
      : manifest(manifest), parameters(manifest.variants[0].signature.parameters) {
    std::set<std::string> used;
    for (const Parameter &parameter : parameters)
      for (const auto *entries : {&parameter.shape, &parameter.strides})
        for (const Expression &entry : *entries)
          entry.collectSizes(used);
    for (const Size &size : manifest.variants[0].signature.sizes) {
      const auto agrees = [&](const Variant &variant) {
        return std::ranges::count(variant.signature.sizes, size) > 0;
      };
      if (!used.contains(size.name))
        continue;
      if (size.value && std::ranges::all_of(manifest.variants, agrees))
        constants +=
            "  const int64_t size_" + size.name + " = " + std::to_string(*size.value) + ";\n";
      else
        sizes += "    int64_t size_" + size.name + ",\n";
    }
  }

  std::string text() const {
    const bool hasScratch = std::ranges::any_of(
        manifest.variants, [](const Variant &variant) { return !variant.scratch.empty(); });
    const std::string given = "(kernel, arguments, " + std::to_string(parameters.size());
    std::string text = "\n// The same, with pointers and sizes.\n" + opening("_launch_typed");
    for (const Parameter &parameter : parameters) {
      text += "    " + cType(parameter) + cName(parameter) + ",\n";
      if (parameter.strided)
        text += "    const int64_t *strides_" + parameter.name + ",\n";
    }
    if (!hasScratch)
      return text + sizes + "    void *stream) {\n" + arguments(true) + "  return tilec_launch" +
             given + ", stream);\n}\n";
    return text + sizes +
           "    void *workspace,\n    size_t workspace_bytes,\n    void *stream) {\n" +
           arguments(true) + "  return tilec_launch_with_workspace" + given +
           ", workspace, workspace_bytes, stream);\n}\n\n" + opening("_workspace_bytes") + sizes +
           "    size_t *bytes) {\n" + arguments(false) + "  return tilec_workspace_size" + given +
           ", bytes);\n}\n";
  }

private:
  std::string opening(const char *suffix) const {
    return "static inline tilec_status " + manifest.kernel + suffix +
           "(\n    const tilec_kernel *kernel,\n";
  }

  /// Statements that define `arguments`.
  std::string arguments(bool withData) const {
    std::string arrays, entries;
    for (const Parameter &parameter : parameters) {
      const auto array = [&](const std::string &prefix, const std::vector<Expression> &values) {
        if (values.empty())
          return std::string("NULL");
        arrays += "  const int64_t " + prefix + parameter.name + "[] = {" +
                  commaSeparated(values, cExpression) + "};\n";
        return prefix + parameter.name;
      };
      std::string dtype(dtypes[parameter.dtype].name);
      std::ranges::transform(dtype, dtype.begin(), toupper);
      const std::string data = !withData ? "NULL"
                               : parameter.kind == Parameter::Kind::Scalar
                                   ? "&" + cName(parameter)
                                   : "(void *)" + cName(parameter);
      const std::array<std::string, 5> fields{
          data, "TILEC_" + dtype, std::to_string(parameter.shape.size()),
          array("shape_", parameter.shape),
          parameter.strided && withData ? "strides_" + parameter.name
                                        : array("strides_", parameter.strides)};
      entries += "      {" + commaSeparated(fields) + "},\n";
    }
    return constants + arrays + "  const tilec_argument arguments[] = {\n" + entries + "  };\n";
  }

  const Manifest &manifest;
  const std::vector<Parameter> &parameters;
  std::string sizes, constants;
};

std::string typedLauncher(const Manifest &manifest) {
  const std::vector<Parameter> &parameters = manifest.variants[0].signature.parameters;
  if (parameters.empty())
    return "";
  for (const Variant &variant : manifest.variants)
    if (variant.signature.parameters != parameters)
      return "\n// There is no typed launcher, as the variants differ in their dtypes or shapes.\n";
  return TypedLauncher(manifest).text();
}

/// With the given ending, a declaration or the start of a definition.
std::string getter(const Manifest &manifest, const char *ending) {
  return "#ifdef __cplusplus\nextern \"C\"\n#endif\ntilec_status " + manifest.kernel +
         "_get(tilec_device device, const tilec_kernel **kernel)" + ending;
}

} // namespace

std::string cHeader(const Manifest &manifest, bool isEmbedded) {
  const std::string guard = "TILEC_KERNEL_" + manifest.kernel + "_H";
  std::string text = "// Written by `tilec compile`. Do not edit.\n#ifndef " + guard +
                     "\n#define " + guard + "\n\n#include <tilec/runtime.h>\n\n";
  if (isEmbedded)
    text +=
        "// The kernel on `device`: for TILEC_GPU, in the calling thread's current context. The\n"
        "// first call there loads it, and it stays loaded.\n" +
        getter(manifest, ";\n\n") + "// Launches " + manifest.kernel + ".\n";
  else
    text +=
        "// Launches " + manifest.kernel + ", once `tilec_load` has loaded it from this folder.\n";
  std::set<std::string> described;
  for (const Variant &variant : manifest.variants)
    if (const auto [description, isNew] = described.insert(describe(variant.signature)); isNew)
      text += *description;
  text += launcher(manifest);
  return text + typedLauncher(manifest) + "\n#endif // " + guard + "\n";
}

std::string cSource(const Manifest &manifest, const std::filesystem::path &folder) {
  std::vector<std::string> names{manifest.kernel + ".json"};
  for (const Variant &variant : manifest.variants)
    for (const char *extension : {".cubin", ".ptx"})
      names.push_back(manifest.fileStem(variant) + extension);

  std::string text = "// Written by `tilec-embed`. Do not edit.\n#include <tilec/runtime.h>\n",
              files;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string array = "file" + std::to_string(i);
    text += "\nstatic const unsigned char " + array + "[] = {";
    for (size_t count = 0; const unsigned char byte : readFile(folder / names[i]))
      text.append(count++ % 32 ? "" : "\n").append(std::to_string(byte)) += ',';
    text += "};\n";
    files.append("    {\"" + names[i]).append("\", " + array).append(", sizeof " + array + "},\n");
  }
  return text + "\nstatic const tilec_file files[] = {\n" + files +
         "};\nstatic tilec_embedded embedded = {files, sizeof files / sizeof *files, NULL};\n\n" +
         getter(manifest, " {\n  return tilec_get_embedded(&embedded, device, kernel);\n}\n");
}

} // namespace tilec
