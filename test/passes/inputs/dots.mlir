// Two launches for the passes that follow the stage `expanded`.

!square = tensor<128x128xbf16>
!sums = tensor<128x128xf32>

// A persistent matmul.
hl.kernel @matmul version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %a = hl.tensor input "a" [%n, %n] {aligned_base, aligned_rows} : <bf16, 2>
  %b = hl.tensor input "b" [%n, %c128] {aligned_base} : <bf16, 2>
  %c = hl.tensor output "c" [%n, %c128] {aligned_base} : <f32, 2>
  %iterations = arith.ceildivsi %n, %c64 : i64
  hlgpu.launch "matmul" grid(%c1, %c1, %c1) warps 8 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %tile = %c0 to %n step %c1 : i64 {
        %row = arith.muli %tile, %c128 : i64
        %zeros = hl.splat %zero : !sums
        %total = scf.for %iteration = %c0 to %iterations step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
          %k = arith.muli %iteration, %c64 : i64
          %lhs = hl.load %a[%row, %k] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> tensor<128x64xbf16>
          %rhs = hl.load %b[%k, %c0] dims [0, 1] extents [%c64, %c128] : <bf16, 2> -> tensor<64x128xbf16>
          %sum = hl.dot %lhs, %rhs, %acc extent %c64 : tensor<128x64xbf16>, tensor<64x128xbf16> -> !sums
          scf.yield %sum : !sums
        } {hl.loop = #hl.loop_config<stages = 3>}
        hl.store %total, %c[%row, %c0] dims [0, 1] extents [%c128, %c128] : !sums -> <f32, 2>
      } {hl.independent, hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// As in attention, the result of a dot with a transposed tile becomes the left operand of another.
hl.kernel @chained version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %q = hl.tensor input "q" [%c128, %c128] {aligned_base} : <bf16, 2>
  %k = hl.tensor input "k" [%n, %c128] {aligned_base} : <bf16, 2>
  %o = hl.tensor output "o" [%c128, %c128] {aligned_base} : <f32, 2>
  hlgpu.launch "chained" grid(%c1, %c1, %c1) warps 8 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 8 {
      %queries = hl.load %q[%c0, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %keys = hl.load %k[%iteration, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
        %across = hl.transpose %keys [1, 0] : !square -> !square
        %scores = hl.dot %queries, %across, %zeros extent %c128 : !square, !square -> !sums
        %weights = arith.truncf %scores : !sums to !square
        %sum = hl.dot %weights, %keys, %acc extent %c128 : !square, !square -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 2>}
      hl.store %total, %o[%c0, %c0] dims [0, 1] extents [%c128, %c128] : !sums -> <f32, 2>
    }
  }
}
