// call, whose one function is vprintf; and fail, which only the emulator has.
#include "emulator/instructions/addressing.h"

#include <cstdio>
#include <cstring>

namespace tilec::emulator {

/// Loads a T, and moves `address` past it.
template <class T>
static T next(Warp &warp, unsigned lane, Address &address) {
  Access access = warp.access();
  access.stamp.lane = lane;
  T value;
  Location location = locate(warp, Space::Generic, address, lane, sizeof value);
  std::memcpy(&value, load(warp, access, location, sizeof value), sizeof value);
  address.offset += sizeof value;
  return value;
}

static std::string format(Warp &warp, unsigned lane, Address text,
                          const std::function<uint64_t()> &nextArgument) {
  std::string line, conversion;
  while (char c = next<char>(warp, lane, text)) {
    (c == '%' || !conversion.empty() ? conversion : line) += c;
    char number[32] = "%";
    if (conversion == "%lld" || conversion == "%llu")
      std::snprintf(number, sizeof number, conversion.c_str(),
                    static_cast<long long>(nextArgument()));
    else if (conversion == "%.9g" || conversion == "%.17g")
      std::snprintf(number, sizeof number, conversion.c_str(),
                    std::bit_cast<double>(nextArgument()));
    else if (conversion != "%%")
      continue;
    line += number;
    conversion.clear();
  }
  if (!conversion.empty())
    fail("vprintf knows only %lld, %llu, %.9g, %.17g and %%, not ", conversion);
  return line;
}

Action decodeCall(Decoder &decoder) {
  decoder.accept("uni");
  Register result = decoder.destination(32), text = decoder.source(64), list = decoder.source(64);
  decoder.accesses(Space::Generic, 1, false);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      Address arguments{list, 0};
      auto nextArgument = [&] { return next<uint64_t>(warp, lane, arguments); };
      std::fputs(format(warp, lane, {text, 0}, nextArgument).c_str(), stdout);
      warp.write(result, lane, 0);
    }
    std::fflush(stdout);
  };
}

/// `fail format, arguments...` ends the run with that message.
Action decodeFail(Decoder &decoder) {
  Register text = decoder.source(64);
  std::vector<Register> arguments;
  while (decoder.operandsLeft())
    arguments.push_back(decoder.source(64));
  decoder.accesses(Space::Generic, 1, false);
  return [=](Warp &warp, LaneMask lanes) {
    unsigned lane = std::countr_zero(lanes);
    size_t used = 0;
    fail(format(warp, lane, {text, 0}, [&] {
      if (used == arguments.size())
        fail("the message needs more than its ", used, " arguments");
      return warp.read(arguments[used++], lane);
    }));
  };
}

} // namespace tilec::emulator
