// A list has the entries that Helion's would have, unless the config asks for one for every loop.
// RUN: tilec compile %s --emit hl --kernel shared_block > %t.shared.mlir
// RUN: tilec compile %s --emit hl --kernel two_grids > %t.grids.mlir
// RUN: tilec compile %s --emit hl --kernel unequal_ranks > %t.ranks.mlir
// DEFINE: %{config} =
// DEFINE: %{bind} = tile-opt --pass-pipeline='builtin.module(hl.kernel(hl-bind-config{config={%{config}}}))'
// DEFINE: %{check} = FileCheck %s --implicit-check-not=remark --check-prefix
#include <tilec/hl.h>

// The completed config has a list that means the same under its own key.
// REDEFINE: %{config} = {"range_unroll_factors": [2, 3, 4], "range_multi_buffers": [null, null, false]}
// RUN: %{bind} %t.shared.mlir 2>&1 | %{check} SHARED
// REDEFINE: %{config} = {"range_unroll_factors": [2, 4, 3, 4], "entries_per_loop": true, \
// REDEFINE:   "range_multi_buffers": [null, false, null, false]}
// RUN: %{bind} %t.shared.mlir 2>&1 | %{check} SHARED
// SHARED: \22entries_per_loop\22:true,{{.*}}\22range_unroll_factors\22:[2,4,3,4]
// SHARED: unroll = 2, default_stages = true>
// SHARED: unroll = 4, multi_buffer = false, default_stages = true>
// SHARED: unroll = 3, default_stages = true>
// SHARED: unroll = 4, multi_buffer = false, default_stages = true>
HL_KERNEL(shared_block) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N, N});
  auto block = hl::blockSize(8, 64);
  for (auto m : hl::tile(N)) {
    for (auto n : hl::tile(N, block))
      x[m, n] += 1;
    for (auto n : hl::tile(N))
      x[m, n] += 2;
    for (auto n : hl::tile(N, block))
      x[m, n] += 3;
  }
}

// An inner loop has an entry in loop_orders, but none in l2_groupings.
// REDEFINE: %{config} = {"l2_groupings": [4, 8], "loop_orders": [[1, 0], [0, 1], [0, 1]]}
// RUN: %{bind} %t.grids.mlir 2>&1 | %{check} GRIDS
// GRIDS: order = [1, 0], l2_grouping = 4>
// GRIDS: order = [0, 1], l2_grouping = 8>
HL_KERNEL(two_grids) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N, N});
  for (auto [m, n] : hl::tile({N, N}))
    for (auto [i, j] : hl::grid({2, 2}))
      x[m, n] += i * j;
  for (auto [m, n] : hl::tile({N, N}))
    x[m, n] += 1;
}

// The grid and the first inner loop share their first block, so neither has an entry.
// REDEFINE: %{config} = {"range_unroll_factors": [5]}
// RUN: %{bind} %t.ranks.mlir 2>&1 | %{check} RANKS
// RANKS-COUNT-2: #hl.loop_config<stages = {{[0-9]+}}, default_stages = true>
// RANKS: unroll = 5, default_stages = true>
HL_KERNEL(unequal_ranks) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N, N});
  auto block = hl::blockSize(8, 64);
  for (auto [m, n] : hl::tile({N, N}, {block, hl::tuned})) {
    for (auto k : hl::tile(N, block))
      x[m, n] += k.id();
    for (auto k : hl::tile(N))
      x[m, n] += k.id();
  }
}
