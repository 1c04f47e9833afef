// atom and red.
#include "emulator/fork.h"
#include "emulator/instructions/addressing.h"
#include "emulator/instructions/lanewise.h"

#include <cstring>
#include <mutex>

namespace tilec::emulator {
namespace {

/// One lock for all CTAs: atomics are rare, and it serves every width and operation alike.
std::mutex globalAtomics;
[[maybe_unused]] const bool isForkSafe = holdAcrossFork<globalAtomics>();

struct Update {
  std::string_view operation;
  Type type;

  uint64_t onFloats(uint64_t old, uint64_t operand, Space space) const {
    // Only the adder in front of global memory flushes, and only f32.
    bool flushes = type.is(f32) && space == Space::Global;
    uint64_t result = 0;
    for (unsigned shift = 0; shift < type.bits; shift += type.format.bits()) {
      auto element = [&](uint64_t bits) {
        return decodeFloat(flushes ? flushSubnormalBits(bits, f32) : bits >> shift, type.format);
      };
      double a = element(old), b = element(operand);
      result |= encodeFloat(operation == "add"   ? a + b
                            : operation == "min" ? extremum<true, false>(a, b)
                                                 : extremum<false, false>(a, b),
                            type.format)
                << shift;
    }
    return flushes ? flushSubnormalBits(result, f32) : result;
  }

  uint64_t operator()(uint64_t old, uint64_t operand, uint64_t replacement, Space space) const {
    if (type.kind == Type::Float)
      return onFloats(old, operand, space);
    old = type.extend(old);
    operand = type.extend(operand);
    bool less = type.kind == Type::Signed ? int64_t(old) < int64_t(operand) : old < operand;
    return operation == "add"   ? old + operand
           : operation == "min" ? (less ? old : operand)
           : operation == "max" ? (less ? operand : old)
           : operation == "and" ? old & operand
           : operation == "or"  ? old | operand
           : operation == "xor" ? old ^ operand
           : operation == "inc" ? (less ? old + 1 : 0)
           : operation == "dec" ? (old == 0 || old > operand ? operand : old - 1)
           : operation == "cas" ? (old == operand ? replacement : old)
                                : operand;
  }
};

/// Replaces the value at `location` by `next` of it, and gives the old one.
template <class Next>
uint64_t exchange(Warp &warp, const Access &access, Location location, unsigned size, Next next) {
  uint64_t old = 0;
  if (location.space == Space::Global) {
    std::byte *data = warp.cta.global.modify(access, location.address, size);
    std::scoped_lock lock(globalAtomics);
    std::memcpy(&old, data, size);
    uint64_t value = next(old);
    std::memcpy(data, &value, size);
  } else {
    std::memcpy(&old, load(warp, access, location, size), size);
    uint64_t value = next(old);
    store(warp, access, location, size, &value);
  }
  return old;
}

} // namespace

Action decodeAtomic(Decoder &decoder) {
  MemoryOrder order(decoder);
  Space space = decoder.space();
  Update update{
      decoder.expectOneOf({"add", "min", "max", "and", "or", "xor", "inc", "dec", "cas", "exch"}),
      decoder.type()};
  decoder.accept("noftz");
  unsigned length = takeVectorLength(decoder), bits = update.type.bits, size = bits / 8;
  if (bits < 16)
    fail("unknown instruction: an atomic of ", bits, " bits");
  std::vector<Register> results;
  if (decoder.opcode() == "atom")
    results = decoder.destinations(length, bits);
  Address address = decoder.address();
  std::vector<Register> operands = decoder.sources(length, bits);
  Register replacement = update.operation == "cas" ? decoder.source(bits) : operands[0];
  if (takeCacheHints(decoder))
    decoder.source(64);
  decoder.accesses(space, size, true);

  return [=](Warp &warp, LaneMask lanes) {
    order.before(warp);
    Access access = warp.access();
    access.stamp.atomic = true;
    for (unsigned lane : SetBits{lanes}) {
      access.stamp.lane = lane;
      Location location = locate(warp, space, address, lane, length * size);
      for (unsigned i = 0; i < length; ++i, location.address += size) {
        uint64_t old = exchange(warp, access, location, size, [&](uint64_t value) {
          return update(value, warp.read(operands[i], lane), warp.read(replacement, lane),
                        location.space);
        });
        if (!results.empty())
          warp.write(results[i], lane, old);
      }
    }
    order.after(warp);
  };
}

} // namespace tilec::emulator
