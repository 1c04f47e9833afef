// call, whose one function is vprintf.
#include "emulator/instructions/addressing.h"

#include <cstdio>
#include <cstring>

namespace tilec::emulator {

static std::string format(Warp &warp, unsigned lane, Address text, Address arguments) {
  Access access = warp.access();
  access.stamp.lane = lane;
  auto next = [&]<class T>(Address &address, T value) {
    Location location = locate(warp, Space::Generic, address, lane, sizeof value);
    std::memcpy(&value, load(warp, access, location, sizeof value), sizeof value);
    address.offset += sizeof value;
    return value;
  };
  std::string line, conversion;
  while (char c = next(text, char())) {
    (c == '%' || !conversion.empty() ? conversion : line) += c;
    char number[32] = "%";
    if (conversion == "%lld")
      std::snprintf(number, sizeof number, "%lld", next(arguments, 0LL));
    else if (conversion == "%.9g")
      std::snprintf(number, sizeof number, "%.9g", next(arguments, 0.0));
    else if (conversion != "%%")
      continue;
    line += number;
    conversion.clear();
  }
  if (!conversion.empty())
    fail("vprintf knows only %lld, %.9g and %%, not ", conversion);
  return line;
}

Action decodeCall(Decoder &decoder) {
  decoder.accept("uni");
  Register result = decoder.destination(32), text = decoder.source(64), list = decoder.source(64);
  decoder.accesses(Space::Generic, 1, false);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      std::fputs(format(warp, lane, {text, 0}, {list, 0}).c_str(), stdout);
      warp.write(result, lane, 0);
    }
    std::fflush(stdout);
  };
}

} // namespace tilec::emulator
