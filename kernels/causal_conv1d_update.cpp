// The next tokens of causal_conv1d for each of B requests, by default one each in x [B, D]. A state
// holds a request's last L inputs, the oldest first. It is moved up in place, and the tokens go at
// its end. x, y and the state may have any strides.
//
// Options, with their defaults:
//   dtype=f32                of x and y
//   state_dtype=dtype        tokens are rounded to it
//   weight_dtype=dtype       of weight and bias
//   has_bias=true
//   silu=false               applies SiLU to y
//   several_tokens=false     x and y are [B, S, D]
//   has_cu_seqlens=false     x and y are [T, D], and request b has the tokens from cu_seqlens[b] up
//                            to cu_seqlens[b + 1]. Tokens outside every request give zero.
//   in_place=false           there is no y: the results replace x, and padding stays as it is
//   channel_last=false       the state is [N, L, D] rather than [N, D, L]
//   dense_state=false        the state is dense and D a multiple of 8, without which a state that
//                            is not channel-last is moved an element at a time
//   has_indices=false        the state is a pool of N, and request b has the one at indices[b]; no
//                            two may share one. An index outside the pool is padding: it gives
//                            zero, and touches no state. Without indices, N is B.
//   padding_index=-1         is padding too
//   has_cache_seqlens=false  the state is circular: token t goes to entry cache_seqlens[b] + t,
//                            modulo L
//   has_accepted=false       the state has room for drafts. A request continues from the W - 1
//                            entries from accepted[b] - 1 on, and is padding if there are none
//                            such. It leaves the last W - 2 of them, and then as many tokens as
//                            fit.
//   has_windows=false        windows[window_rows[b], t] gets the last W - 1 inputs up to token t,
//                            if that is inside it. It is [M, R, D, W - 1].
//   shared_windows=false     it is [M, D, R], and the window for token t starts at entry t
#include "causal_conv1d.h"
#include "packing.h"

#include <numeric>
#include <optional>
#include <vector>
using hl::all, hl::newaxis;

namespace {

/// Consecutive inputs of some requests and channels, the oldest first. Each is a tile [b, d].
using Window = std::vector<hl::Value>;

/// A dense [N, D, L] state as groups of the fewest channels whose entries fill whole vectors of 16
/// bytes, so that it can be moved by vectors even if L is 3.
struct Groups {
  hl::Tensor state;
  hl::Value slots;
  hl::Range b, d;
  int block, length = hl::specialize(state.size(2));
  int vector = state.dtype() == hl::f32 ? 4 : 8;
  int channels = vector / std::gcd(vector, length), elements = channels * length;
  /// For each entry, a tile [b, groups] for each channel of a group.
  std::vector<Window> entries = {};

  hl::Value vectorAt(int first) const {
    auto groups = state.view({state.size(0), state.size(1) / channels, elements});
    const int count = block / channels;
    return groups[slots, hl::slice(d.id() * count, count), hl::slice(first, vector)];
  }

  Window load() {
    entries.resize(length);
    for (int first = 0; first < elements; first += vector) {
      auto loaded = vectorAt(first);
      for (int i = 0; i < vector; ++i)
        entries[(first + i) % length].push_back(loaded[all, all, i]);
    }
    Window window;
    for (const Window &entry : entries)
      window.push_back(hl::reshape(hl::stack(entry, 2), {b, block}));
    return window;
  }

  /// Moves the entries up, to make room at the end for `newest`.
  void append(std::span<const hl::Value> newest) {
    for (const hl::Value &entry : newest) {
      auto grouped = hl::reshape(entry, {b, block / channels, channels});
      entries.emplace_back();
      for (int channel = 0; channel < channels; ++channel)
        entries.back().push_back(grouped[all, all, channel]);
    }
    for (int first = 0; first < elements; first += vector) {
      Window parts;
      for (int i = first; i < first + vector; ++i)
        parts.push_back(entries[newest.size() + i % length][i / length]);
      hl::store(vectorAt(first), hl::stack(parts, 2));
    }
  }
};

struct Update {
  hl::Tensor x, state, weight, bias, indices, positions, accepted, windows, windowRows, y;
  Packing packing;
  int width = 0, length = 0, block = 0, paddingIndex = -1;
  bool silu = false, several = false, inPlace = false, channelLast = false, dense = false;
  bool sharesWindows = false;

  bool shifts() const { return !positions && !accepted; }

  /// Some requests and channels.
  struct Part {
    hl::Range b, d;
    Tokens tokens;
    hl::Value slots;
  };

  Part partFor(const hl::Range &b, const hl::Range &d) const {
    const Tokens tokens = packing ? packing.sequence(b) : Tokens{0, several ? x.size(1) : 1};
    auto slots = indices ? slotFor(indices[b], paddingIndex) : b.index();
    if (accepted)
      slots = hl::where(accepted[b] >= 1 && accepted[b] <= length - width + 2, slots, -1);
    return {b, d, tokens, hl::where(tokens.length > 0, slots, -1)};
  }

  hl::Value token(const hl::Tensor &tensor, const Part &part, const hl::Value &t) const {
    if (packing)
      return tensor[hl::where(t < part.tokens.length, part.tokens.begin + t, -1), part.d];
    return several ? tensor[part.b, t, part.d] : tensor[part.b, part.d];
  }

  hl::Value entry(const hl::Value &slots, const hl::Range &d, const hl::Value &i) const {
    return channelLast ? state[slots, i, d] : state[slots, d, i];
  }

  /// The entry of a circular state for token t. A negative t is for the tokens before this call's.
  hl::Value around(const hl::Range &b, const hl::Value &t) const {
    auto position = positions[b].to(hl::i64) + t;
    return position - hl::floordiv(position, length) * length;
  }

  Window load(const Part &part) const {
    Window window;
    for (int i = 0; i < (shifts() ? length : width - 1); ++i)
      window.push_back(entry(part.slots, part.d,
                             positions  ? around(part.b, i - (width - 1))
                             : accepted ? accepted[part.b].to(hl::i64) + (i - 1)
                                        : hl::Value(i)));
    return window;
  }

  void store(const Part &part, const Window &window) const {
    for (int i = 0; i < std::ssize(window); ++i)
      hl::store(entry(part.slots, part.d, i), window[i]);
  }

  /// Takes token t into `window`, for the requests that have so many.
  void advance(const Part &part, const Filter &filter, const hl::Value &t, const hl::Value &input,
               Window &window) const {
    Window longer = window;
    longer.push_back(input.to(state.dtype()));
    auto isLive = isInside(state, part.slots) && t < part.tokens.length;
    auto slots = hl::where(isLive, part.slots, -1);
    for (int i = 0; i < std::ssize(window); ++i)
      window[i] = several || packing ? hl::where(isLive[all, newaxis], longer[i + 1], longer[i])
                                     : longer[i + 1];
    if (!shifts())
      hl::store(entry(slots, part.d, positions ? around(part.b, t) : t + (width - 2)),
                longer.back());
    for (int j = 0; windows && j < width - 1; ++j) {
      auto rows = hl::where(isLive, windowRows[part.b], -1);
      const hl::Value &kept = std::span(longer).last(width - 1)[j];
      if (sharesWindows)
        hl::store(windows[rows, part.d, t + j], kept, t == 0 || j == width - 2);
      else
        windows[rows, t, part.d, j] = kept;
    }
    if (inPlace)
      hl::store(token(x, part, t), filter(longer), isLive[all, newaxis]);
    else
      hl::store(token(y, part, t), hl::where(isLive[all, newaxis], filter(longer), 0));
  }

  void run(const hl::Range &b, const hl::Range &d) const {
    const Part part = partFor(b, d);
    std::optional<Groups> groups;
    if (dense && !channelLast && shifts() && length > 0)
      groups.emplace(state, part.slots, b, d, block);
    const Window before = groups ? groups->load() : load(part);
    const Filter filter(weight, bias, d, silu);
    Window window = before;
    if (several || packing) {
      // A few tokens are loaded before any is stored, so that they wait for memory together.
      constexpr int few = 4;
      auto takeFew = [&](const hl::Value &first) {
        Window inputs;
        for (int i = 0; i < few; ++i)
          inputs.push_back(token(x, part, first + i));
        for (int i = 0; i < few; ++i)
          advance(part, filter, first + i, inputs[i], window);
      };
      // The first iteration is peeled, so that its loads are in flight together with the state's.
      takeFew(0);
      auto most = packing ? hl::amax(part.tokens.length) : part.tokens.length;
      for (auto t : hl::tile(hl::span(few, most), few))
        takeFew(t.begin());
    } else {
      advance(part, filter, 0, token(x, part, 0), window);
    }
    if (groups)
      groups->append(std::span(window).last(several || packing ? length : 1));
    else if (shifts())
      store(part, window);
    else if (accepted)
      store(part, Window(before.begin() + 1, before.end()));
  }

  void zeroPadding(const hl::Range &d) const {
    for (const auto &padding : packing.padding())
      for (auto t : hl::grid(padding))
        y[t, d] = hl::zeros({d});
  }
};

} // namespace

HL_KERNEL(causal_conv1d_update) {
  auto [B, D, L, W] = hl::dims("B", "D", "L", "W");
  hl::require(L >= W - 1, "the state's length L must be at least the width W less one");
  const hl::DType dtype = hl::option("dtype", hl::f32);
  const hl::DType stateType = hl::option("state_dtype", dtype);
  const hl::DType weightType = hl::option("weight_dtype", dtype);
  const bool packed = hl::option("has_cu_seqlens", false),
             pooled = hl::option("has_indices", false);
  auto N = pooled ? hl::dims("N")[0] : B, T = packed ? hl::dims("T")[0] : B;

  Update update;
  update.width = hl::specialize(W);
  update.length = hl::specialize(L);
  update.block = hl::specialize(hl::tunable("channels", {256, 32, 64, 128, 512, 1024}));
  update.paddingIndex = hl::option("padding_index", -1);
  update.silu = hl::option("silu", false);
  update.several = hl::option("several_tokens", false);
  update.inPlace = hl::option("in_place", false);
  update.channelLast = hl::option("channel_last", false);
  update.dense = hl::option("dense_state", false);
  update.sharesWindows = hl::option("shared_windows", false);
  hl::require(!(packed && update.several), "several_tokens cannot go with has_cu_seqlens");
  if (update.dense)
    hl::require(D % 8 == 0, "dense_state needs the number of channels D to be a multiple of 8");

  auto S = update.several ? hl::dims("S")[0] : hl::Value(1);
  auto declareX = update.inPlace ? hl::inout : hl::input;
  update.x = update.several ? declareX("x", dtype, {B, S, D}, hl::strided)
                            : declareX("x", dtype, {T, D}, hl::strided);
  update.state =
      hl::inout("state", stateType, {N, update.channelLast ? L : D, update.channelLast ? D : L},
                update.dense ? hl::Storage{} : hl::strided);
  update.weight = hl::input("weight", weightType, {D, W});
  if (hl::option("has_bias", true))
    update.bias = hl::input("bias", weightType, {D});
  if (packed)
    update.packing = Packing::declare(B, T);
  if (pooled) {
    update.indices = hl::input("indices", hl::i32, {B}, hl::strided);
    // Requests that the pool has no room for are padding.
    hl::sample(update.indices, hl::distinct(0, hl::maximum(N, B)));
  }
  if (hl::option("has_cache_seqlens", false)) {
    hl::require(L >= 1, "a circular state needs a length L of at least 1");
    update.positions = hl::input("cache_seqlens", hl::i32, {B}, hl::strided);
  }
  if (hl::option("has_accepted", false)) {
    hl::require(W >= 2 && !update.positions,
                "has_accepted needs a width W of at least 2, and a state that is not circular");
    update.accepted = hl::input("accepted", hl::i32, {B}, hl::strided);
    hl::sample(update.accepted, hl::uniform(1, L - W + 3));
  }
  if (hl::option("has_windows", false)) {
    auto [M, R] = hl::dims("M", "R");
    update.windows = update.sharesWindows
                         ? hl::inout("windows", stateType, {M, D, R}, hl::strided)
                         : hl::inout("windows", stateType, {M, R, D, W - 1}, hl::strided);
    update.windowRows = hl::input("window_rows", hl::i32, {B}, hl::strided);
    hl::sample(update.windowRows, hl::distinct(0, hl::maximum(M, B)));
  }
  if (!update.inPlace)
    update.y = update.several ? hl::output("y", dtype, {B, S, D}, hl::strided)
                              : hl::output("y", dtype, {T, D}, hl::strided);

  // There may be padding to zero even if there are no requests.
  for (auto [b, d] : hl::tile({packed ? hl::maximum(B, 1) : B, D}, {hl::tuned, update.block})) {
    update.run(b, d);
    if (packed && !update.inPlace)
      hl::when(b.begin() == 0, [&] { update.zeroPadding(d); });
  }
}
