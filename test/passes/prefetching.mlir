// However its address comes about, a load runs as far ahead as its loop's stages ask, on every
// target, in a role of its own or not. A load that fell short would get a remark.
// DEFINE: %{check} = tile-opt --to-pipelined=from=expanded --verify-diagnostics --cse | FileCheck %s
// DEFINE: %{alone} = s/stages = 4/&, warp_specialize = false/
// RUN: sed s/sm_90a/sm_80/ %s | %{check} --check-prefixes=CHECK,ALONE,COPIES
// RUN: cat %s | %{check} --check-prefixes=CHECK,PRODUCER
// RUN: sed '%{alone}' %s | %{check} --check-prefixes=CHECK,ALONE,TMA
// RUN: sed s/sm_90a/sm_100a/ %s | %{check} --check-prefixes=CHECK,PRODUCER
// RUN: sed 's/sm_90a/sm_100a/; %{alone}' %s | %{check} --check-prefixes=CHECK,ALONE,TMA

// sm_80 can have no producer role, and is as deep if one is asked for.
// RUN: sed 's/sm_90a/sm_80/; s/stages = 4/&, warp_specialize = true/' %s \
// RUN:   | tile-opt --to-pipelined=from=expanded --cse 2> %t | FileCheck %s --check-prefixes=CHECK,ALONE,COPIES
// RUN: FileCheck %s --check-prefix=ASKED < %t
// ASKED: remark: this loop is not warp specialised: sm_80 lacks the mbarrier instructions for it

!left = tensor<128x64xbf16>
!right = tensor<64x64xbf16>
!sums = tensor<128x64xf32>

hl.kernel @lookups version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %limit = arith.constant 250.0 : f32
  %a = hl.tensor input "a" [%c128, %n] {aligned_base, aligned_rows} : <bf16, 2>
  %pages = hl.tensor input "pages" [%n, %c64, %c64] {aligned_base} : <bf16, 3>
  %b = hl.tensor input "b" [%n, %c64] {aligned_base} : <bf16, 2>
  %table = hl.tensor input "table" [%n] {aligned_base} : <i32, 1>
  %moved = hl.tensor input "moved" [%n] {aligned_base} : <i32, 1>
  %y = hl.tensor output "y" [%c128, %c64] {aligned_base} : <f32, 2>

  // CHECK-LABEL: "page_table"
  // CHECK:    %[[RING:[0-9]+]] = hlgpu.alloc slots 4 {{.*}}<tensor<64x64xbf16>>
  // PRODUCER: hlgpu.pop %[[RING]]
  // PRODUCER: hlgpu.role "load"
  // PRODUCER: hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for {{.*}} to %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for %[[ITERATION:[a-z0-9]+]] =
  // COPIES:   hlgpu.wait %[[RING]] pending 2
  // ALONE:    arith.addi %[[ITERATION]], %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  hlgpu.launch "page_table" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %left = hl.load %a[%c0, %c0] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> !left
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %page_tile = hl.load %table[%iteration] dims [] extents [] : <i32, 1> -> tensor<i32>
        %page_item = hl.item %page_tile : tensor<i32>
        %page = arith.extsi %page_item : i32 to i64
        %right = hl.load %pages[%page, %c0, %c0] dims [1, 2] extents [%c64, %c64] : <bf16, 3> -> !right
        %sum = hl.dot %left, %right, %acc extent %c64 : !left, !right -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 4>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
    }
  }

  // CHECK-LABEL: "two_tables"
  // CHECK:    %[[RING:[0-9]+]] = hlgpu.alloc slots 4 {{.*}}<tensor<64x64xbf16>>
  // PRODUCER: hlgpu.pop %[[RING]]
  // PRODUCER: hlgpu.role "load"
  // PRODUCER: hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for {{.*}} to %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for %[[ITERATION:[a-z0-9]+]] =
  // COPIES:   hlgpu.wait %[[RING]] pending 2
  // ALONE:    arith.addi %[[ITERATION]], %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  hlgpu.launch "two_tables" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %left = hl.load %a[%c0, %c0] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> !left
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %entry_tile = hl.load %table[%iteration] dims [] extents [] : <i32, 1> -> tensor<i32>
        %entry_item = hl.item %entry_tile : tensor<i32>
        %entry = arith.extsi %entry_item : i32 to i64
        %page_tile = hl.load %moved[%entry] dims [] extents [] : <i32, 1> -> tensor<i32>
        %page_item = hl.item %page_tile : tensor<i32>
        %page = arith.extsi %page_item : i32 to i64
        %right = hl.load %pages[%page, %c0, %c0] dims [1, 2] extents [%c64, %c64] : <bf16, 3> -> !right
        %sum = hl.dot %left, %right, %acc extent %c64 : !left, !right -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 4>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
    }
  }

  // TMA cannot gather, so the copies are those of cp.async on every target.
  // CHECK-LABEL: "gathered"
  // CHECK:    %[[RING:[0-9]+]] = hlgpu.alloc slots 4 {{.*}}<tensor<64x64xbf16>>
  // PRODUCER: hlgpu.pop %[[RING]]
  // PRODUCER: hlgpu.role "load"
  // PRODUCER: hlgpu.copy_async {{.*}} to %[[RING]]
  // ALONE:    scf.for {{.*}} to %c3_i64
  // ALONE:    hlgpu.copy_async {{.*}} to %[[RING]]
  // ALONE:    scf.for %[[ITERATION:[a-z0-9]+]] =
  // ALONE:    hlgpu.wait %[[RING]] pending 2
  // ALONE:    arith.addi %[[ITERATION]], %c3_i64
  // ALONE:    hlgpu.copy_async {{.*}} to %[[RING]]
  hlgpu.launch "gathered" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %left = hl.load %a[%c0, %c0] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> !left
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %begin = arith.muli %iteration, %c64 : i64
        %rows = hl.load %table[%begin] dims [0] extents [%c64] : <i32, 1> -> tensor<64xi32>
        %wide = arith.extsi %rows : tensor<64xi32> to tensor<64xi64>
        %column = hl.reshape %wide : tensor<64xi64> -> tensor<64x1xi64>
        %indices = hl.broadcast %column : tensor<64x1xi64> -> tensor<64x64xi64>
        %right = hl.gather %b[%c0, %c0] dims [-1, 1] extents [%c64, %c64]
            indexed [0] by (%indices : tensor<64x64xi64>) : <bf16, 2> -> !right
        %sum = hl.dot %left, %right, %acc extent %c64 : !left, !right -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 4>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
    }
  }

  // This is what `hl::when` becomes.
  // CHECK-LABEL: "when_a_table_says"
  // CHECK:    %[[RING:[0-9]+]] = hlgpu.alloc slots 4 {{.*}}<tensor<64x64xbf16>>
  // PRODUCER: hlgpu.pop %[[RING]]
  // PRODUCER: hlgpu.role "load"
  // PRODUCER: hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for {{.*}} to %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for %[[ITERATION:[a-z0-9]+]] =
  // COPIES:   hlgpu.wait %[[RING]] pending 2
  // ALONE:    arith.addi %[[ITERATION]], %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  hlgpu.launch "when_a_table_says" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %left = hl.load %a[%c0, %c0] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> !left
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %flags = hl.load %table[%iteration] dims [] extents [] : <i32, 1> -> tensor<i32>
        %flag = hl.item %flags : tensor<i32>
        %holds = arith.cmpi ne, %flag, %none : i32
        %next = scf.if %holds -> !sums {
          %right = hl.load %pages[%iteration, %c0, %c0] dims [1, 2] extents [%c64, %c64] : <bf16, 3> -> !right
          %sum = hl.dot %left, %right, %acc extent %c64 : !left, !right -> !sums
          scf.yield %sum : !sums
        } else {
          scf.yield %acc : !sums
        }
        scf.yield %next : !sums
      } {hl.loop = #hl.loop_config<stages = 4>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
    }
  }

  // The condition cannot be known ahead, so the load is made whether it holds or not.
  // CHECK-LABEL: "when_the_sums_say"
  // CHECK:    %[[RING:[0-9]+]] = hlgpu.alloc slots 4 {{.*}}<tensor<64x64xbf16>>
  // PRODUCER: hlgpu.pop %[[RING]]
  // PRODUCER: hlgpu.role "load"
  // PRODUCER: hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for {{.*}} to %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  // ALONE:    scf.for %[[ITERATION:[a-z0-9]+]] =
  // COPIES:   hlgpu.wait %[[RING]] pending 2
  // ALONE:    arith.addi %[[ITERATION]], %c3_i64
  // COPIES:   hlgpu.copy_async {{.*}} to %[[RING]]
  // TMA:      hlgpu.push {{.*}} to %[[RING]]
  hlgpu.launch "when_the_sums_say" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %left = hl.load %a[%c0, %c0] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> !left
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %rows = hl.reduce max %acc axis 1 extent %c64 : !sums -> tensor<128xf32>
        %all = hl.reduce max %rows axis 0 extent %c128 : tensor<128xf32> -> tensor<f32>
        %most = hl.item %all : tensor<f32>
        %holds = arith.cmpf olt, %most, %limit : f32
        %next = scf.if %holds -> !sums {
          %right = hl.load %pages[%iteration, %c0, %c0] dims [1, 2] extents [%c64, %c64] : <bf16, 3> -> !right
          %sum = hl.dot %left, %right, %acc extent %c64 : !left, !right -> !sums
          scf.yield %sum : !sums
        } else {
          scf.yield %acc : !sums
        }
        scf.yield %next : !sums
      } {hl.loop = #hl.loop_config<stages = 4>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
    }
  }
}
