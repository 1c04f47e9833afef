// RUN: tile-opt %s --split-input-file --verify-diagnostics

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs three grid sizes, and a body that takes three i64 coordinates}}
  hlgpu.launch "k_0" grid(%n) warps 4 {
  ^bb0(%x: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs three grid sizes, and a body that takes three i64 coordinates}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%x: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 3 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    // expected-error @+1 {{has 3 warps from warp 0 of 3, but needs a power of two of them}}
    hlgpu.role "compute" warps 3 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has 64 warps, not 1 to 32}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 64 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 64 {
    }
  }
}

// -----

%n = hlgpu.sm_count
// expected-error @+1 {{expects parent op 'hl.kernel'}}
hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
^bb0(%x: i64, %y: i64, %z: i64):
  hlgpu.role "compute" warps 4 {
  }
}
