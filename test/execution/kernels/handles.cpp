#include <optional>
#include <tilec/hl.h>
#include <vector>

HL_KERNEL(ranges) {
  auto x = hl::input("x", hl::f32, {8});
  auto flag = hl::scalar("flag", hl::i32);
  auto y = hl::output("y", hl::f32, {5, 2});
  for (auto t : hl::tile(2, 2)) {
    auto r = hl::slice(0, 2);
    auto acc = hl::zeros({2});
    for ([[maybe_unused]] auto step : hl::grid(4)) {
      acc += x[r];
      r = r + 2;
    }
    y[0, t] = acc;

    auto near = t + 2, far = t + 6;
    hl::when(flag != 0, [&] { std::swap(near, far); });
    y[1, t] = x[near] - x[far];

    std::optional<hl::Range> cursor = hl::slice(7, 2);
    hl::whileLoop([&] { return x[cursor->begin()] > 2; }, [&] { *cursor -= 3; });
    y[2, t] = x[*cursor];

    std::array pair{hl::slice(0, 2), hl::slice(4, 2)};
    for (auto step : hl::grid(3))
      pair = {pair[1], hl::slice(pair[0].end() + step, 2)};
    y[3, t] = x[pair[0]] * 10 + x[pair[1]];

    auto window = hl::span(0, 1);
    hl::Value total = 0.0;
    for ([[maybe_unused]] auto step : hl::grid(3)) {
      for (auto i : hl::grid(window))
        total += x[i];
      window = hl::span(window.end, 2 * window.end + 1);
    }
    y[4, t] = total;
  }
}

// No trip sees what another assigned, so nothing needs carrying.
HL_KERNEL(reused_tensor) {
  auto x = hl::input("x", hl::f32, {8});
  auto y = hl::output("y", hl::f32, {4});
  hl::Tensor part;
  for (auto i : hl::grid(4)) {
    hl::Value total = 0.0;
    for (auto j : hl::grid(2)) {
      part = x.narrow(0, 2 * i + j, 1);
      total += part[0];
    }
    part = x;
    total = total * 10 + part[i];
    hl::when(i == 3, [&] {
      part = part.narrow(0, 2, 5);
      total += part[0];
    });
    y[i] = total;
  }
}

HL_KERNEL(vectors) {
  auto y = hl::output("y", hl::i64, {4, 3});
  for (auto i : hl::grid(4)) {
    std::vector<hl::Value> current{1, 10}, next{2, 20}, unset(5);
    for ([[maybe_unused]] auto step : hl::grid(i)) {
      next[0] += current[0];
      std::swap(current, next);
    }
    std::vector near{hl::slice(0, 1)}, far{hl::slice(7, 1)};
    hl::when(i == 2, [&] { near.swap(far); });
    // Where nothing is carried, the lengths may differ.
    unset.swap(current);
    y[i, hl::all] = hl::stack({unset[0], unset[1], near[0].begin()}, 0);
  }
}
