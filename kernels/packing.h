// Sequences that lie one after another along the first axis of some tensors.
#pragma once

#include <array>
#include <tilec/hl.h>

/// Some consecutive tokens. A tensor's part reads as zero past their end, and stores nothing there.
struct Tokens {
  hl::Value begin, length;
  hl::Tensor of(const hl::Tensor &tensor) const { return tensor.narrow(0, begin, length); }
};

/// Sequence n has the tokens from offsets[n] up to offsets[n + 1]. The offsets come from the caller
/// unchecked, so they are clamped, and a length may be negative.
struct Packing {
  hl::Tensor offsets;
  hl::Value sequences, tokens;

  /// Declares the argument `cu_seqlens`.
  static Packing declare(const hl::Value &sequences, const hl::Value &tokens) {
    auto offsets = hl::input("cu_seqlens", hl::i32, {sequences + 1});
    hl::sample(offsets, hl::offsets(0, tokens));
    return {offsets, sequences, tokens};
  }

  explicit operator bool() const { return bool(offsets); }
  hl::Value bound(const auto &n) const { return hl::clamp(offsets[n].to(hl::i64), 0, tokens); }
  Tokens sequence(const auto &n) const { return {bound(n), bound(n + 1) - bound(n)}; }

  /// The tokens outside every sequence. Even unsorted offsets leave none between these two spans.
  auto padding() const {
    return std::array{hl::span(0, bound(0)), hl::span(bound(sequences), tokens)};
  }
};

/// The slot of a pool that an index names, or -1 for `paddingIndex`. Any slot outside the pool is
/// padding. No access to such a slot touches memory, so none needs a mask.
inline hl::Value slotFor(const hl::Value &index, int paddingIndex) {
  auto slot = index.to(hl::i64);
  return paddingIndex < 0 ? slot : hl::where(slot == paddingIndex, -1, slot);
}

inline hl::Value isInside(const hl::Tensor &pool, const hl::Value &slot) {
  return slot >= 0 && slot < pool.size(0);
}
