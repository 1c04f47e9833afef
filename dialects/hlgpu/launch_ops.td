include "dialects/hlgpu/dialect.td"

def HLGPU_LaunchOp : HLGPU_Op<"launch", [NoTerminator, SingleBlock,
                                         HasParent<"::tilec::hl::KernelOp">]> {
  let summary = "Runs its body once in each CTA of a grid";
  let description = [{
    The body takes the CTA's three coordinates. `grid` is arithmetic on sizes and on
    `hlgpu.sm_count`. `occupancy` is how many CTAs are meant to share a multiprocessor.
    `role_warps` come after `warps`, and run the `hlgpu.role`s. `shared_bytes` and `tensor_columns`
    are set once memory has been allocated. A launch that `overlaps` may be started while the kernel
    before it is finishing, and itself waits for that before it touches a tensor.

    ```mlir
    hlgpu.launch "add_0" grid(%tiles, %one, %one) warps 4 {
    ^bb0(%x: i64, %y: i64, %z: i64):
    }
    ```
  }];
  let arguments = (ins StrAttr:$entry, Variadic<I64>:$grid, I64Attr:$warps,
                       OptionalAttr<I64Attr>:$max_registers, OptionalAttr<I64Attr>:$shared_bytes,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$occupancy,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$role_warps,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$tensor_columns, UnitAttr:$overlaps);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $entry `grid` `(` $grid `)` `warps` $warps attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    /// Those that hold tiles.
    int64_t getThreads() { return 32 * getWarps(); }
    int64_t getAllThreads() { return 32 * (getWarps() + getRoleWarps()); }
    RegisterBudget getRegisterBudget();
  }];
  let hasVerifier = 1;
}

def HLGPU_RoleOp : HLGPU_Op<"role", [NoTerminator, SingleBlock, NoRegionArguments,
                                     HasParent<"LaunchOp">]> {
  let summary = "Runs its body on a warp of its own, beside the rest of the launch";
  let description = [{
    It shares only queues with the other warps, and holds no tile of more than one element.

    ```mlir
    hlgpu.role {
      scf.for %k = %zero to %iterations step %one : i64 { hlgpu.push ... }
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$region attr-dict";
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
  let summary = "Waits for every thread of the CTA that is not in a role";
  let description = [{
    Afterwards each thread sees what the others wrote before it, in shared and global memory.

    ```mlir
    hlgpu.barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}

class HLGPU_TurnOp<string mnemonic> : HLGPU_Op<mnemonic> {
  let arguments = (ins OptionalAttr<I64Attr>:$group);
  let assemblyFormat = "(`only` $group^)? attr-dict";
}

def HLGPU_TakeTurnOp : HLGPU_TurnOp<"take_turn"> {
  let summary = "Waits until the other of two warpgroups has passed the turn";
  let description = [{
    With `group`, only that warpgroup does.

    ```mlir
    hlgpu.take_turn
    ```
  }];
}

def HLGPU_PassTurnOp : HLGPU_TurnOp<"pass_turn"> {
  let summary = "Gives the turn to the other of two warpgroups, without waiting";
  let description = [{
    With `group`, only that warpgroup does.

    ```mlir
    hlgpu.pass_turn only 1
    ```
  }];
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
