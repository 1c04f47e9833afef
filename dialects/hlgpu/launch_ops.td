include "dialects/hlgpu/dialect.td"

def HLGPU_LaunchOp : HLGPU_Op<"launch", [NoTerminator, SingleBlock,
                                         HasParent<"::tilec::hl::KernelOp">]> {
  let summary = "Runs its roles side by side in each CTA of a grid";
  let description = [{
    The body takes the CTA's three coordinates, and holds only queues and `hlgpu.role`s. The roles
    take the CTA's `warps` in order, and any that are left over idle. `grid` is arithmetic on sizes
    and on `hlgpu.sm_count`. `occupancy` is how many CTAs are meant to share a multiprocessor. A launch
    that `overlaps` may be started while the kernel before it is finishing, and itself waits for that
    before it touches a tensor. Each `cluster` neighbours along the first axis run at the same time, and
    can reach one another's shared memory.

    With `tickets`, the name of a zeroed i32 scratch, the first coordinate is not the CTA's own but the
    number of CTAs that started before it. So every lower coordinate is running or has finished. That
    number passes through the last 8 bytes of shared memory.

    Allocation sets `shared_bytes`. A launch that uses tensor memory also gets `tensor_columns`, and
    `tensor_control`: the offset in shared memory of the word that receives the columns' address,
    which the mbarriers for `hlgpu.mma_wait` follow.

    ```mlir
    hlgpu.launch "add_0" grid(%tiles, %one, %one) warps 4 {
    ^bb0(%x: i64, %y: i64, %z: i64):
      hlgpu.role "compute" warps 4 { ... }
    }
    ```
  }];
  let arguments = (ins StrAttr:$entry, Variadic<I64>:$grid, I64Attr:$warps,
                       OptionalAttr<I64Attr>:$max_registers, OptionalAttr<I64Attr>:$shared_bytes,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$occupancy,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$tensor_columns,
                       OptionalAttr<I64Attr>:$tensor_control, UnitAttr:$overlaps,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$cluster,
                       OptionalAttr<StrAttr>:$tickets);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $entry `grid` `(` $grid `)` `warps` $warps attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    int64_t getThreads() { return 32 * getWarps(); }
    /// The registers that every thread starts with.
    int64_t getEntryRegisters();
    /// The role that has the CTA's first warps, and all the code until others are split off.
    RoleOp getMainRole();
    /// Whether its MMAs are those of CTA pairs.
    bool isPaired();
    /// The scratch that `tickets` names, or null.
    ::tilec::hl::TensorOp getTicketCounter();
    /// Null if it has no role of that name.
    RoleOp getRole(::llvm::StringRef name);
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def HLGPU_RoleOp : HLGPU_Op<"role", [NoTerminator, SingleBlock, NoRegionArguments,
                                     HasParent<"LaunchOp">]> {
  let summary = "Runs its body on warps of its own";
  let description = [{
    A role's tiles are spread over its own warps, and it shares nothing with other roles but queues.
    With `registers`, its warpgroups change to that many for each thread as they start (`setmaxnreg`).
    `barrier` is the named barrier of its `hlgpu.barrier`s, which it needs unless it has all the warps.

    ```mlir
    hlgpu.role "load" warps 1 registers 40 barrier 2 {
      scf.for %k = %zero to %count step %one : i64 { hlgpu.push ... }
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, I64Attr:$warps, OptionalAttr<I64Attr>:$registers,
                       OptionalAttr<I64Attr>:$barrier);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $name `warps` $warps (`registers` $registers^)? (`barrier` $barrier^)? $region attr-dict
  }];
  let extraClassDeclaration = [{
    int64_t getThreads() { return 32 * getWarps(); }
    int64_t getFirstWarp();
    /// What each of its threads has, whether or not that changes as it starts.
    int64_t getRegisterBudget();
  }];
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

def HLGPU_ClusterRankOp : HLGPU_Op<"cluster_rank", [Pure]> {
  let summary = "The CTA's number within its cluster";
  let description = [{
    Nothing else may tell the CTAs of a cluster apart, so a value that does not depend on this op is
    the same in all of them.

    ```mlir
    %rank = hlgpu.cluster_rank
    ```
  }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def HLGPU_ClusterReduceOp : HLGPU_Op<"cluster_reduce", [NoMemoryEffect, SameOperandsAndResultType]> {
  let summary = "Combines the tiles of a cluster's CTAs, element by element";
  let description = [{
    Every CTA gets the same bits, since each combines them in the order of the ranks. It may not be in
    a loop or a condition.

    ```mlir
    %total = hlgpu.cluster_reduce sum %partial : tensor<64x64xf32>
    ```
  }];
  let arguments = (ins HL_Combiner:$combiner, HL_Tile:$source);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$combiner $source attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def HLGPU_ClusterBarrierOp : HLGPU_Op<"cluster_barrier"> {
  let summary = "Waits for every warp of the cluster that has not exited";
  let description = [{
    Afterwards each CTA sees what the others wrote to `buffers`. One that is `relaxed` orders no
    memory, and only keeps the buffers alive until the others have read them.

    ```mlir
    hlgpu.cluster_barrier %partials : !hlgpu.buffer<tensor<64x64xf32>>
    ```
  }];
  let arguments = (ins Arg<Variadic<HLGPU_BufferType>, "", [MemWrite]>:$buffers, UnitAttr:$relaxed);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
}

def HLGPU_BarrierOp : HLGPU_Op<"barrier"> {
  let summary = "Waits for every thread of its role";
  let description = [{
    Afterwards each thread sees what the others wrote before it, in shared and global memory.

    ```mlir
    hlgpu.barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def HLGPU_ProxyFenceOp : HLGPU_Op<"proxy_fence"> {
  let summary = "Orders a thread's accesses to shared memory before later ones by TMA or an MMA";
  let description = [{
    Those units reach shared memory through the async proxy, which a barrier alone does not order with
    ordinary loads and stores.

    ```mlir
    hlgpu.proxy_fence
    ```
  }];
  let assemblyFormat = "attr-dict";
}

class HLGPU_PingPongOp<string mnemonic> : HLGPU_Op<mnemonic> {
  let arguments = (ins I64Attr:$barrier, OptionalAttr<I64Attr>:$half);
  let assemblyFormat = "`barrier` $barrier (`only` $half^)? attr-dict";
}

def HLGPU_PingPongWaitOp : HLGPU_PingPongOp<"ping_pong_wait"> {
  let summary = "Has each half of a role's warps wait until the other half has arrived";
  let description = [{
    The first half waits at the named barrier `barrier`, and the second at the next one. With `only`,
    just that half does.

    ```mlir
    hlgpu.ping_pong_wait barrier 2
    ```
  }];
}

def HLGPU_PingPongArriveOp : HLGPU_PingPongOp<"ping_pong_arrive"> {
  let summary = "Has each half of a role's warps let the other half go on, without waiting itself";
  let description = [{
    ```mlir
    hlgpu.ping_pong_arrive barrier 2 only 1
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
