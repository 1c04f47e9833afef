// Every op, attribute and type survives printing, in its own form and in the generic one.
// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s

// CHECK-DAG: #[[WIDE:.*]] = #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [64]>
// CHECK-DAG: #[[NARROW:.*]] = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
// CHECK-DAG: #[[PARTIAL:.*]] = #hlgpu.layout<lanes = [0, 0, 0, 0, 0], warps = [1]>
#wide = #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [64]>
#narrow = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
#partial = #hlgpu.layout<lanes = [0, 0, 0, 0, 0], warps = [1]>

hl.kernel @k version 1 {
  // CHECK: %[[N:.*]] = hl.size
  // CHECK-NEXT: %[[X:.*]] = hl.tensor
  // CHECK-NEXT: %[[SMS:.*]] = hlgpu.sm_count
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %sms = hlgpu.sm_count
  // CHECK-NEXT: hlgpu.launch "k_0" grid(%[[SMS]], %[[N]], %[[N]]) warps 2 attributes {max_registers = 64 : i64, shared_bytes = 1536 : i64} {
  // CHECK-NEXT: ^bb0(%[[I:[a-z0-9]+]]: i64, %{{.*}}: i64, %{{.*}}: i64):
  hlgpu.launch "k_0" grid(%sms, %n, %n) warps 2 attributes {max_registers = 64, shared_bytes = 1536} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // CHECK-NEXT: hlgpu.role "compute" warps 2 {
    hlgpu.role "compute" warps 2 {
      // CHECK-NEXT: hlgpu.grid_size
      %ctas = hlgpu.grid_size
      %slot = arith.constant 1 : i32
      %true = arith.constant true
      // CHECK: %[[RING:.*]] = hlgpu.alloc slots 3 : <tensor<128xf32>>
      // CHECK-NEXT: hlgpu.alloc slots 1 {offset = 128 : i64, swizzle = array<i32: 1, 2, 5>} : <tensor<8xf16>>
      %ring = hlgpu.alloc slots 3 : <tensor<128xf32>>
      %placed = hlgpu.alloc slots 1 {offset = 128, swizzle = array<i32: 1, 2, 5>} : <tensor<8xf16>>
      // CHECK-NEXT: hlgpu.copy_async %[[X]][%[[I]]] dims [0] extents[%[[N]]] to %[[RING]] width 1 : <f32, 1> -> <tensor<128xf32>>
      // CHECK-NEXT: extents[%[[N]]] to %[[RING]][%c1_i32] width 4 if %true :
      hlgpu.copy_async %x[%i] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> <tensor<128xf32>>
      hlgpu.copy_async %x[%i] dims [0] extents [%n] to %ring[%slot] width 4 if %true
          : <f32, 1> -> <tensor<128xf32>>
      // CHECK-NEXT: hlgpu.commit
      // CHECK-NEXT: hlgpu.wait %[[RING]] pending 2 : !hlgpu.buffer<tensor<128xf32>>
      // CHECK-NEXT: hlgpu.barrier
      // CHECK-NEXT: hlgpu.issue_loads
      hlgpu.commit
      hlgpu.wait %ring pending 2 : !hlgpu.buffer<tensor<128xf32>>
      hlgpu.barrier
      hlgpu.issue_loads
      // CHECK-NEXT: hlgpu.read %[[RING]] : <tensor<128xf32>> -> tensor<128xf32>
      // CHECK-NEXT: %[[TILE:.*]] = hlgpu.read %[[RING]][%c1_i32] : <tensor<128xf32>> -> tensor<128xf32, #[[WIDE]]>
      // CHECK-NEXT: hlgpu.write %[[TILE]], %[[RING]] : tensor<128xf32, #[[WIDE]]> -> <tensor<128xf32>>
      %first = hlgpu.read %ring : <tensor<128xf32>> -> tensor<128xf32>
      %tile = hlgpu.read %ring[%slot] : <tensor<128xf32>> -> tensor<128xf32, #wide>
      hlgpu.write %tile, %ring : tensor<128xf32, #wide> -> <tensor<128xf32>>
      // CHECK-NEXT: hlgpu.convert %[[TILE]] : tensor<128xf32, #[[WIDE]]> -> tensor<128xf32, #[[NARROW]]>
      // CHECK-NEXT: hlgpu.warp_reduce max %[[TILE]] axis 0 : tensor<128xf32, #[[WIDE]]> -> tensor<2xf32, #[[PARTIAL]]>
      %moved = hlgpu.convert %tile : tensor<128xf32, #wide> -> tensor<128xf32, #narrow>
      %most = hlgpu.warp_reduce max %tile axis 0 : tensor<128xf32, #wide> -> tensor<2xf32, #partial>

      // CHECK: %[[A:.*]] = hl.splat
      // CHECK-NEXT: %[[R:.*]] = hlgpu.round %[[A]] : tensor<16x16xf32>
      // CHECK-NEXT: %[[HIGH:.*]], %[[LOW:.*]] = hlgpu.split %[[A]] : tensor<16x16xf32> -> tensor<16x16xbf16>
      // CHECK-NEXT: hlgpu.mma fma[%[[R]]], [%[[A]]], %[[A]] depth 10 : [tensor<16x16xf32>], [tensor<16x16xf32>] -> tensor<16x16xf32>
      // CHECK-NEXT: hlgpu.mma sync[%[[HIGH]], %[[LOW]]], [%[[LOW]], %[[HIGH]]], %[[A]] depth 16 :
      %one = arith.constant 1.0 : f32
      %a = hl.splat %one : tensor<16x16xf32>
      %rounded = hlgpu.round %a : tensor<16x16xf32>
      %high, %low = hlgpu.split %a : tensor<16x16xf32> -> tensor<16x16xbf16>
      %fma = hlgpu.mma fma [%rounded], [%a], %a depth 10
          : [tensor<16x16xf32>], [tensor<16x16xf32>] -> tensor<16x16xf32>
      %sync = hlgpu.mma sync [%high, %low], [%low, %high], %a depth 16
          : [tensor<16x16xbf16>, tensor<16x16xbf16>], [tensor<16x16xbf16>, tensor<16x16xbf16>]
          -> tensor<16x16xf32>
    }
  }
}

!half = !hlgpu.buffer<tensor<64x64xf16>>
!sums = !hlgpu.buffer<tensor<64x64xf32>>

// CHECK-LABEL: @roles
hl.kernel @roles version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f16, 2>
  %true = arith.constant true
  hlgpu.launch "roles_0" grid(%n, %n, %n) warps 12 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // CHECK:      %[[TILES:.*]] = hlgpu.alloc slots 3 from "load" to ["compute", "mma"] :
    // CHECK-NEXT: %[[ACC:.*]] = hlgpu.alloc slots 2 from "mma" to ["compute"] {tensor_memory} :
    %tiles = hlgpu.alloc slots 3 from "load" to ["compute", "mma"] : !half
    %acc = hlgpu.alloc slots 2 from "mma" to ["compute"] {tensor_memory} : !sums
    // CHECK-NEXT: hlgpu.role "compute" warps 8 registers 232 barrier 1 {
    hlgpu.role "compute" warps 8 registers 232 barrier 1 {
      // CHECK-NEXT: %[[SLOT:.*]] = hlgpu.pop %[[TILES]]
      // CHECK:      %[[STARTED:.*]] = hlgpu.mma wgmma[%[[TILES]]] at %[[SLOT]], [%[[TILES]]] at %[[SLOT]] transposed, %{{.*}} start 16 depth 64
      // CHECK-NEXT: hlgpu.mma_wait wgmma pending 0 frees[%[[TILES]] : {{.*}}] gives[%[[STARTED]] : tensor<64x64xf32>]
      // CHECK-NEXT: hlgpu.release %[[TILES]] after threads if %true
      %slot = hlgpu.pop %tiles : !half
      %c = hlgpu.read %acc : !sums -> tensor<64x64xf32>
      %started = hlgpu.mma wgmma [%tiles] at %slot, [%tiles] at %slot transposed, %c start 16 depth 64
          : [!half], [!half] -> tensor<64x64xf32>
      %done = hlgpu.mma_wait wgmma pending 0 frees [%tiles : !half] gives [%started : tensor<64x64xf32>]
      hlgpu.release %tiles after threads if %true : !half
      // CHECK-NEXT: hlgpu.ping_pong_wait barrier 4{{$}}
      // CHECK-NEXT: hlgpu.ping_pong_arrive barrier 4 only 1
      // CHECK-NEXT: hlgpu.proxy_fence
      // CHECK-NEXT: hlgpu.store_async %[[TILES]], %{{.*}} dims [0, 1] extents
      // CHECK-NEXT: hlgpu.drain %[[TILES]] {ordered}
      hlgpu.ping_pong_wait barrier 4
      hlgpu.ping_pong_arrive barrier 4 only 1
      hlgpu.proxy_fence
      hlgpu.store_async %tiles, %x[%i, %j] dims [0, 1] extents [%n, %n] : !half -> <f16, 2>
      hlgpu.drain %tiles {ordered} : !half
    }
    hlgpu.role "load" warps 1 registers 40 barrier 2 {
      // CHECK: hlgpu.push {{.*}} to %[[TILES]] if %true evict first {hlgpu.role = #hlgpu.role<"load">}
      hlgpu.push %x[%i, %j] dims [0, 1] extents [%n, %n] to %tiles if %true evict first
          {hlgpu.role = #hlgpu.role<"load">} : <f16, 2> -> !half
    }
    hlgpu.role "mma" warps 1 registers 40 barrier 3 {
      // CHECK:      %[[BACK:.*]] = hlgpu.reserve %[[ACC]]
      // CHECK-NEXT: hlgpu.tensor_mma[%[[TILES]]], [%[[TILES]]], %[[ACC]] at %[[BACK]] adds %true depth 64
      // CHECK-NEXT: hlgpu.publish %[[ACC]] after mmas
      %back = hlgpu.reserve %acc : !sums
      hlgpu.tensor_mma [%tiles], [%tiles], %acc at %back adds %true depth 64 : [!half], [!half] -> !sums
      hlgpu.publish %acc after mmas : !sums
    }
  }
}
