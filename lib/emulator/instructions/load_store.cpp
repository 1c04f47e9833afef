// ld, st, and the instructions that prepare addresses for them.
#include "emulator/instructions/addressing.h"
#include "emulator/instructions/lanewise.h"

#include <cstring>

namespace tilec::emulator {
namespace {

constexpr unsigned widestAccess = 32;

std::vector<Register> halvesOf(Register wide) { return {wide.halves()[0], wide.halves()[1]}; }

struct Transfer {
  MemoryOrder order;
  Space space;
  /// A b128 is moved as a vector of its two halves.
  bool isWide;
  Type type;
  unsigned length;
  bool hasPolicy;
  Address address;
  std::vector<Register> registers;

  explicit Transfer(Decoder &decoder)
      : order(decoder), space(decoder.space()), isWide(decoder.accept("b128")),
        type(isWide ? Type{Type::Bits, 64} : decoder.type()),
        length(isWide ? 2 : takeVectorLength(decoder)), hasPolicy(takeCacheHints(decoder)) {
    bool writes = decoder.opcode() == "st";
    if (type.bits < 8 || bytes() > widestAccess)
      fail("unknown instruction: an access of ", length * type.bits, " bits");
    if (!writes) {
      decoder.accept("nc");
      registers = isWide ? halvesOf(decoder.destination(128))
                         : decoder.destinations(length, type.bits, Decoder::OrWider);
    }
    address = decoder.address();
    if (writes)
      registers = isWide ? halvesOf(decoder.source(128))
                         : decoder.sources(length, type.bits, Decoder::OrWider);
    if (hasPolicy)
      decoder.source(64);
    decoder.accesses(space, bytes(), writes);
  }

  unsigned bytes() const { return length * type.bits / 8; }
};

template <class T>
Action loadOf(Transfer transfer) {
  return [transfer = std::move(transfer)](Warp &warp, LaneMask lanes) {
    Access access = warp.access();
    access.stamp.atomic = transfer.order.atomic;
    unsigned size = transfer.bytes();
    bool fromShared = false;
    uint64_t seen = lanes;
    for (unsigned lane : SetBits{lanes}) {
      access.stamp.lane = lane;
      Location location = locate(warp, transfer.space, transfer.address, lane, size);
      fromShared |= location.space == Space::Shared;
      if (access.stamp.atomic)
        transfer.order.noteRead(warp, location);
      const auto *values = reinterpret_cast<const T *>(load(warp, access, location, size));
      seen = seen * 31 + location.address + values[0];
      for (Register reg : transfer.registers)
        warp.write(reg, lane, int64_t(*values++));
    }
    if (fromShared)
      warp.deferLoadedResults();
    transfer.order.after(warp);
    if (access.stamp.atomic && warp.cta.kernel.ordersGrid)
      warp.notePoll(seen);
  };
}

Action decodeLoad(Decoder &decoder) {
  Transfer transfer(decoder);
  Type type = transfer.type;
  auto body = [&]<class T>(T) { return loadOf<T>(std::move(transfer)); };
  if (type.bits == 8)
    return type.kind == Type::Signed ? body(int8_t()) : body(uint8_t());
  return withInteger(type, body);
}

Action decodeStore(Decoder &decoder) {
  if (decoder.accept("async"))
    return decodeAsyncStore(decoder);
  return [transfer = Transfer(decoder)](Warp &warp, LaneMask lanes) {
    transfer.order.before(warp);
    Access access = warp.access();
    access.stamp.atomic = transfer.order.atomic;
    unsigned size = transfer.bytes();
    for (unsigned lane : SetBits{lanes}) {
      // Each element overwrites the surplus bytes of the one before.
      std::array<std::byte, widestAccess + sizeof(uint64_t)> bytes;
      for (unsigned i = 0; i < transfer.length; ++i) {
        uint64_t value = warp.read(transfer.registers[i], lane);
        std::memcpy(&bytes[i * transfer.type.bits / 8], &value, sizeof(value));
      }
      access.stamp.lane = lane;
      Location location = locate(warp, transfer.space, transfer.address, lane, size);
      if (access.stamp.atomic)
        transfer.order.noteWrite(warp, location);
      store(warp, access, location, size, bytes.data());
    }
  };
}

Action decodeConvertAddress(Decoder &decoder) {
  bool toSpace = decoder.accept("to");
  uint64_t window = windowOf(decoder.space());
  decoder.expect("u64");
  Register result = decoder.destination(64), source = decoder.source(64);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> addresses = warp.widen(source);
    for (uint64_t &address : addresses)
      address += toSpace ? -window : window;
    warp.commitNarrowing(result, addresses, lanes);
  };
}

Action decodePrefetch(Decoder &decoder) {
  decoder.space();
  decoder.expectOneOf({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  decoder.address();
  return doNothing;
}

/// A policy is opaque, and no cache is modelled, so any value will do.
Action decodeCreatePolicy(Decoder &decoder) {
  decoder.expect("fractional");
  decoder.expectOneOf(
      {"L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"});
  decoder.acceptOneOf({"L2::evict_first", "L2::evict_unchanged"});
  decoder.expect("b64");
  decoder.destination(64);
  if (decoder.operandsLeft() > 0)
    decoder.source(32);
  return doNothing;
}

} // namespace

OpcodeTable memoryOpcodes() {
  return {{"ld", decodeLoad},           {"ldu", decodeLoad},
          {"st", decodeStore},          {"cvta", decodeConvertAddress},
          {"prefetch", decodePrefetch}, {"createpolicy", decodeCreatePolicy}};
}

} // namespace tilec::emulator
