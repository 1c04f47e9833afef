include "dialects/hl/dialect.td"

def HL_ViewOp : HL_Op<"view", [HL_TensorSource, Pure]> {
  let summary = "The same elements under another shape";
  let description = [{
    `sizes` are arithmetic on `hl.size`s, and each launch checks that their product is the number
    of elements in `source`. `aligned_rows` is as on `hl.tensor`.

    ```mlir
    %flat = hl.view %x [%count] : <f32, 2> -> <f32, 1>
    ```
  }];
  let arguments = (ins HL_TensorType:$source, Variadic<I64>:$sizes, UnitAttr:$aligned_rows);
  let results = (outs HL_TensorType:$result);
  let assemblyFormat = "$source ` ` `[` $sizes `]` attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def HL_NarrowOp : HL_Op<"narrow", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "A part of a tensor, with run-time bounds of its own";
  let description = [{
    Index `i` along `axis` is index `begin + i` of the source if `0 <= i < length`, and is outside
    the tensor otherwise. The source's bounds still hold.

    ```mlir
    %sequence = hl.narrow %x axis 0 [%first, %count] : <f32, 2>
    ```
  }];
  let arguments = (ins HL_TensorType:$source, I64Attr:$axis, I64:$begin, I64:$length);
  let results = (outs HL_TensorType:$result);
  let assemblyFormat = [{
    $source `axis` $axis ` ` `[` $begin `,` $length `]` attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def HL_LoadOp : HL_Op<"load", [AttrSizedOperandSegments, HL_Access]> {
  let summary = "Reads a box of a tensor";
  let description = [{
    Elements outside the tensor, and elements past the extents, are zero. `number` is the load's
    place in source order, by which a config names it. `eviction` is a hint to the L2 cache.

    ```mlir
    // x[row, column : column + extent]
    %tile = hl.load %x[%row, %column] dims [1] extents [%extent] : <f32, 2> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins Arg<HL_TensorType, "", [MemRead]>:$tensor, Variadic<I64>:$offsets,
                       DenseI64ArrayAttr:$dims, Variadic<I64>:$extents,
                       OptionalAttr<I64Attr>:$number, OptionalAttr<HL_Eviction>:$eviction);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]` (`evict` $eviction^)?
    attr-dict `:` type($tensor) `->` type($result)
  }];
  let extraClassDeclaration = "::mlir::RankedTensorType getTileType() { return getType(); }";
}

def HL_StoreOp : HL_Op<"store", [AttrSizedOperandSegments, HL_Access]> {
  let summary = "Writes a box of a tensor";
  let description = [{
    Elements outside the tensor, and elements past the extents, are not written.

    ```mlir
    hl.store %tile, %y[%row, %column] dims [1] extents [%extent] : tensor<64xf32> -> <f32, 2>
    ```
  }];
  let arguments = (ins HL_Tile:$value, Arg<HL_TensorType, "", [MemWrite]>:$tensor,
                       Variadic<I64>:$offsets, DenseI64ArrayAttr:$dims, Variadic<I64>:$extents);
  let assemblyFormat = [{
    $value `,` $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]`
    attr-dict `:` type($value) `->` type($tensor)
  }];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getValue().getType(); }
  }];
}

defvar indexedArguments = (ins Variadic<I64>:$offsets, DenseI64ArrayAttr:$dims,
                               Variadic<I64>:$extents, Variadic<RankedTensorOf<[I64]>>:$indices,
                               DenseI64ArrayAttr:$indexed, Optional<RankedTensorOf<[I1]>>:$mask);
defvar indexedFormat = [{
  $tensor `[` $offsets `]` `dims` $dims `extents` `[` $extents `]`
  `indexed` $indexed (`by` `(` $indices^ `:` type($indices) `)`)?
  (`if` `(` $mask^ `:` type($mask) `)`)? attr-dict
}];

class HL_IndexedOp<string mnemonic, list<Trait> traits = []>
    : HL_Op<mnemonic, !listconcat(traits, [AttrSizedOperandSegments, HL_Access, HL_Indexed])>;

def HL_GatherOp : HL_IndexedOp<"gather"> {
  let summary = "Reads a tensor at indices that differ for each element";
  let description = [{
    Elements outside the tensor, past the extents or masked off are zero.

    ```mlir
    // table[ids, 0 : 64]
    %rows = hl.gather %table[%c0, %c0] dims [-1, 1] extents [%count, %c64]
        indexed [0] by (%ids : tensor<8x64xi64>) : <f32, 2> -> tensor<8x64xf32>
    ```
  }];
  let arguments = !con((ins Arg<HL_TensorType, "", [MemRead]>:$tensor), indexedArguments);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = !strconcat(indexedFormat, "`:` type($tensor) `->` type($result)");
  let extraClassDeclaration = "::mlir::RankedTensorType getTileType() { return getType(); }";
}

def HL_ScatterOp : HL_IndexedOp<"scatter"> {
  let summary = "Writes a tensor at indices that differ for each element";
  let description = [{
    Elements outside the tensor, past the extents or masked off are not written. Two elements that
    write different values to one place are a race.

    ```mlir
    hl.scatter %tile, %y[%begin] dims [0] extents [%extent] indexed []
        if (%kept : tensor<64xi1>) : tensor<64xf32> -> <f32, 1>
    ```
  }];
  let arguments = !con((ins HL_Tile:$value, Arg<HL_TensorType, "", [MemWrite]>:$tensor),
                       indexedArguments);
  let assemblyFormat = !strconcat("$value `,`", indexedFormat,
                                  "`:` type($value) `->` type($tensor)");
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getValue().getType(); }
  }];
}

def HL_AtomicOp : HL_IndexedOp<"atomic", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Updates elements of a tensor, each in one indivisible step";
  let description = [{
    Gives what each element held before, and zero for one that is outside the tensor, past the
    extents or masked off. `cas` stores `value` where the element has the bits of `expected`.
    `wait` changes nothing, and does not end until the element is at least `value`. `packed` says that
    the target adds bf16 and vectors of floats itself.

    If it `releases`, all of the instance's earlier accesses come before it, and if it `acquires`, all
    the later ones come after it. Otherwise it orders no other access.

    ```mlir
    %old = hl.atomic add %ones, %counts[%c0] dims [-1] extents [%extent]
        indexed [0] by (%bins : tensor<64xi64>) : tensor<64xi32> -> <i32, 1>
    ```
  }];
  let arguments = !con((ins HL_Update:$update,
                            RankedTensorOf<[F32, F16, BF16, F64, I32, I64, UI32, UI64]>:$value,
                            Optional<HL_Tile>:$expected,
                            Arg<HL_TensorType, "", [MemRead, MemWrite]>:$tensor),
                       indexedArguments,
                       (ins UnitAttr:$packed, UnitAttr:$acquires, UnitAttr:$releases));
  let results = (outs HL_Tile:$result);
  let assemblyFormat = !strconcat(
      "$update $value (`for` `(` $expected^ `:` type($expected) `)`)? `,`", indexedFormat,
      "`:` type($value) `->` type($tensor)");
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTileType() { return getType(); }
    bool isOrdered() { return getAcquires() || getReleases(); }
  }];
  let hasVerifier = 1;
}
