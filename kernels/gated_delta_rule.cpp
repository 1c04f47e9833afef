// The gated delta rule in chunks, for prefill. It takes N packed sequences in bf16 or f16. Tokens
// outside every sequence are padding, and give zero.
//
// Options beside those of gated_delta_rule.h, with their defaults:
//   has_indices=false  the pool has P states, and an empty sequence touches none
//   shortest=0         shorter sequences are left for gated_delta_rule_step.cpp. Each would cost a
//                      whole chunk's time and workspace, so this bounds both by the tokens.
//   pieces=0           see delta_rule_pieces.h
//
// With S the state that a chunk of tokens finds, and R = v - decay (k S) what it fails to predict,
// the chunk gives o = decay (q S) + toOutput R and adds k^T (decay R + toState R) to the decayed
// state. The two matrices do not depend on S, so one launch makes them for all chunks at once, and
// a second walks each sequence. Both round their operands to 16 bits. Where that is not enough,
// they leave a state that is not finite, and a third launch walks that sequence again in f32.
#include "delta_rule_pieces.h"
#include "triangle.h"

#include <numbers>
#include <optional>
using delta_rule::chunk, delta_rule::expOfSum, delta_rule::pack, delta_rule::unpack;
using delta_rule::Piece;
using hl::all, hl::newaxis;
using triangle::band, triangle::blocks, triangle::columns, triangle::rows, triangle::side;

namespace {

static_assert(chunk == side * blocks);

/// A chunk's inverse has no entry above 1 if its keys have unit length and beta is at most 1. Large
/// ones mean that the recurrence diverges or barely settles, and would amplify their own rounding.
constexpr float largestSafeEntry = 1.5F;

hl::Value hasFailed(const hl::Value &probe) { return !(hl::abs(probe) < hl::inf); }

struct DeltaRule : delta_rule::Arguments {
  using Arguments::Arguments;
  hl::Value N;
  int shortest = 0;
  delta_rule::Pieces pieces;
  hl::Tensor toState, toOutput, keyDecays, queryDecays, stateDecays, strengths, unitKeys, probes;

  Parts chunks() const { return {packing, chunk, shortest}; }

  hl::Value isWalked(const auto &n) const { return packing.sequence(n).length >= shortest; }

  hl::Value stateSlot(const hl::Value &n, const Tokens &tokens) const {
    return indices ? hl::where(tokens.length > 0, slotOf(indices[n]), -1) : n;
  }

  /// What to multiply each of `count` vectors by. Tensor cores sum the squares, as the diagonal of
  /// a product.
  hl::Value normaliser(const hl::Value &vectors, int count) const {
    if (!normalises)
      return hl::full({count}, 1.0F);
    auto squares = hl::where(rows(count) == columns(count), hl::dot(vectors, vectors.T()), -0.0F);
    return hl::rsqrt(hl::sum(squares, -1) + 1e-6F);
  }

  void declareScratch() {
    auto slots = chunks().slots();
    toState = hl::scratch("to_state", dtype, {slots, HV, chunk, chunk});
    toOutput = hl::scratch("to_output", dtype, {slots, HV, chunk, chunk});
    // Each key has two: from the start of its chunk, negated, and to the end.
    keyDecays = hl::scratch("key_decays", hl::i64, {slots, HV, chunk});
    if (normalises)
      queryDecays = hl::scratch("query_decays", hl::f32, {slots, HV, chunk});
    stateDecays = hl::scratch("state_decays", hl::f32, {slots, HV});
    // With bf16, beta and a key's 1 / norm are folded into other factors, which costs nothing. f16
    // lacks the range for that, so beta multiplies the residual, and the keys are normalised.
    if (dtype == hl::f16)
      strengths = hl::scratch("strengths", hl::f32, {slots, HV, chunk});
    if (dtype == hl::f16 && normalises)
      unitKeys = hl::scratch("unit_keys", dtype, {slots, H, chunk, K});
    // One row of each final state. What is not finite in a column reaches all its rows.
    probes = hl::scratch("probes", hl::f32, {N, HV, V}, pieces ? hl::zeroed : hl::Storage{});
  }

  void prepareChunk(const hl::Value &slot, const hl::Value &head, const Tokens &tokens) const {
    auto t = hl::slice(0, chunk);
    auto keyHead = keyHeadOf(head), ones = hl::full({chunk}, 1.0F);
    auto keys = tokens.of(k)[t, keyHead, all], queries = tokens.of(q)[t, keyHead, all];
    // A norm is held by four lanes. Without this gather, which lays it out afresh, the gates would
    // take that layout too, and each of them would be computed four times.
    auto scaleOf = [&](const hl::Value &x) {
      return normalises ? normaliser(x, chunk)[hl::arange(chunk)] : ones;
    };
    auto keyScale = scaleOf(keys), queryScale = scaleOf(queries) * scale;
    auto strength = gates.strength(tokens.of(gates.beta)[t, head]);
    auto ofResidual = strengths ? strength : ones, ofUpdate = strengths ? ones : strength;
    auto steps = logDecays(tokens, t, head);
    auto sums = hl::cumsum(steps, 0), gate = sums * std::numbers::log2e_v<float>;
    stateDecays[slot, head] = expOfSum(steps, sums[chunk - 1]);
    auto unapplied = unitKeys ? ones : keyScale, fromStart = hl::fastExp2(gate);
    auto toEnd = hl::fastExp2(gate[chunk - 1] - gate) * unapplied * ofUpdate;
    keyDecays[slot, head, all] = pack(-fromStart * unapplied, toEnd);
    if (queryDecays)
      queryDecays[slot, head, all] = fromStart * queryScale;
    if (strengths)
      strengths[slot, head, all] = strength;
    if (unitKeys)
      hl::store(unitKeys[slot, keyHead, all, all], keys * keyScale[all, newaxis],
                head % (HV / H) == 0);

    // The inverse needs a few more digits than it is stored with.
    const hl::DType precise = dtype == hl::bf16 ? hl::f16 : hl::f32;
    auto decays = hl::where(rows(chunk) >= columns(chunk),
                            hl::fastExp2(gate[all, newaxis] - gate[newaxis, all]), 0.0F)
                      .to(precise);
    auto withKeys = [&](const hl::Value &x, const hl::Value &rowScale) {
      return hl::dot(x, keys.T()) * rowScale[all, newaxis] * (keyScale * ofUpdate)[newaxis, all];
    };
    auto lower = withKeys(keys, -ofResidual * keyScale).to(precise) * decays;
    auto inverse = triangle::invert(triangle::of(lower));
    hl::store(stateDecays[slot, head], hl::inf,
              !(triangle::largest(inverse, dtype) <= largestSafeEntry));
    auto store = [&](const hl::Tensor &matrices, auto block) {
      for (int i = 0; i < blocks; ++i)
        for (int j = 0; j < blocks; ++j)
          matrices[slot, head, band(i), band(j)] = j > i ? hl::zeros({side, side}) : block(i, j);
    };
    // The walk adds the diagonal's part itself, from a residual that is not yet rounded.
    store(toState, [&](int i, int j) {
      auto block = (inverse[i][j] * toEnd[all, newaxis][band(i), all]).to(dtype);
      return i == j ? hl::where(rows(side) > columns(side), block, 0.0F) : block;
    });
    auto weights = triangle::of((withKeys(queries, queryScale) * decays).to(dtype));
    store(toOutput, [&](int i, int j) { return triangle::product(weights, inverse, i, j, i + 1); });
  }

  void prepare() const {
    for (auto [fromEnd, head] : hl::grid("chunks", {chunks().slots(), HV})) {
      // What the walk needs first is written last, and so is still in the cache.
      auto slot = chunks().slots() - 1 - fromEnd;
      const Parts::Part part = chunks().at(slot);
      // With unsorted offsets the walk may read an idle slot, which holds what the workspace did.
      hl::when(
          part.hasTokens() && part.whole.length >= shortest,
          [&] { prepareChunk(slot, head, part.rest); }, [&] { stateDecays[slot, head] = hl::inf; });
    }
  }

  /// Gives the state after a piece. With the sequence's slot `home`, it stores outputs too.
  ///
  /// Everything here is transposed, so that what depends on the state is a product's left operand,
  /// which tensor cores take from registers.
  hl::Value walkPiece(const Piece &piece, const hl::Value &head, const hl::Range &c,
                      hl::Value state, const std::optional<hl::Value> &home = {}) const {
    auto keyHead = keyHeadOf(head);
    const Tokens &tokens = piece.tokens;
    for (auto index : hl::grid(hl::span(piece.firstChunk, piece.endChunk))) {
      if (checkpoints && home) {
        auto row = checkpoints.rowFor(piece.n, index);
        hl::when(row >= 0, [&] { layout.store(checkpoints.states, row, head, c, state); });
      }
      auto slot = chunks().firstSlot(tokens.begin, piece.n) + index;
      auto t = hl::slice(index * chunk, chunk);
      auto ofTokens = [&](const hl::Tensor &x) { return x[slot, head, all][newaxis, all]; };
      auto keys = unitKeys ? unitKeys[slot, keyHead, all, all] : tokens.of(k)[t, keyHead, all];
      auto found = state.to(dtype);
      auto predicted = hl::dot(found, keys.T());
      auto recalled = hl::dot(found, tokens.of(q)[t, keyHead, all].T());
      auto [fromStart, toEnd] = unpack(ofTokens(keyDecays));
      auto residual = tokens.of(v)[t, head, c].T().to(hl::f32) + predicted * fromStart;
      if (strengths)
        residual *= ofTokens(strengths);
      auto update =
          hl::dot(residual.to(dtype), toState[slot, head, all, all].T(), residual * toEnd);
      auto output = hl::dot(residual.to(dtype), toOutput[slot, head, all, all].T(),
                            recalled * (queryDecays ? ofTokens(queryDecays) : fromStart * -scale));
      state = hl::dot(update.to(dtype), keys, state * stateDecays[slot, head]);
      if (home)
        tokens.of(o)[t, head, c] = unlessPadding(*home, output).T();
    }
    return state;
  }

  void walkSequence(const hl::Value &n, const hl::Value &head, const hl::Range &c) const {
    const Piece whole = Piece::whole(packing, n);
    auto home = stateSlot(n, whole.tokens);
    auto state = walkPiece(whole, head, c, initialState(n, home, head, c), home);
    auto probe = unlessPadding(home, state[all, 0]);
    probes[n, head, c] = probe;
    // The precise walk needs the pool's old values of the columns that failed.
    if (after && indices)
      layout.store(after, home, head, c, state, !hasFailed(probe));
    else if (after)
      layout.store(after, home, head, c, state);
  }

  void walk() const {
    // If most sequences are left out, even starting a CTA for each would take long. A CTA then
    // looks at many, which lie far apart, since long ones are often neighbours.
    constexpr int apart = 16;
    for (auto [first, head, c] :
         hl::tile("sequences", {shortest ? hl::minimum(N, apart) : N, HV, V},
                  {hl::each, hl::each, hl::tuned})) {
      if (!shortest) {
        walkSequence(first, head, c);
        continue;
      }
      for (auto some : hl::tile(hl::cdiv(N - first, apart), 32)) {
        hl::when(hl::amax(isWalked(first + some.index() * apart)) > 0, [&] {
          for (auto i : hl::grid(hl::span(some.begin(), some.end())))
            hl::when(isWalked(first + i * apart),
                     [&] { walkSequence(first + i * apart, head, c); });
        });
      }
    }
  }

  void walkInPieces() const {
    auto homeOf = [&](const hl::Value &n) { return stateSlot(n, packing.sequence(n)); };
    pieces.walk(
        "sequences", delta_rule::Direction::Forward,
        [&](const auto &n, const auto &head, const auto &c) {
          return initialState(n, homeOf(n), head, c);
        },
        [&](const auto &...where) { return walkPiece(where...); },
        [&](const Piece &piece, const auto &head, const auto &c, const hl::Value &start) {
          auto home = homeOf(piece.n), state = walkPiece(piece, head, c, start, home);
          auto failed = hasFailed(unlessPadding(home, state[all, 0]));
          hl::atomicAdd(probes[piece.n, head, c], hl::inf, failed);
          if (after)
            hl::when(piece.isLast(), [&] { layout.store(after, home, head, c, state); });
        });
  }

  /// The same recurrence in f32 throughout, on chunks of one block. It stores only the columns that
  /// failed.
  void walkPrecisely(const hl::Value &n, const hl::Value &head, const hl::Range &c,
                     const hl::Value &failed) const {
    auto dot = [](const hl::Value &a, const hl::Value &b) {
      return hl::dot(a.to(hl::f32), b, hl::bf16x3);
    };
    auto keyHead = keyHeadOf(head);
    const Tokens tokens = packing.sequence(n);
    auto home = stateSlot(n, tokens);
    // By now the last of a sequence's pieces has replaced its state in the pool.
    auto state = (pieces ? pieces.initialState(n, head, c) : initialState(n, home, head, c)).T();
    for (auto index : hl::grid(hl::cdiv(tokens.length, side))) {
      if (checkpoints) {
        auto row = hl::where(index % blocks == 0, checkpoints.rowFor(n, index / blocks), -1);
        layout.store(checkpoints.states, row, head, c, state.T(), failed);
      }
      auto t = hl::slice(index * side, side);
      auto keys = tokens.of(k)[t, keyHead, all], queries = tokens.of(q)[t, keyHead, all];
      auto keyScale = normaliser(keys, side)[all, newaxis];
      auto queryScale = normaliser(queries, side)[all, newaxis] * scale;
      auto strength = gates.strength(tokens.of(gates.beta)[t, head])[all, newaxis] * keyScale;
      auto steps = logDecays(tokens, t, head);
      auto gate = hl::cumsum(steps, 0)[all, newaxis], lastGate = gate[side - 1, 0];
      auto decays = hl::where(rows(side) >= columns(side), hl::exp(gate - gate.T()), 0.0F);
      // Scaling first keeps a sum within range wherever its scaled value is.
      auto recall = [&](const hl::Value &x, const hl::Value &rowScale) {
        return dot(x * (hl::exp(gate) * rowScale), state);
      };

      auto inverse = triangle::invertBlock(-strength * keyScale * hl::dot(keys, keys.T()) * decays);
      auto update =
          dot(inverse, strength * tokens.of(v)[t, head, c] - recall(keys, strength * keyScale));
      auto output = recall(queries, queryScale) +
                    dot(queryScale * hl::dot(queries, keys.T()) * decays, update);
      hl::store(tokens.of(o)[t, head, c], output, failed);
      state = state * expOfSum(steps, lastGate) + dot(keys.T(), update * hl::exp(lastGate - gate));
    }
    if (after)
      layout.store(after, home, head, c, state.T(), failed);
  }

  /// This launch rarely has work, so a CTA looks at several sequences at once, and at more if most
  /// of them are left out.
  void finish() const {
    for (auto [ns, head, c] : hl::tile("leftovers", {hl::maximum(N, 1), HV, V},
                                       {shortest ? 512 : 8, hl::each, hl::tuned})) {
      hl::when(ns.begin() == 0, [&] { zeroPadding(head, c); });
      auto several = shortest ? hl::load(probes[ns, head, c], isWalked(ns)[all, newaxis])
                              : probes[ns, head, c];
      hl::when(hl::amax(hasFailed(several)) > 0, [&] {
        for (auto n : hl::grid(hl::span(ns.begin(), ns.end()))) {
          auto failed =
              hasFailed(shortest ? hl::load(probes[n, head, c], isWalked(n)) : probes[n, head, c]);
          hl::when(hl::amax(failed) > 0, [&] { walkPrecisely(n, head, c, failed); });
        }
      });
    }
  }
};

} // namespace

HL_KERNEL(gated_delta_rule) {
  auto [T, N] = hl::dims("T", "N");
  DeltaRule rule(T);
  hl::require(rule.dtype != hl::f32 && rule.valueType == rule.dtype,
              "q, k and v must all be bf16 or all f16; gated_delta_rule_step.cpp takes the rest");
  rule.N = N;
  rule.shortest = hl::option("shortest", 0);
  rule.packing = Packing::declare(N, T);
  const bool pooled = hl::option("has_indices", false);
  auto P = pooled ? hl::dims("P")[0] : N;
  if (pooled) {
    rule.indices = hl::input("indices", hl::i32, {N}, hl::strided);
    hl::sample(rule.indices, hl::distinct(0, hl::maximum(P, N)));
  }
  rule.declareRest(N, P, hl::Storage{});
  if (const int count = hl::option("pieces", 0)) {
    hl::require(rule.shortest == 0, "pieces cannot go with shortest");
    rule.packing = rule.packing.sorted();
    rule.pieces = {rule, count};
  }

  rule.declareScratch();
  rule.prepare();
  if (rule.pieces)
    rule.walkInPieces();
  else
    rule.walk();
  rule.finish();
}
