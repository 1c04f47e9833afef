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

def HL_LoadOp : HL_Op<"load", [AttrSizedOperandSegments, HL_Access]> {
  let summary = "Reads a box of a tensor";
  let description = [{
    Lanes outside the tensor, and lanes past the extents, are zero. `number` is the load's place in
    source order, by which a config names it. `eviction` is a hint to the L2 cache.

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
    Lanes outside the tensor, and lanes past the extents, are not written.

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
  let hasVerifier = 1;
}
