include "dialects/hlgpu/dialect.td"

def HLGPU_AllocOp : HLGPU_Op<"alloc"> {
  let summary = "Reserves shared or tensor memory until the buffer's last use";
  let description = [{
    `swizzle` gives, for each bit of an element's row-major position, the bits it flips in the
    element's position within a slot. `offset` is where the first slot starts, in bytes. A buffer that
    TMA or an MMA reaches has a `swizzle_width`: the bytes in a row of its swizzle atoms, or 0 if it
    is not swizzled.

    A buffer that names a `producer` role and `consumers` is a *queue*, which is filled and emptied in
    order. From the offset `mbarriers` it has one for each slot that says that the slot is full, and
    then one for each that says that it is free. It may be filled at any time, so its life starts with
    the launch.

    The CTAs of a cluster may share a queue, and then take the same steps in it. In a `multicast` one,
    each CTA's push copies a part of the tile to all of them, and a slot is free once all have released
    it. At one end of a `paired` one is the role that issues a CTA pair's MMAs, which runs only in the
    first CTA and fills or empties the slots of both.

    ```mlir
    %ring = hlgpu.alloc slots 3 {offset = 0, swizzle = array<i32: 1, 2, 4>} : <tensor<8xf32>>
    %queue = hlgpu.alloc slots 4 from "load" to ["mma"] : <tensor<128x64xbf16>>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$slots,
                       OptionalAttr<StrAttr>:$producer, OptionalAttr<StrArrayAttr>:$consumers,
                       OptionalAttr<DenseI32ArrayAttr>:$swizzle,
                       OptionalAttr<I64Attr>:$swizzle_width, OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<I64Attr>:$mbarriers, UnitAttr:$tensor_memory,
                       OptionalAttr<HLGPU_Sharing>:$sharing);
  let results = (outs Res<HLGPU_BufferType, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    `slots` $slots (`from` $producer^ `to` $consumers)? (`shared` $sharing^)?
    attr-dict `:` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::RankedTensorType":$tile), [{
    $_state.addTypes(BufferType::get(tile.getContext(), tile.dropEncoding()));
    $_state.getOrAddProperties<Properties>().slots = $_builder.getI64IntegerAttr(1);
  }]>];
  let extraClassDeclaration = [{
    /// Only a buffer with a swizzle width has atoms.
    ::tilec::layout::SwizzleAtoms getAtoms();
    int64_t getAlignment();
    /// Rounded up so that every slot is aligned. In tensor memory, whole columns.
    int64_t getSlotBytes();
    int64_t getBytes() { return getSlots() * getSlotBytes(); }

    bool isQueue() { return getProducer().has_value(); }
    RoleOp getProducerRole();
    bool isConsumedBy(RoleOp role);
    /// How many CTAs share it.
    int64_t getCtas();
    /// The arrivals that complete a phase of a slot's two mbarriers.
    int64_t getFullArrivals();
    int64_t getFreeArrivals();
  }];
  let hasVerifier = 1;
}

def HLGPU_WriteOp : HLGPU_Op<"write"> {
  let summary = "Stores a tile in a buffer";
  let description = [{
    Without `slot` it writes the first. With `matrix`, it may use `stmatrix`.

    ```mlir
    hlgpu.write %tile, %buffer : tensor<64xf32, #layout> -> <tensor<64xf32>>
    ```
  }];
  let arguments = (ins HL_Tile:$value, Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer,
                       Optional<I32>:$slot, UnitAttr:$matrix);
  let builders = [OpBuilder<(ins "::mlir::Value":$value, "::mlir::Value":$buffer), [{
    build($_builder, $_state, value, buffer, /*slot=*/nullptr);
  }]>];
  let assemblyFormat = [{
    $value `,` $buffer (`[` $slot^ `]`)? attr-dict `:` type($value) `->` type($buffer)
  }];
  let hasVerifier = 1;
}

def HLGPU_ReadOp : HLGPU_Op<"read"> {
  let summary = "Loads a tile from a buffer";
  let description = [{
    Without `slot` it reads the first. Shared memory can be read in any layout, and tensor memory only
    in that of an accumulator. With `rank`, it reads the shared memory of that CTA of the cluster.

    ```mlir
    %tile = hlgpu.read %ring[%slot] : <tensor<64xf32>> -> tensor<64xf32, #layout>
    ```
  }];
  let arguments = (ins Arg<HLGPU_BufferType, "", [MemRead]>:$buffer, Optional<I32>:$slot,
                       OptionalAttr<I64Attr>:$rank);
  let results = (outs HL_Tile:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$buffer,
                                 "::mlir::Value":$slot), [{
    build($_builder, $_state, type, buffer, slot, /*rank=*/nullptr);
  }]>];
  let assemblyFormat = [{
    $buffer (`[` $slot^ `]`)? (`of` $rank^)? attr-dict `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def HLGPU_TakeOp : HLGPU_Op<"take", [AllShapesMatch<["positions", "result"]>]> {
  let summary = "Loads each element from a place of its own in a buffer's first slot";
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

def HLGPU_CountOp : HLGPU_Op<"count"> {
  let summary = "Adds 1 to a buffer's first slot at each of some places, atomically";
  let description = [{
    The slot holds i32s. `positions` are row-major, and any that is outside the slot is skipped.

    ```mlir
    hlgpu.count %buffer[%positions] : <tensor<256xi32>>, tensor<16x8xi32>
    ```
  }];
  let arguments = (ins Arg<HLGPU_BufferType, "", [MemRead, MemWrite]>:$buffer,
                       RankedTensorOf<[I32]>:$positions);
  let assemblyFormat = "$buffer `[` $positions `]` attr-dict `:` type($buffer) `,` type($positions)";
}

def HLGPU_CopyAsyncOp : HLGPU_Op<"copy_async", [AttrSizedOperandSegments, HL_Access, HL_Indexed,
                                                HLGPU_AsyncStart]> {
  let summary = "Starts copying part of a tensor to a buffer, by `cp.async`";
  let description = [{
    The slot receives what `hl.load` would give, or with indices or a mask `hl.gather`, once an
    `hlgpu.wait` or an `hlgpu.publish` covers the copy. Each thread moves `width` elements at a time,
    which must come to 4, 8 or 16 bytes. Nothing happens if `enabled` is false.

    ```mlir
    hlgpu.copy_async %x[%begin] dims [0] extents [%extent] to %ring[%slot] width 4 if %exists
        : <f32, 1> -> <tensor<512xf32>>
    ```
  }];
  let arguments = (ins Arg<HL_TensorType, "", [MemRead]>:$tensor, Variadic<I64>:$offsets,
                       DenseI64ArrayAttr:$dims, Variadic<I64>:$extents,
                       Variadic<RankedTensorOf<[I64]>>:$indices,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$indexed,
                       Optional<RankedTensorOf<[I1]>>:$mask,
                       Arg<HLGPU_BufferType, "", [MemWrite]>:$buffer, Optional<I32>:$slot,
                       I64Attr:$width, Optional<I1>:$enabled);
  let assemblyFormat = [{
    $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]`
    (`indexed` $indexed `by` `(` $indices^ `:` type($indices) `)`)?
    (`where` `(` $mask^ `:` type($mask) `)`)?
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

def HLGPU_WaitOp : HLGPU_Op<"wait", [HLGPU_AsyncWait, MemoryEffects<[MemWrite<HLGPU_InFlight>]>]> {
  let summary = "Waits until at most `pending` groups of copies are unfinished";
  let description = [{
    The thread's own copies land in `buffers` here, and other threads may read them after a barrier.

    ```mlir
    hlgpu.wait %ring pending 2 : !hlgpu.buffer<tensor<512xf32>>
    ```
  }];
  let arguments = (ins Arg<Variadic<HLGPU_BufferType>, "", [MemWrite]>:$buffers,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "$buffers `pending` $pending attr-dict (`:` type($buffers)^)?";
}
