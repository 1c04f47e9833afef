include "dialects/hlgpu/dialect.td"

def HLGPU_AllocOp : HLGPU_Op<"alloc"> {
  let summary = "Reserves shared or tensor memory until the buffer's last use";
  let description = [{
    `swizzle` gives, for each bit of an element's row-major position, the bits it flips in the
    element's position within a slot. `offset` is where the first slot starts, in bytes. A buffer
    that TMA or a matrix instruction reaches has a `swizzle_width`: the width of its panels in bytes, or 0 if
    they are not swizzled.

    A `queue` is filled and emptied in order, with a pair of mbarriers for each slot. It may be filled
    at any time, so its life starts with the launch.

    ```mlir
    %ring = hlgpu.alloc slots 3 {offset = 0, swizzle = array<i32: 1, 2, 4>} : <tensor<8xf32>>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$slots,
                       OptionalAttr<DenseI32ArrayAttr>:$swizzle, OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<I64Attr>:$swizzle_width, UnitAttr:$queue, UnitAttr:$tensor_memory);
  let results = (outs Res<HLGPU_BufferType, "", [MemAlloc]>:$result);
  let assemblyFormat = "`slots` $slots attr-dict `:` type($result)";
  let builders = [OpBuilder<(ins "::mlir::RankedTensorType":$tile), [{
    build($_builder, $_state, BufferType::get(tile.getContext(), tile.dropEncoding()), 1, nullptr,
          nullptr, nullptr);
  }]>];
  let extraClassDeclaration = [{
    /// It needs a span.
    ::tilec::layout::SwizzleAtoms getAtoms();
    int64_t getAlignment();
    /// Rounded up so that every slot is aligned. In tensor memory, whole columns.
    int64_t getSlotBytes();
    int64_t getBytes() { return getSlots() * getSlotBytes(); }
  }];
  let hasVerifier = 1;
}

def HLGPU_WriteOp : HLGPU_Op<"write"> {
  let summary = "Stores a tile in a buffer's first slot";
  let description = [{
    With `matrix`, it may use `stmatrix`.

    ```mlir
    hlgpu.write %tile, %buffer : tensor<64xf32, #layout> -> <tensor<64xf32>>
    ```
  }];
  let arguments = (ins HL_Tile:$value, Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer,
                       UnitAttr:$matrix);
  let assemblyFormat = "$value `,` $buffer attr-dict `:` type($value) `->` type($buffer)";
  let hasVerifier = 1;
}

def HLGPU_ReadOp : HLGPU_Op<"read"> {
  let summary = "Loads a tile from a buffer, in any layout";
  let description = [{
    Without `slot` it reads the first.

    ```mlir
    %tile = hlgpu.read %ring[%slot] : <tensor<64xf32>> -> tensor<64xf32, #layout>
    ```
  }];
  let arguments = (ins Arg<HLGPU_BufferType, "", [MemRead]>:$buffer, Optional<I32>:$slot);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$buffer (`[` $slot^ `]`)? attr-dict `:` type($buffer) `->` type($result)";
  let hasVerifier = 1;
}

def HLGPU_TakeOp : HLGPU_Op<"take", [AllShapesMatch<["positions", "result"]>]> {
  let summary = "Loads each lane from a place of its own in a buffer's first slot";
  let description = [{
    `positions` are row-major, and inside the slot.

    ```mlir
    %tile = hlgpu.take %buffer[%positions] : <tensor<16xf32>>, tensor<64xi32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins Arg<HLGPU_BufferType, "", [MemRead]>:$buffer,
                       RankedTensorOf<[I32]>:$positions);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $buffer `[` $positions `]` attr-dict `:` type($buffer) `,` type($positions) `->` type($result)
  }];
}

def HLGPU_CopyAsyncOp : HLGPU_Op<"copy_async", [AttrSizedOperandSegments, HL_Access]> {
  let summary = "Starts copying a box of a tensor to a buffer";
  let description = [{
    The slot receives what `hl.load` would give, once an `hlgpu.wait` covers the copy. Each thread
    moves `width` elements at a time, which must come to 4, 8 or 16 bytes. Nothing happens if
    `enabled` is false.

    ```mlir
    hlgpu.copy_async %x[%begin] dims [0] extents [%extent] to %ring[%slot] width 4 if %exists
        : <f32, 1> -> <tensor<512xf32>>
    ```
  }];
  let arguments = (ins Arg<HL_TensorType, "", [MemRead]>:$tensor, Variadic<I64>:$offsets,
                       DenseI64ArrayAttr:$dims, Variadic<I64>:$extents,
                       Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer, Optional<I32>:$slot,
                       I64Attr:$width, Optional<I1>:$enabled);
  let assemblyFormat = [{
    $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]`
    `to` $buffer (`[` $slot^ `]`)? `width` $width (`if` $enabled^)?
    attr-dict `:` type($tensor) `->` type($buffer)
  }];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getBuffer().getType().getTile(); }
  }];
  let hasVerifier = 1;
}

def HLGPU_CommitOp : HLGPU_Op<"commit"> {
  let summary = "Closes the group of copies started since the last commit";
  let description = [{
    ```mlir
    hlgpu.commit
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def HLGPU_WaitOp : HLGPU_Op<"wait"> {
  let summary = "Waits until at most `pending` groups of copies are unfinished";
  let description = [{
    It waits for the thread's own copies only, so it counts as a write to `buffers`, which other
    threads may read after a barrier.

    ```mlir
    hlgpu.wait %ring pending 2 : !hlgpu.buffer<tensor<512xf32>>
    ```
  }];
  let arguments = (ins Arg<Variadic<HLGPU_BufferType>, "", [MemWrite]>:$buffers,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "$buffers `pending` $pending attr-dict `:` type($buffers)";
}
