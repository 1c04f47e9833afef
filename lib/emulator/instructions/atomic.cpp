// atom and red.
#include "emulator/instructions/atomic.h"

#include "emulator/fork.h"

#include <cstring>
#include <mutex>

namespace tilec::emulator {
namespace {

/// One lock for all CTAs: atomics are rare, and it serves every width and operation alike.
std::mutex globalAtomics;
[[maybe_unused]] const bool isForkSafe = holdAcrossFork<globalAtomics>();

uint64_t updateFloats(const Update &update, uint64_t old, uint64_t operand, Space space) {
  const Type &type = update.type;
  bool flushes = update.flushes && type.is(f32) && space == Space::Global;
  uint64_t result = 0;
  for (unsigned shift = 0; shift < type.bits; shift += type.format.bits()) {
    auto element = [&](uint64_t bits) {
      return decodeFloat(flushes ? flushSubnormalBits(bits, f32) : bits >> shift, type.format);
    };
    double a = element(old), b = element(operand);
    result |= encodeFloat(update.operation == "add"   ? a + b
                          : update.operation == "min" ? extremum<true, false>(a, b)
                                                      : extremum<false, false>(a, b),
                          type.format)
              << shift;
  }
  return flushes ? flushSubnormalBits(result, f32) : result;
}

/// Has `change` rewrite up to 16 bytes at `location` in one step.
template <class Change>
void modify(Warp &warp, const Access &access, Location location, unsigned size, Change change) {
  if (location.space == Space::Global) {
    std::byte *data = warp.cluster.global.modify(access, location.address, size);
    std::scoped_lock lock(globalAtomics);
    change(data);
  } else {
    std::array<std::byte, 16> data;
    std::memcpy(data.data(), load(warp, access, location, size), size);
    change(data.data());
    store(warp, access, location, size, data.data());
  }
}

} // namespace

uint64_t Update::operator()(uint64_t old, uint64_t operand, uint64_t replacement,
                            Space space) const {
  if (type.kind == Type::Float)
    return updateFloats(*this, old, operand, space);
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

std::string_view takeReduction(Decoder &decoder) {
  return decoder.expectOneOf({"add", "min", "max", "and", "or", "xor", "inc", "dec"});
}

void reduce(Warp &warp, Access access, Location location, uint32_t size, const Update &update,
            const std::byte *operands) {
  access.stamp.atomic = true;
  modify(warp, access, location, size, [&](std::byte *data) {
    for (uint32_t offset = 0, step = (update.type.bits + 7) / 8; offset < size; offset += step) {
      uint64_t old = 0, operand = 0;
      std::memcpy(&old, data + offset, step);
      std::memcpy(&operand, operands + offset, step);
      uint64_t value = update(old, operand, 0, location.space);
      std::memcpy(data + offset, &value, step);
    }
  });
}

Action decodeAtomic(Decoder &decoder) {
  if (decoder.opcode() == "red" && decoder.accept("async"))
    return decodeAsyncStore(decoder);
  MemoryOrder order(decoder);
  Space space = decoder.space();
  std::string_view exchange = decoder.acceptOneOf({"cas", "exch"});
  Update update{exchange.empty() ? takeReduction(decoder) : exchange, decoder.type()};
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
        order.noteRead(warp, location);
        order.noteWrite(warp, location);
        uint64_t old = 0;
        modify(warp, access, location, size, [&](std::byte *data) {
          std::memcpy(&old, data, size);
          uint64_t value = update(old, warp.read(operands[i], lane), warp.read(replacement, lane),
                                  location.space);
          std::memcpy(data, &value, size);
        });
        if (!results.empty())
          warp.write(results[i], lane, old);
      }
    }
    order.after(warp);
  };
}

} // namespace tilec::emulator
