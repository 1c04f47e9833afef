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

  /// Adds a launch that raises each offset to the largest before it, so that no sequences overlap.
  Packing sorted() const {
    auto raised = hl::scratch("sorted_offsets", hl::i32, {sequences + 1});
    auto larger = [](const hl::Value &a, const hl::Value &b) { return hl::maximum(a, b); };
    for ([[maybe_unused]] auto only : hl::grid("offsets", 1)) {
      hl::Value largest = 0;
      for (auto n : hl::tile(sequences + 1, 256)) {
        // Accesses by a range would be vectors, and the fast variant would need N + 1 to suit them.
        auto bounds = hl::maximum(hl::scan(larger, bound(n.index()), 0), largest);
        raised[n.index()] = bounds;
        largest = hl::amax(bounds);
      }
    }
    hl::sample(raised, hl::offsets(0, tokens));
    return {raised, sequences, tokens};
  }
};

/// Cuts each sequence into parts of one length, and gives every part a slot of some workspace.
struct Parts {
  Packing packing;
  hl::Value length;
  /// A sequence that is shorter than this has no slots.
  int shortest = 0;

  /// Sequence n has the slots from this one on. That leaves gaps, but needs no running sum. Each
  /// sequence before it that is not left out may end in a short part.
  hl::Value firstSlot(const hl::Value &begin, const hl::Value &n) const {
    return begin / length + (shortest ? hl::minimum(n, begin / shortest) : n);
  }

  hl::Value slots() const { return firstSlot(packing.tokens, packing.sequences); }

  /// The last sequence whose parts start at or before a slot, or -1. It looks at 32 evenly spaced
  /// sequences, and then at those after the last that qualifies.
  hl::Value ownerOf(const hl::Value &slot) const {
    auto startsBy = [&](const hl::Value &n) {
      return n < packing.sequences && firstSlot(packing.bound(n), n) <= slot;
    };
    auto spacing = hl::maximum(hl::cdiv(packing.sequences, 32), 1);
    auto nearby = (hl::sum(startsBy(hl::arange(32) * spacing), 0) - 1) * spacing;
    hl::Value n = nearby;
    for (auto each : hl::tile(hl::span(nearby + 1, nearby + spacing), 32))
      n += hl::sum(startsBy(each.index()), 0);
    return n;
  }

  struct Part {
    hl::Value n;
    /// The whole sequence, and its tokens from this part on.
    Tokens whole, rest;

    /// False for a slot in a gap.
    hl::Value hasTokens() const { return n >= 0 && rest.length > 0; }
  };

  Part at(const hl::Value &slot) const {
    auto n = ownerOf(slot);
    const Tokens whole = packing.sequence(n);
    auto done = hl::clamp(slot - firstSlot(whole.begin, n), 0, slots()) * length;
    return {n, whole, {whole.begin + done, whole.length - done}};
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
