include "dialects/hl/dialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

class HL_ElementOf<string scalar, string tile> : TypesMatchWith<
    "the scalar has the tile's element type", tile, scalar,
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">;

class HL_ShapeOp<string mnemonic> : HL_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins HL_Tile:$source);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def HL_SplatOp : HL_Op<"splat", [Pure, HL_ElementOf<"value", "result">]> {
  let summary = "A tile with one scalar in every lane";
  let description = [{
    Tile constants are splats too: upstream's dense constants cannot have a `?` size.

    ```mlir
    %zeros = hl.splat %zero : tensor<?x64xf32, #hl.blocks<0>>
    ```
  }];
  let arguments = (ins HL_Element:$value);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def HL_ItemOp : HL_Op<"item", [Pure, HL_ElementOf<"result", "source">]> {
  let summary = "The element of a tile of rank 0";
  let description = [{
    ```mlir
    %scalar = hl.item %tile : tensor<f32>
    ```
  }];
  let arguments = (ins 0DTensorOf<[HL_Element]>:$source);
  let results = (outs HL_Element:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def HL_IndexOp : HL_Op<"index", [Pure]> {
  let summary = "Consecutive integers";
  let description = [{
    Lane `i` holds `begin + i`, for `i` below `extent`.

    ```mlir
    %positions = hl.index %begin, %extent : tensor<64xi64>
    ```
  }];
  let arguments = (ins I64:$begin, I64:$extent);
  let results = (outs 1DTensorOf<[I64]>:$result);
  let assemblyFormat = "$begin `,` $extent attr-dict `:` type($result)";
}

def HL_ReshapeOp : HL_ShapeOp<"reshape"> {
  let summary = "Adds or removes axes of size 1";
  let description = [{
    ```mlir
    %column = hl.reshape %vector : tensor<64xf32> -> tensor<64x1xf32>
    ```
  }];
}

def HL_BroadcastOp : HL_ShapeOp<"broadcast"> {
  let summary = "Repeats a tile along its axes of size 1";
  let description = [{
    ```mlir
    %wide = hl.broadcast %column : tensor<64x1xf32> -> tensor<64x32xf32>
    ```
  }];
  let hasFolder = 1;
}

def HL_TransposeOp : HL_ShapeOp<"transpose"> {
  let summary = "Permutes a tile's axes";
  let description = [{
    Axis `i` of the result is axis `order[i]` of the source.

    ```mlir
    %flipped = hl.transpose %tile [1, 0] : tensor<64x32xf32> -> tensor<32x64xf32>
    ```
  }];
  let arguments = (ins HL_Tile:$source, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$source $order attr-dict `:` type($source) `->` type($result)";
}

def HL_MaskOp : HL_Op<"mask", [Pure, AllTypesMatch<["value", "other", "result"]>]> {
  let summary = "Takes the lanes past some extents from another tile";
  let description = [{
    A lane within `extents` on every axis comes from `value`, and any other from `other`.

    ```mlir
    %clean = hl.mask %tile, %zeros extents [%rows, %columns] : tensor<64x32xf32>
    ```
  }];
  let arguments = (ins HL_Tile:$value, HL_Tile:$other, Variadic<I64>:$extents);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$value `,` $other `extents` `[` $extents `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def HL_ReduceOp : HL_Op<"reduce", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Combines the lanes along one axis";
  let description = [{
    Only the first `extent` lanes count, and none gives the combiner's identity. `max` and `min`
    propagate NaN. The order of a sum is unspecified, but the same on every run.

    ```mlir
    %sums = hl.reduce sum %tile axis 1 extent %columns : tensor<64x32xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins HL_Combiner:$combiner, RankedTensorOf<[F32, F16, BF16, I32, I64]>:$source,
                       I64Attr:$axis, I64:$extent);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $combiner $source `axis` $axis `extent` $extent attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def HL_DotOp : HL_Op<"dot", [Pure, AllElementTypesMatch<["lhs", "rhs"]>,
                             AllTypesMatch<["acc", "result"]>]> {
  let summary = "Adds a matrix product to an accumulator";
  let description = [{
    Only the first `extent` columns of `lhs` and rows of `rhs` count. `precision` applies to f32
    operands; without it the config's `dot_precision` does.

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %k precision bf16x3
        : tensor<64x32xf32>, tensor<32x16xf32> -> tensor<64x16xf32>
    ```
  }];
  let arguments = (ins 2DTensorOf<[F32, F16, BF16]>:$lhs, 2DTensorOf<[F32, F16, BF16]>:$rhs,
                       2DTensorOf<[F32]>:$acc, I64:$extent, OptionalAttr<HL_Precision>:$precision);
  let results = (outs 2DTensorOf<[F32]>:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc `extent` $extent (`precision` $precision^)?
    attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
}
