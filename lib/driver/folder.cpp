// A variant's files are named after their contents, and the manifest is replaced last. A reader, or
// a crash, therefore sees the folder either as it was or as it will be.
#include "driver/folder.h"

#include "driver/process.h"
#include "driver/program.h"
#include "runtime/c_header.h"
#include "runtime/file.h"

namespace tilec {

namespace fs = std::filesystem;

static bool servesSameCalls(const Variant &a, const Variant &b) {
  return a.arch == b.arch && a.signature.sizes == b.signature.sizes &&
         a.signature.options == b.signature.options;
}

static bool takesSameArguments(const Variant &a, const Variant &b) {
  return llvm::equal(a.signature.parameters, b.signature.parameters,
                     [](auto &x, auto &y) { return x.name == y.name && x.kind == y.kind; });
}

Manifest addToFolder(const fs::path &folder, const std::string &kernel,
                     ArrayRef<CompiledVariant> added,
                     function_ref<void(const std::string &)> remark) {
  // Two compiles into one folder would each drop the other's variants from the manifest.
  FolderLock lock(folder);

  fs::path manifestFile = folder / (kernel + ".json"), header = folder / (kernel + ".h");
  Manifest before = fs::exists(manifestFile) ? Manifest::read(manifestFile) : Manifest{kernel, {}};
  Manifest after{kernel, {}};
  int stale = 0;
  for (const Variant &old : before.variants) {
    if (llvm::any_of(added, [&](auto &each) { return servesSameCalls(old, each.variant); }))
      continue;
    if (old.source != added.front().variant.source)
      ++stale;
    else if (takesSameArguments(old, added.front().variant))
      after.variants.push_back(old);
    else
      throw Error(folder.string() + " holds variants of " + kernel +
                  " that take other arguments; compile this one into another folder");
  }
  if (stale)
    remark("the kernel's source has changed, so " + std::to_string(stale) +
           " variants compiled from the old one are removed from " + folder.string());

  // The PTX has none: the emulator checks all that it does, and editing it is a way to debug.
  for (const CompiledVariant &each : added)
    after.variants.emplace_back(each.variant).checksums = {{"cubin", checksum(each.cubin)}};
  // The default folder is the current one, where a header of this name may well be the user's.
  std::string headerText = cHeader(after);
  if (fs::exists(header) && !readFile(header).starts_with(StringRef(headerText).split('\n').first))
    throw Error(header.string() + " was not written by tilec; compile into another folder");

  for (const auto &[variant, ptx, cubin] : added) {
    replaceFile(folder / (after.fileStem(variant) + ".ptx"), ptx);
    replaceFile(folder / (after.fileStem(variant) + ".cubin"), cubin);
  }
  replaceFile(header, headerText);
  replaceFile(manifestFile, after.json());

  std::error_code ignored;
  for (const Variant &old : before.variants)
    if (llvm::none_of(after.variants,
                      [&](auto &kept) { return after.fileStem(kept) == after.fileStem(old); }))
      for (const char *extension : {".ptx", ".cubin"})
        fs::remove(folder / (after.fileStem(old) + extension), ignored);
  return after;
}

} // namespace tilec
