// DEFINE: %{config} =
// DEFINE: %{bind} = tile-opt %s --pass-pipeline='builtin.module(hl.kernel(hl-bind-config{config={%{config}}}))'

// REDEFINE: %{config} = {"block_sizes": [32, 24], "num_warps": 8, "num_stages": 5, "maxnreg": 256, \
// REDEFINE:   "loop_orders": [[0, 1]], "l2_groupings": [4], "pid_type": "persistent_blocked", \
// REDEFINE:   "num_sm_multiplier": 2, "range_num_stages": [0, 2], "range_unroll_factors": [3], \
// REDEFINE:   "load_eviction_policies": ["first", ""], "dot_precision": "tf32"}
// RUN: %{bind} 2>&1 | FileCheck %s --check-prefix=ALL --implicit-check-not=remark --implicit-check-not=hl.block
// ALL:      target <"sm_100a"> stage bound attributes {config = "{\22block_sizes\22:[32,24],
// ALL:      hl.tensor input "a" [%{{[0-9]+}}, %c96_i64]
// ALL:      hl.loop[%c32_i64, %c96_i64]
// ALL-SAME:   hl.launch = #hl.launch_config<warps = 8, max_registers = 255,
// ALL-SAME:     pid_type = persistent_blocked, sm_multiplier = 2, order = [0, 1], l2_grouping = 4>
// ALL-SAME:   hl.loops = [#hl.loop_config<stages = 5, unroll = 3>]
// ALL:      hl.loop[{{.*}} : tensor<32x16xf32>)
// ALL-SAME:   hl.loops = [#hl.loop_config<stages = 2>, #hl.loop_config<stages = 5>]
// The list goes by each load's number, not by its place in the IR.
// ALL:      extents[%c32_i64, %c24_i64] : <f32, 2> -> tensor<32x24xf32>
// ALL:      evict first : <f32, 2> -> tensor<24x16xf32>
// ALL:      hl.dot {{.*}} precision tf32 :
// ALL:      hl.dot {{.*}} precision ieee :

// With no config at all, every block still gets a size.
// RUN: tile-opt %s --hl-bind-config='config={{"block_sizes": [64, 64], "num_warps": 4}}' | \
// RUN:   FileCheck %s --check-prefix=NONE
// RUN: tile-opt %s --hl-bind-config | FileCheck %s --check-prefix=NONE --implicit-check-not=hl.block
// NONE: hl.load {{.*}} -> tensor<{{[0-9]+}}x{{[0-9]+}}xf32>

// What is left out gets its default, and neighbouring CTAs differ in the last axis.
// REDEFINE: %{config} = {"block_sizes": [32], "load_eviction_policies": {"a": "last"}}
// RUN: %{bind} 2>&1 | FileCheck %s --check-prefix=SOME --implicit-check-not=remark --implicit-check-not=max_registers
// SOME: #hl.launch_config<warps = {{[0-9]+}}, order = [1, 0]>
// SOME: evict last : <f32, 2> -> tensor<32x[[BLOCK:[0-9]+]]xf32>
// SOME: ] : <f32, 2> -> tensor<[[BLOCK]]x16xf32>
// SOME: hl.dot {{.*}} precision tf32x3 :

// So does an entry that is null.
// REDEFINE: %{config} = {"block_sizes": [null, 64], "l2_groupings": [null], "loop_orders": [null]}
// RUN: %{bind} 2>&1 | FileCheck %s --check-prefix=NULL --implicit-check-not=remark
// NULL: \22block_sizes\22:[{{[0-9]+}},64]
// NULL: order = [1, 0]>

// REDEFINE: %{config} = {"block_sizes": [16, 16, 16], "num_warps": 32, "maxnreg": 128, "range_flattens": [true], \
// REDEFINE:   "loop_orders": [[0, 1], [1, 0], [0, 1]], "l2_groupings": [1, 1, 1], \
// REDEFINE:   "range_num_stages": [0, 0, 0, 0], "range_unroll_factors": [0, 0, 0, 0, 0], \
// REDEFINE:   "load_eviction_policies": ["", "", ""]}
// RUN: %{bind} 2>&1 | FileCheck %s --check-prefix=REMARK
// REMARK-DAG: remark: config key 'range_flattens' is accepted, but has no effect
// REMARK-DAG: remark: block_sizes has 3 entries, but the kernel has a use for 2; the rest are ignored
// REMARK-DAG: remark: maxnreg is 64, not 128: that is all there is for each thread of 32 warps
// REMARK-DAG: remark: loop_orders and l2_groupings do not apply to this loop: it is sequential
// REMARK-DAG: remark: range_num_stages has 4 entries, but the kernel has a use for 3
// REMARK-DAG: remark: range_unroll_factors has 5 entries, but the kernel has a use for 3
// REMARK-DAG: remark: loop_orders has 3 entries, but the kernel has a use for 2
// REMARK-DAG: remark: l2_groupings has 3 entries, but the kernel has a use for 2
// REMARK-DAG: remark: load_eviction_policies has 3 entries, but the kernel has a use for 2
// REMARK-DAG: max_registers = 64

// REDEFINE: %{config} = {"maxnreg": 24}
// RUN: %{bind} 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: remark: maxnreg is 32, not 24: a dot needs that many
// FEW: max_registers = 32

// REDEFINE: %{config} = {"warps": 4}
// RUN: %rejected %{bind} | FileCheck %s --check-prefix=KEY
// KEY: error: unknown config key 'warps'

// REDEFINE: %{config} = {"block_sizes": [2048, 1024]}
// RUN: %rejected %{bind} | FileCheck %s --check-prefix=HUGE
// HUGE: error: with these block_sizes, this tile has 2097152 elements, and the limit is 1048576

// REDEFINE: %{config} = {"loop_orders": [[0, 1, 2]]}
// RUN: %rejected %{bind} | FileCheck %s --check-prefix=ORDER
// ORDER: error: loop_orders gives this loop an order of 3 axes, but it has 2

// REDEFINE: %{config} = {"load_eviction_policies": {"c": "last"}}
// RUN: %rejected %{bind} | FileCheck %s --check-prefix=TENSOR
// TENSOR: error: load_eviction_policies names 'c', but applies to no tensor of that name

!lhs = tensor<?x?xf32, #hl.blocks<0, 1>>
!rhs = tensor<?x16xf32, #hl.blocks<1>>
!acc = tensor<?x16xf32, #hl.blocks<0>>

hl.kernel @k version 1 {
  %m = hl.size "M"
  %k = hl.size "K" = 96
  %a = hl.tensor input "a" [%m, %k] : <f32, 2>
  %b = hl.tensor input "b" [%k, %m] : <f32, 2>
  %rows = hl.block 0 of %m
  %zero = arith.constant 0.0 : f32
  hl.loop [%rows, %k] {
  ^bb0(%i: i64, %j: i64):
    %depth = hl.block 1 of %k
    %zeros = hl.splat %zero : !acc
    %total = hl.loop [%m, %m] carrying(%zeros : !acc) {
    ^bb0(%p: i64, %q: i64, %acc: !acc):
      %lhs = hl.load %a[%i, %p] dims [0, 1] extents [%rows, %depth] {number = 1} : <f32, 2> -> !lhs
      %rhs = hl.load %b[%p, %j] dims [0, 1] extents [%depth, %m] {number = 0} : <f32, 2> -> !rhs
      %open = hl.dot %lhs, %rhs, %acc extent %depth : !lhs, !rhs -> !acc
      %named = hl.dot %lhs, %rhs, %open extent %depth precision ieee : !lhs, !rhs -> !acc
      hl.yield %named : !acc
    }
  }
}
