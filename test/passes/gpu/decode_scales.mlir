// RUN: tile-opt %s --hlgpu-decode-scales | FileCheck %s

// CHECK-LABEL: @fp8
hl.kernel @fp8 version 1 target <"sm_80"> stage planned {
  %value = hl.scalar "value" : f8E4M3FN
  %scale = hl.scalar "scale" : f8E8M0FNU
  %start = hl.scalar "start" : f32
  %depth = arith.constant 32 : i64
  %a = hl.splat %value : tensor<16x32xf8E4M3FN>
  %b = hl.splat %value : tensor<32x8xf8E4M3FN>
  %a_scales = hl.splat %scale : tensor<16x1xf8E8M0FNU>
  %b_scales = hl.splat %scale : tensor<1x8xf8E8M0FNU>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK: hl.broadcast {{.*}} -> tensor<16x1x32xf32>
  // CHECK: %[[A:.*]] = arith.truncf {{.*}} to tensor<16x32xbf16>
  // CHECK: hl.broadcast {{.*}} -> tensor<1x32x8xf32>
  // CHECK: %[[B:.*]] = arith.truncf {{.*}} to tensor<32x8xbf16>
  // CHECK-NEXT: hl.dot %[[A]], %[[B]], {{.*}} {hlgpu.engine = #hlgpu.engine<sync>}
  %sum = hl.dot %a, %b, %acc extent %depth
      scales (%a_scales, %b_scales : tensor<16x1xf8E8M0FNU>, tensor<1x8xf8E8M0FNU>)
      {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x32xf8E4M3FN>, tensor<32x8xf8E4M3FN> -> tensor<16x8xf32>
}

// CHECK-LABEL: @pairs
hl.kernel @pairs version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : ui8
  %scale = hl.scalar "scale" : f8E4M3FN
  %start = hl.scalar "start" : f32
  %depth = arith.constant 32 : i64
  %a = hl.splat %value : tensor<128x32xui8>
  %a_scales = hl.splat %scale : tensor<128x4xf8E4M3FN>
  %b = hl.transpose %a [1, 0] : tensor<128x32xui8> -> tensor<32x128xui8>
  %b_scales = hl.splat %scale : tensor<4x128xf8E4M3FN>
  %acc = hl.splat %start : tensor<128x128xf32>
  // CHECK: %[[NATIVE:.*]] = hl.dot {{.*}} scales
  %native = hl.dot %a, %b, %acc extent %depth
      scales (%a_scales, %b_scales : tensor<128x4xf8E4M3FN>, tensor<4x128xf8E4M3FN>)
      {hlgpu.engine = #hlgpu.engine<tcgen05>}
      : tensor<128x32xui8>, tensor<32x128xui8> -> tensor<128x128xf32>
  // The right operand is decoded before it is transposed.
  // CHECK-COUNT-2: arith.andi {{.*}} : tensor<128x32xi8>
  // CHECK: %[[LOW:.*]] = hl.dot %{{.*}}, %{{.*}}, %[[NATIVE]] extent
  // CHECK-COUNT-2: arith.shrui {{.*}} : tensor<128x32xi8>
  // CHECK: hl.dot %{{.*}}, %{{.*}}, %[[LOW]] extent
  %decoded = hl.dot %a, %b, %native extent %depth
      scales (%a_scales, %b_scales : tensor<128x4xf8E4M3FN>, tensor<4x128xf8E4M3FN>)
      {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<128x32xui8>, tensor<32x128xui8> -> tensor<128x128xf32>
}
