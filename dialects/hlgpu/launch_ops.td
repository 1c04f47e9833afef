include "dialects/hlgpu/dialect.td"

def HLGPU_LaunchOp : HLGPU_Op<"launch", [NoTerminator, SingleBlock,
                                         HasParent<"::tilec::hl::KernelOp">]> {
  let summary = "Runs its body once in each CTA of a grid";
  let description = [{
    The body takes the CTA's three coordinates. `grid` is arithmetic on sizes and on
    `hlgpu.sm_count`. `shared_bytes` is set once shared memory has been allocated.

    ```mlir
    hlgpu.launch "add_0" grid(%tiles, %one, %one) warps 4 {
    ^bb0(%x: i64, %y: i64, %z: i64):
    }
    ```
  }];
  let arguments = (ins StrAttr:$entry, Variadic<I64>:$grid, I64Attr:$warps,
                       OptionalAttr<I64Attr>:$max_registers, OptionalAttr<I64Attr>:$shared_bytes);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $entry `grid` `(` $grid `)` `warps` $warps attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = "int64_t getThreads() { return 32 * getWarps(); }";
  let hasVerifier = 1;
}

def HLGPU_SmCountOp : HLGPU_Op<"sm_count", [Pure]> {
  let summary = "The number of multiprocessors, read on the host at launch";
  let description = [{
    Only a launch's grid may depend on it.

    ```mlir
    %sms = hlgpu.sm_count
    ```
  }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def HLGPU_GridSizeOp : HLGPU_Op<"grid_size", [Pure]> {
  let summary = "The number of CTAs along the first axis of the enclosing launch";
  let description = [{
    ```mlir
    %ctas = hlgpu.grid_size
    ```
  }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def HLGPU_BarrierOp : HLGPU_Op<"barrier"> {
  let summary = "Waits for every thread of the CTA";
  let description = [{
    Afterwards each thread sees what the others wrote before it, in shared and global memory.

    ```mlir
    hlgpu.barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def HLGPU_IssueLoadsOp : HLGPU_Op<"issue_loads"> {
  let summary = "Keeps the loads before it from being issued any later";
  let description = [{
    ptxas sinks loads towards their uses to save registers, which makes their latencies add up
    instead of overlap. This waits for no load, and changes no result.

    ```mlir
    hlgpu.issue_loads
    ```
  }];
  let assemblyFormat = "attr-dict";
}
