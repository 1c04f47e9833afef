#include "runtime/c_header.h"

#include "runtime/text.h"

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
    text += parameter.kind == Parameter::Kind::Scalar ? "\n" : " " + parameter.shapeStr() + "\n";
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

} // namespace

std::string cHeader(const Manifest &manifest) {
  const std::string guard = "TILEC_KERNEL_" + manifest.kernel + "_H";
  std::string text = "// Written by `tilec compile`. Do not edit.\n#ifndef " + guard +
                     "\n#define " + guard + "\n\n#include <tilec/runtime.h>\n\n// Launches " +
                     manifest.kernel + ", once `tilec_load` has loaded it from this folder.\n";
  std::set<std::string> described;
  for (const Variant &variant : manifest.variants)
    if (const auto [description, isNew] = described.insert(describe(variant.signature)); isNew)
      text += *description;
  return text + launcher(manifest) + "\n#endif // " + guard + "\n";
}

} // namespace tilec
