include "dialects/hlgpu/dialect.td"

def HLGPU_PushOp : HLGPU_Op<"push", [AttrSizedOperandSegments, HL_Access, HLGPU_QueueStep]> {
  let summary = "Has TMA copy a box of a tensor to the back of a queue";
  let description = [{
    It reserves a slot, starts the copy and publishes the slot after it. Elements past the tensor's
    edge are zero. So are those past `extents`, of which one may be less than whole, if it is not the
    last and its axis does not start at a negative index. Nothing happens if `enabled` is false.

    ```mlir
    hlgpu.push %x[%row, %column] dims [0, 1] extents [%rows, %c64] to %queue if %exists
        : <bf16, 2> -> <tensor<128x64xbf16>>
    ```
  }];
  let arguments = (ins Arg<HL_TensorType, "", [MemRead]>:$tensor, Variadic<I64>:$offsets,
                       DenseI64ArrayAttr:$dims, Variadic<I64>:$extents,
                       Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer, Optional<I1>:$enabled,
                       OptionalAttr<HL_Eviction>:$eviction);
  let assemblyFormat = [{
    $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]` `to` $buffer (`if` $enabled^)?
    (`evict` $eviction^)? attr-dict `:` type($tensor) `->` type($buffer)
  }];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getBuffer().getType().getTile(); }
  }];
  let hasVerifier = 1;
}

class HLGPU_QueueOp<string mnemonic, list<Trait> traits = []>
    : HLGPU_Op<mnemonic, traits # [HLGPU_QueueStep]> {
  dag queue = (ins Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer);
  let arguments = queue;
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

// An op that blocks must stay after the publishes before it, on which the other role may depend.
defvar blocks = [MemoryEffects<[MemRead<HLGPU_Signals>]>];

def HLGPU_ReserveOp : HLGPU_QueueOp<"reserve", blocks> {
  let summary = "Waits for a free slot at the back of a queue, and gives it to the producer to fill";
  let description = [{
    ```mlir
    %slot = hlgpu.reserve %queue : <tensor<128x256xf32>>
    ```
  }];
  let results = (outs I32:$slot);
}

def HLGPU_PublishOp : HLGPU_QueueOp<"publish", [MemoryEffects<[MemWrite<HLGPU_Signals>]>]> {
  let summary = "Hands the reserved slot to the consumers";
  let description = [{
    It does not wait. The slot counts as full once every warp of the producer has come here, and what
    `after` names has finished: the writes of its `threads`, its `copies` or its `mmas`.

    ```mlir
    hlgpu.publish %queue after mmas : <tensor<128x256xf32>>
    ```
  }];
  let arguments = !con(queue, (ins HLGPU_Completion:$after));
  let assemblyFormat = "$buffer `after` $after attr-dict `:` type($buffer)";
}

def HLGPU_PopOp : HLGPU_QueueOp<"pop", blocks> {
  let summary = "Waits for the tile at the front of a queue, and gives its slot";
  let description = [{
    Every consumer pops every tile.

    ```mlir
    %slot = hlgpu.pop %queue : <tensor<128x64xbf16>>
    ```
  }];
  let results = (outs I32:$slot);
}

def HLGPU_ReleaseOp : HLGPU_QueueOp<"release"> {
  let summary = "Frees the slot that its role popped longest ago";
  let description = [{
    The slot is free once every warp of every consumer has released it, and what `after` names has
    finished: the reads of its `threads`, or its `mmas`. Nothing happens if `enabled` is false.

    ```mlir
    hlgpu.release %queue after threads if %later : <tensor<128x64xbf16>>
    ```
  }];
  let arguments = !con(queue, (ins HLGPU_Completion:$after, Optional<I1>:$enabled));
  let assemblyFormat = "$buffer `after` $after (`if` $enabled^)? attr-dict `:` type($buffer)";
}

def HLGPU_StoreAsyncOp : HLGPU_Op<"store_async", [AttrSizedOperandSegments, HL_Access,
                                                  MemoryEffects<[MemWrite<HLGPU_InFlight>]>]> {
  let summary = "Has TMA copy a buffer to a box of a tensor";
  let description = [{
    The buffer is in use until an `hlgpu.drain`. `extents` are as for `hlgpu.push`, and no axis of the
    tile may start at a negative index. With `adds`, each element is added to the tensor's, atomically.
    If the buffer holds a subtile, `skipped` has the bits of a
    column's number that it lacks.

    ```mlir
    hlgpu.store_async %buffer, %y[%row, %column] dims [0, 1] extents [%rows, %c64]
        : <tensor<128x64xbf16>> -> <bf16, 2>
    ```
  }];
  let arguments = (ins Arg<HLGPU_BufferType, "", [MemRead]>:$buffer,
                       Arg<HL_TensorType, "", [MemWrite]>:$tensor, Variadic<I64>:$offsets,
                       DenseI64ArrayAttr:$dims, Variadic<I64>:$extents, UnitAttr:$adds,
                       DefaultValuedAttr<I64Attr, "0">:$skipped);
  let assemblyFormat = [{
    $buffer `,` $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]`
    attr-dict `:` type($buffer) `->` type($tensor)
  }];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getBuffer().getType().getTile(); }
  }];
}

def HLGPU_DrainOp : HLGPU_Op<"drain", [HLGPU_AsyncWait, MemoryEffects<[MemWrite<HLGPU_InFlight>]>]> {
  let summary = "Waits until every `hlgpu.store_async` so far has read its buffer";
  let description = [{
    With `ordered`, it waits until they have written their tensors too, so that a later one cannot
    overtake them. Only the thread that started them waits, so the others need a barrier before they
    write to `buffers`.

    ```mlir
    hlgpu.drain %buffer {ordered} : !hlgpu.buffer<tensor<128x64xbf16>>
    ```
  }];
  let arguments = (ins Arg<Variadic<HLGPU_BufferType>, "", [MemRead]>:$buffers, UnitAttr:$ordered);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
}
