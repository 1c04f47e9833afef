#include "driver/toolkit.h"

#include "base/file.h"
#include "driver/errors.h"
#include "driver/process.h"
#include "driver/writing.h"

#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include <elf.h>

namespace tilec {

namespace fs = std::filesystem;

/// CUDA_HOME if it is set; else the copy that tools/setup.sh keeps beside the compiler; else
/// NVIDIA's wheels beside tilec's own; else the toolkit whose ptxas is on PATH; else the usual
/// place.
static fs::path toolkitRoot() {
  if (const char *home = std::getenv("CUDA_HOME"); home && *home)
    return home;
  fs::path prefix = libraryPath().parent_path().parent_path();
  for (const fs::path &own : {prefix / "cuda", prefix.parent_path() / "nvidia/cu13"})
    if (fs::exists(own / "bin/ptxas"))
      return own;
  if (llvm::ErrorOr<std::string> ptxas = llvm::sys::findProgramByName("ptxas"))
    return fs::canonical(*ptxas).parent_path().parent_path();
  return "/usr/local/cuda";
}

static fs::path findInToolkit(const std::string &name, const fs::path &relative) {
  fs::path file = toolkitRoot() / relative;
  if (!fs::is_regular_file(file))
    throw EnvironmentError(
        "cannot find " + name + " at " + file.string() +
        "; set CUDA_HOME to a CUDA Toolkit of version 12.9 or later, or run tools/setup.sh");
  return file;
}

fs::path findPtxas() { return findInToolkit("ptxas", "bin/ptxas"); }

fs::path findLibdevice() { return findInToolkit("libdevice", "nvvm/libdevice/libdevice.10.bc"); }

static int numberIn(llvm::StringRef text, llvm::StringRef pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  if (!llvm::Regex(pattern).match(text, &groups))
    throw InternalError("ptxas did not report '" + pattern.str() + "' in:\n" + text.str());
  return std::stoi(groups[1].str());
}

/// ptxas ignores a failed write. The tables of sections and of segments are the last that it
/// writes.
static bool isCutShort(const std::string &cubin) {
  Elf64_Ehdr header;
  if (cubin.size() < sizeof header)
    return true;
  std::memcpy(&header, cubin.data(), sizeof header);
  return cubin.size() < std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                                 header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
}

void requirePtxas() { findPtxas(); }

Assembled assemble(const std::string &ptx, const std::string &arch, const fs::path &controls) {
  ScratchFolder scratch;
  fs::path ptxas = findPtxas();
  replaceFile(scratch / "kernel.ptx", ptx);
  std::vector<std::string> command{ptxas,
                                   "--verbose",
                                   "--generate-line-info",
                                   "--gpu-name",
                                   arch,
                                   scratch / "kernel.ptx",
                                   "--output-file",
                                   scratch / "kernel.cubin"};
  if (!controls.empty())
    command.insert(command.end(), {"--apply-controls", fs::absolute(controls)});
  Outcome outcome = runProgram(command, scratch);
  llvm::StringRef report = outcome.output;
  if (!controls.empty() && report.contains("Unknown option")) {
    Assembled plain = assemble(ptx, arch, {});
    plain.ignoredControls = true;
    return plain;
  }
  if (report.contains("Unsupported .version") || report.contains("for option 'gpu-name'"))
    throw EnvironmentError(ptxas.string() + " is too old: tilec needs that of CUDA 12.9 or later");
  if (report.contains("Register allocation failed") || report.contains("Insufficient registers"))
    throw RegisterShortage(
        "the dots need more registers than each thread has: raise maxnreg, lower "
        "occupancy, use smaller block_sizes or set mma to sync");
  if (!outcome.succeeded() && !controls.empty())
    throw Error("ptxas failed with the controls in " + controls.string() + ":\n" + outcome.output);
  if (!outcome.succeeded())
    throw InternalError("ptxas " + outcome.ending() + "\n" + outcome.output);

  Assembled assembled{readFile(scratch / "kernel.cubin"), {}};
  if (isCutShort(assembled.cubin))
    throw EnvironmentError("ptxas could not write all of " + (scratch / "kernel.cubin").string() +
                           ": is its disk full?");
  llvm::SmallVector<llvm::StringRef> entries;
  report.split(entries, "Compiling entry function '");
  for (llvm::StringRef entry : llvm::drop_begin(entries))
    assembled.usage[entry.split('\'').first.str()] = {
        numberIn(entry, "Used ([0-9]+) registers"), numberIn(entry, "([0-9]+) bytes spill stores")};
  return assembled;
}

} // namespace tilec
