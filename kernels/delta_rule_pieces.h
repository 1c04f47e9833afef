// Walks the pieces of a long sequence at once, where its heads alone would leave the card idle.
//
// Some tokens take a state S, as a tile [V, K], to S M + N. That is exact whatever they forget, and
// holds for a state's gradient too, with the tokens in reverse. N is where a state of zeros ends
// up, and M where the identity does if every value is zero. So one walk of V + K columns gives
// both, since a load beyond column V gives zero. That is the *summary* [V + K, K], with N before M.
//
// With the option `pieces`, no piece is longer than that share of all the tokens. One launch
// summarises each piece, a second chains the summaries of a sequence to find the state that each of
// its pieces starts from, and a third walks the pieces from those states.
#pragma once

#include "gated_delta_rule.h"

#include <string>

namespace delta_rule {

enum class Direction : bool { Forward, Backward };

/// Some chunks of sequence n, which has all of `tokens`.
struct Piece {
  hl::Value n;
  Tokens tokens;
  hl::Value firstChunk, endChunk;

  static Piece whole(const Packing &packing, const hl::Value &n) {
    const Tokens tokens = packing.sequence(n);
    return {n, tokens, 0, hl::cdiv(tokens.length, chunk)};
  }

  hl::Value isFirst() const { return firstChunk == 0; }
  hl::Value isLast() const { return endChunk * chunk >= tokens.length; }
};

class Pieces {
public:
  Pieces() = default;

  /// The offsets of `rule` must be sorted.
  Pieces(const Arguments &rule, int count)
      : parts{rule.packing, hl::cdiv(hl::maximum(rule.T, 1), count * chunk) * chunk},
        slots(rule.packing.sequences + count), HV(rule.HV), K(rule.K), V(rule.V),
        summaries(hl::scratch("summaries", hl::f32, {slots, HV, V + K, K})),
        starts(hl::scratch("starts", hl::f32, {slots, HV, V, K})) {}

  explicit operator bool() const { return bool(summaries); }

  /// `advance(piece, head, c, state)` gives the state after a piece.
  void summarise(const std::string &name, const auto &advance) const {
    forEachPiece(name, V + K, [&](const auto &slot, const auto &piece, const auto &head, auto c) {
      summaries[slot, head, c, all] = advance(piece, head, c, emptySummary(c));
    });
  }

  /// Columns c of the summary of no tokens.
  hl::Value emptySummary(const hl::Range &c) const {
    return ((c.index() - V)[all, newaxis] == hl::arange(K)[newaxis, all]).to(hl::f32);
  }

  /// Takes a state through the summaries of sequence n, and calls `found(slot, state)` before each.
  hl::Value chain(Direction direction, const hl::Value &n, const hl::Value &head,
                  const hl::Range &c, hl::Value state, const auto &found) const {
    const Tokens tokens = parts.packing.sequence(n);
    auto count = hl::maximum(hl::cdiv(tokens.length, parts.length), 1);
    for (auto i : hl::grid(count)) {
      auto slot =
          parts.firstSlot(tokens.begin, n) + (direction == Direction::Forward ? i : count - 1 - i);
      found(slot, state);
      auto next = summaries.narrow(2, 0, V)[slot, head, c, all];
      auto add = [&](const hl::Value &part, const hl::Range &k) {
        next = hl::dot(part, summaries[slot, head, k + V, all], next, hl::bf16x3);
      };
      // A whole matrix is prefetched while the last is multiplied, but a large one would not fit.
      if (hl::specialize(K) <= 128)
        add(state, hl::slice(0, K));
      else
        for (auto k : hl::tile(K, 64))
          add(state[all, k], k);
      state = next;
    }
    return state;
  }

  /// All three launches. A sequence starts from `initial(n, head, c)`, and the last launch calls
  /// `visit` as the first calls `advance`.
  void walk(const std::string &name, Direction direction, const auto &initial, const auto &advance,
            const auto &visit) const {
    summarise(name + "_summaries", advance);
    const std::string chaining = name + "_chain";
    for (auto [n, head, c] :
         hl::tile(chaining.c_str(), {parts.packing.sequences, HV, V}, {hl::each, hl::each, 16}))
      chain(direction, n, head, c, initial(n, head, c),
            [&](const auto &slot, const auto &state) { starts[slot, head, c, all] = state; });
    forEachPiece(name, V, [&](const auto &slot, const auto &piece, const auto &head, auto c) {
      visit(piece, head, c, starts[slot, head, c, all]);
    });
  }

  /// What sequence n started from, after a walk forward.
  hl::Value initialState(const hl::Value &n, const hl::Value &head, const hl::Range &c) const {
    return starts[parts.firstSlot(parts.packing.bound(n), n), head, c, all];
  }

private:
  /// Even an empty sequence has a piece, which passes its state on.
  void forEachPiece(const std::string &name, const hl::Value &columns, const auto &visit) const {
    for (auto [slot, head, c] :
         hl::tile(name.c_str(), {slots, HV, columns}, {hl::each, hl::each, hl::tuned})) {
      const Parts::Part part = parts.at(slot);
      auto done = part.rest.begin - part.whole.begin;
      auto end = hl::minimum(done + parts.length, part.whole.length);
      const Piece piece{part.n, part.whole, done / chunk, hl::cdiv(end, chunk)};
      hl::when(part.hasTokens() || (part.n >= 0 && done == 0),
               [&] { visit(slot, piece, head, c); });
    }
  }

  Parts parts;
  hl::Value slots, HV, K, V;
  hl::Tensor summaries, starts;
};

} // namespace delta_rule
