#include "common.h"
#include "driver/process.h"
#include "runner.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

using llvm::formatv;
using llvm::outs;
using Missing = Inputs::Missing;

int bench(const Options &options) {
  if (options.device != DeviceChoice::Best && options.device != DeviceChoice::Gpu)
    throw UsageError("only a GPU can be timed");
  Inputs inputs(options);
  std::unique_ptr<Device> device = Device::open(TILEC_GPU);
  Program program = trace(options, inputs);
  const Signature &signature = program.signature();
  Sizes sizes = inputs.sizes(signature, options.sampledSizes, Missing::Draw);
  Build build = buildFor(options, *device, sizes);
  std::vector<Array> arrays = inputs.arguments(signature, sizes, program.samples(sizes));
  ScratchFolder scratch;
  double time = Runner(*device, scratch / "out", program.compile(scratch / "out", {build}), {},
                       signature, arrays)
                    .microseconds();

  double bytes = 0;
  for (size_t i = 0; i < arrays.size(); ++i)
    bytes +=
        arrays[i].bytes.size() * (signature.parameters[i].kind == Parameter::Kind::InOut ? 2 : 1);
  double flops = program.evaluate(onHost(arrays), build, reference::Mode::CountOnly).dotFlops;
  outs() << formatv("{0} on {1}: {2:F2} us, {3:F0} GB/s, {4:F2} TFLOP/s\n",
                    describe(program, sizes), device->name(), time, bytes / time / 1e3,
                    flops / time / 1e6);
  return 0;
}

} // namespace tilec::cli
