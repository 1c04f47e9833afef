// Makes an instruction of a function of one lane's values:
//
//   lanewise(decoder, [](uint32_t a, bool p) -> uint32_t { return p ? a : 0; })
//
// takes a 32-bit destination, a 32-bit source and a predicate, and runs as one vectorised loop.
#pragma once

#include "emulator/instructions/opcodes.h"

#include <utility>

/// Baseline x86-64 has narrow vectors and no fused multiply-add.
#ifdef __x86_64__
#define TILEC_ALSO_FOR_FMA_HOSTS __attribute__((target_clones("fma", "default")))
#else
#define TILEC_ALSO_FOR_FMA_HOSTS
#endif

namespace tilec::emulator {

/// Computes every lane, active or not, so it must be defined for all values.
using LaneFunction = void (*)(void *result, const void *const *sources);

Action lanewise(LaneFunction function, Register result, std::span<const Register> sources);
/// Takes the operands from the decoder, given their widths.
Action lanewise(Decoder &decoder, LaneFunction function, unsigned resultBits,
                std::initializer_list<unsigned> sourceBits);

template <class T>
inline constexpr unsigned bitsOf = std::is_same_v<T, bool> ? 1 : 8 * sizeof(T);

/// How a register holds a T.
template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;

template <class T>
T laneValue(const void *lanes, unsigned lane) {
  Stored<T> value = static_cast<const Stored<T> *>(lanes)[lane];
  if constexpr (std::is_same_v<T, bool>)
    return value & 1;
  else
    return T(value);
}

template <class Function, class Result, class... Sources, size_t... Index>
Action lanewiseOf(Decoder &decoder, std::index_sequence<Index...>) {
  LaneFunction loop = [](void *__restrict result, const void *const *sources) {
    const std::array from{sources[Index]...};
    for (unsigned lane = 0; lane < warpSize; ++lane)
      static_cast<Stored<Result> *>(result)[lane] =
          Stored<Result>(Function()(laneValue<Sources>(from[Index], lane)...));
  };
  return lanewise(decoder, loop, bitsOf<Result>, {bitsOf<Sources>...});
}

template <class Function, class Result, class... Sources>
Action lanewiseOf(Decoder &decoder, Result (Function::*)(Sources...) const) {
  return lanewiseOf<Function, Result, Sources...>(decoder, std::index_sequence_for<Sources...>());
}

template <class Function>
Action lanewise(Decoder &decoder, Function) {
  return lanewiseOf(decoder, &Function::operator());
}

/// Calls `body` with a zero of the unsigned C++ type that is as wide as `type`.
template <class Body>
auto withUnsigned(Type type, Body body) {
  if (type.bits < 16)
    fail("unknown instruction: it has no form of ", type.bits, " bits");
  if (type.bits == 16)
    return body(uint16_t());
  if (type.bits == 32)
    return body(uint32_t());
  return body(uint64_t());
}

/// The same, but signed if `type` is.
template <class Body>
auto withInteger(Type type, Body body) {
  return withUnsigned(type, [&]<class T>(T zero) {
    if (type.kind == Type::Signed)
      return body(std::make_signed_t<T>());
    return body(zero);
  });
}

/// One element of a packed or plain floating-point register, in every lane.
Lanes<double> unpackFloats(Warp &warp, Register reg, FloatFormat format, unsigned element,
                           bool flush);

} // namespace tilec::emulator
