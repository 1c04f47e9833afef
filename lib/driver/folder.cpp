// A variant's files are named after their contents, and the manifest is replaced last. A reader, or
// a crash, therefore sees the folder either as it was or as it will be.
#include "driver/folder.h"

#include "base/error.h"
#include "base/file.h"
#include "driver/stamp.h"
#include "driver/writing.h"
#include "runtime/c_header.h"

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

/// The header's stamp names the kernel file that the folder's variants came from.
static void requireSameSource(const fs::path &header, const fs::path &source) {
  if (std::optional<Stamp> stamp = Stamp::of(header); stamp && stamp->isFromAnother(source))
    throw Error(header.parent_path().string() + " already holds a kernel named " +
                header.stem().string() + ", from " + stamp->source.string() +
                "; choose another folder with -o, or delete " + header.string() + " to replace it");
}

/// PTX that a user has edited is left where it is.
static void removeReplaced(const fs::path &folder, const Manifest &before, const Manifest &after) {
  std::error_code ignored;
  for (const Variant &old : before.variants) {
    std::string stem = after.fileStem(old);
    if (llvm::any_of(after.variants, [&](auto &kept) { return after.fileStem(kept) == stem; }))
      continue;
    fs::remove(folder / (stem + ".cubin"), ignored);
    if (!Stamp::of(folder / (stem + ".ptx")).value_or(Stamp()).isEdited)
      fs::remove(folder / (stem + ".ptx"), ignored);
  }
}

Manifest addToFolder(const fs::path &folder, const fs::path &source, const std::string &kernel,
                     ArrayRef<CompiledVariant> added,
                     function_ref<void(const std::string &)> remark) {
  // Two compiles into one folder would each drop the other's variants from the manifest.
  FolderLock lock(folder);

  fs::path manifestFile = folder / (kernel + ".json"), header = folder / (kernel + ".h");
  Manifest before = fs::exists(manifestFile) ? Manifest::read(manifestFile) : Manifest{kernel, {}};
  if (llvm::any_of(before.variants,
                   [&](auto &old) { return old.source != added.front().variant.source; }))
    requireSameSource(header, source);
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

  // The PTX has none: the emulator checks all that it does, and editing it is a way to debug.
  for (const CompiledVariant &each : added)
    after.variants.emplace_back(each.variant).checksums = {{"cubin", checksum(each.cubin)}};
  // The default folder is the current one, where a header of this name may well be the user's.
  std::string headerText = cHeader(after);
  requireGeneratedCode(header, headerText);

  FileBatch batch;
  for (const auto &[variant, ptx, cubin] : added) {
    fs::path ptxFile = folder / (after.fileStem(variant) + ".ptx");
    requireUnedited(ptxFile);
    batch.add(ptxFile, Stamp::added(ptx, ptxFile));
    batch.add(folder / (after.fileStem(variant) + ".cubin"), cubin);
  }
  batch.add(header, Stamp::added(headerText, header, source));
  batch.add(manifestFile, after.json());
  batch.commit();

  removeReplaced(folder, before, after);
  if (stale)
    remark("the kernel's source has changed, so " + std::to_string(stale) +
           " variants compiled from the old one are removed from " + folder.string());
  return after;
}

} // namespace tilec
