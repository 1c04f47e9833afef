#include "common.h"
#include "driver/process.h"
#include "expectation.h"
#include "runner.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

/// The command's own arrays are dense and aligned, so only assumptions on sizes can fail.
static const Variant &variantFor(const Manifest &manifest, const Sizes &sizes) {
  Sizes values = sizes;
  const Variant &aligned = manifest.variants.front();
  for (const Parameter &parameter : aligned.signature.parameters)
    for (int64_t axis = std::ssize(parameter.shape), stride = 1; axis-- > 0;)
      values[parameter.strideName(axis)] =
          std::exchange(stride, stride * parameter.shape[axis].evaluate(sizes));
  auto holds = [&](const Expression &assumption) { return assumption.evaluate(values) != 0; };
  return std::ranges::all_of(aligned.assumptions, holds) ? aligned : manifest.variants.back();
}

int check(const Options &options) {
  Inputs inputs(options);
  std::unique_ptr<Device> device = openDevice(options.device, namedArch(options));
  Program program = trace(options, inputs);
  Sizes sizes =
      inputs.sizes(program.signature(), options.sampledSizes, Inputs::Missing::DrawAndSize);
  Build build = buildFor(options, *device, sizes);
  ScratchFolder scratch;
  Manifest manifest = program.compile(scratch / "out", {build});
  // Results may depend on the blocks, and the general variant may have its own.
  Expectation expectation(options, program, inputs, sizes,
                          {build.arch, variantFor(manifest, sizes).config});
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
