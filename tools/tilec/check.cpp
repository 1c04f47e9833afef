#include "common.h"
#include "driver/process.h"
#include "expectation.h"
#include "runner.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

int check(const Options &options) {
  Inputs inputs(options);
  std::unique_ptr<Device> device = openDevice(options.device, namedArch(options));
  Build build = buildFor(options, *device);
  Program program = trace(options, inputs);
  Sizes sizes =
      inputs.sizes(program.signature(), options.sampledSizes, Inputs::Missing::DrawAndSize);
  ScratchFolder scratch;
  Manifest manifest = program.compile(scratch / "out", {build});
  Expectation expectation(options, program, inputs, sizes, build);
  std::string subject = describe(program, sizes) + " on ";
  if (options.device == DeviceChoice::Reference) {
    llvm::outs() << subject
                 << "the reference evaluator alone: ok, with no race and every output a number\n";
    return 0;
  }

  std::vector<Array> arrays = std::move(expectation.before);
  Runner(*device, scratch / "out", manifest, {}, program.signature(), arrays).run();
  subject += device->name() + ", " + build.arch;
  try {
    llvm::outs() << llvm::formatv("{0}: ok, using {1:P1} of the tolerance\n", subject,
                                  expectation.compare(arrays));
  } catch (const Error &error) {
    throw Error(subject + ": " + error.what());
  }
  for (const std::string &name : expectation.unverifiable())
    llvm::errs() << "tilec: remark: '" << name
                 << "' is smaller than its tolerance on these inputs, so zeros would have passed\n";
  return 0;
}

} // namespace tilec::cli
