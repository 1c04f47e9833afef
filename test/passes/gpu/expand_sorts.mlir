// RUN: tile-opt %s --hlgpu-expand-sorts --allow-unregistered-dialect | FileCheck %s \
// RUN:   --implicit-check-not=hl.sort --implicit-check-not=hl.histogram

// CHECK-LABEL: @keys_take_as_few_words_as_they_can
hl.kernel @keys_take_as_few_words_as_they_can version 1 target <"sm_100a"> stage padded {
  %c64 = arith.constant 64 : i64
  %tile, %half, %wide, %ints = "make"()
      : () -> (tensor<64xf32>, tensor<64xbf16>, tensor<64xi64>, tensor<64xi32>)
  // CHECK: hlgpu.sort %{{.*}} axis 0 : tensor<64xi64> -> tensor<8xi64>
  %values, %indices = hl.sort %tile axis 0 extent %c64 reverse
      : tensor<64xf32> -> tensor<8xf32>, tensor<8xi64>
  "use"(%values, %indices) : (tensor<8xf32>, tensor<8xi64>) -> ()
  // CHECK: hlgpu.sort %{{.*}} axis 0 : tensor<64xi32> -> tensor<64xi32>
  %widened = arith.extf %half : tensor<64xbf16> to tensor<64xf32>
  %0:2 = hl.sort %widened axis 0 extent %c64 : tensor<64xf32> -> tensor<64xf32>, tensor<64xi64>
  // CHECK: hlgpu.sort %{{.*}} axis 0 : tensor<64xi64>, tensor<64xi32> ->
  %1:2 = hl.sort %wide axis 0 extent %c64 : tensor<64xi64> -> tensor<64xi64>, tensor<64xi64>
  // Integers whose indices are not used need no positions.
  // CHECK: hlgpu.sort %{{.*}} axis 0 : tensor<64xi32> -> tensor<64xi32>
  %2:2 = hl.sort %ints axis 0 extent %c64 : tensor<64xi32> -> tensor<64xi32>, tensor<64xi64>
  "use"(%0#1, %1#1, %2#0) : (tensor<64xi64>, tensor<64xi64>, tensor<64xi32>) -> ()
}

// CHECK-LABEL: @a_histogram
hl.kernel @a_histogram version 1 target <"sm_100a"> stage padded {
  %n = hl.size "N"
  %ids = "make"() : () -> tensor<64xi32>
  // CHECK: %[[VALID:.*]] = hl.mask
  // CHECK: hlgpu.write %{{.*}}, %[[BINS:.*]] : tensor<8xi32>
  // CHECK: hlgpu.count %[[BINS]][%[[VALID]]]
  // CHECK: hlgpu.read %[[BINS]]
  %counts = hl.histogram %ids extents [%n] : tensor<64xi32> -> tensor<8xi32>
  "use"(%counts) : (tensor<8xi32>) -> ()
}
