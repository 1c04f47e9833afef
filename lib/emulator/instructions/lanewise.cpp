#include "emulator/instructions/lanewise.h"

#include <algorithm>

namespace tilec::emulator {

Action lanewise(LaneFunction function, Register result, std::span<const Register> sources) {
  std::array<Register, 4> from{};
  std::ranges::copy(sources, from.begin());
  bool inPlace = std::ranges::find(sources, result.row, &Register::row) != sources.end();
  return [=](Warp &warp, LaneMask lanes) {
    const void *values[] = {warp.lanesOf<void>(from[0]), warp.lanesOf<void>(from[1]),
                            warp.lanesOf<void>(from[2]), warp.lanesOf<void>(from[3])};
    if (lanes == allLanes && !inPlace)
      return function(warp.lanesOf<void>(result), std::data(values));
    Lanes<uint64_t> computed;
    function(computed.data(), std::data(values));
    warp.commit(result, computed.data(), lanes);
  };
}

Action lanewise(Decoder &decoder, LaneFunction function, unsigned resultBits,
                std::initializer_list<unsigned> sourceBits) {
  Register result = decoder.destination(resultBits);
  std::vector<Register> sources;
  for (unsigned bits : sourceBits)
    sources.push_back(decoder.source(bits));
  return lanewise(function, result, sources);
}

Lanes<double> unpackFloats(Warp &warp, Register reg, FloatFormat format, unsigned element,
                           bool flush) {
  Lanes<double> values;
  if (format == f32 && reg.bits == 32)
    std::copy_n(warp.lanesOf<float>(reg), warpSize, values.begin());
  else
    for (unsigned lane = 0; lane < warpSize; ++lane)
      values[lane] = decodeFloat(warp.read(reg, lane) >> element * format.bits(), format);
  if (flush)
    for (double &value : values)
      value = flushSubnormal(value, format);
  return values;
}

} // namespace tilec::emulator
