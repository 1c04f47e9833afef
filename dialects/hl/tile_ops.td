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
  let summary = "A tile with one scalar in every element";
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
    Element `i` holds `begin + i`, for `i` below `extent`.

    ```mlir
    %positions = hl.index %begin, %extent : tensor<64xi64>
    ```
  }];
  let arguments = (ins I64:$begin, I64:$extent);
  let results = (outs 1DTensorOf<[I64]>:$result);
  let assemblyFormat = "$begin `,` $extent attr-dict `:` type($result)";
}

def HL_ReshapeOp : HL_ShapeOp<"reshape"> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    It may add and remove axes of size 1, and regroup one run of fixed axes if all but the first of
    them, before and after, are powers of two. So it moves no element even once tiles are padded.

    ```mlir
    %column = hl.reshape %vector : tensor<64xf32> -> tensor<64x1xf32>
    ```
  }];
  let extraClassDeclaration = [{
    static bool canReshape(::mlir::Type from, ::mlir::Type to);
    /// Whether it does more than add and remove axes of size 1.
    bool regroups();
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

def HL_SliceOp : HL_Op<"slice", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Consecutive elements along one axis";
  let description = [{
    Element `i` of the result is element `begin + i` of the source if that is from 0 up to `extent`,
    and zero otherwise. The result may be the longer of the two.

    ```mlir
    %half = hl.slice %tile axis 1 from %c32 extent %c64 : tensor<8x64xf32> -> tensor<8x32xf32>
    ```
  }];
  let arguments = (ins HL_Tile:$source, I64Attr:$axis, I64:$begin, I64:$extent);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $source `axis` $axis `from` $begin `extent` $extent attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def HL_TakeOp : HL_Op<"take", [Pure, SameVariadicOperandSize,
                               AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Elements of a tile at indices that differ for each element";
  let description = [{
    There is an index, with the result's shape, for each axis of the source. One that is negative
    or past its extent gives zero.

    ```mlir
    %values = hl.take %table[%codes : tensor<64xi64>] extents [%c16]
        : tensor<16xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins HL_Tile:$source, Variadic<RankedTensorOf<[I64]>>:$indices,
                       Variadic<I64>:$extents);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $source `[` $indices `:` type($indices) `]` `extents` `[` $extents `]` attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def HL_MaskOp : HL_Op<"mask", [Pure, AllTypesMatch<["value", "other", "result"]>]> {
  let summary = "Takes the elements past some extents from another tile";
  let description = [{
    An element within `extents` on every axis comes from `value`, and any other from `other`.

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
  let summary = "Combines the elements along one axis";
  let description = [{
    Only the first `extent` elements count, and none gives the combiner's identity. `max` and `min`
    propagate NaN. The order of a sum is unspecified, but the same on every run.

    ```mlir
    %sums = hl.reduce sum %tile axis 1 extent %columns : tensor<64x32xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins HL_Combiner:$combiner,
                       RankedTensorOf<[F32, F16, BF16, F64, I32, I64]>:$source, I64Attr:$axis, I64:$extent);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $combiner $source `axis` $axis `extent` $extent attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

class HL_CombiningOp<string mnemonic> : HL_Op<mnemonic, [Pure, SingleBlock]> {
  let results = (outs Variadic<HL_Tile>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let hasRegionVerifier = 1;
}

def HL_ScanOp : HL_CombiningOp<"scan"> {
  let summary = "Running combinations of the elements along one axis";
  let description = [{
    Element `i` of the results combines elements 0 to `i` of the sources, or with `reverse` elements
    `extent - 1` down to `i`. The combiner takes a scalar for each source from the elements met
    first, and then one for each from those met later. It must be associative, and pointwise.

    ```mlir
    %sums = hl.scan %tile axis 0 extent %count : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      hl.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Variadic<HL_Tile>:$sources, I64Attr:$axis, I64:$extent, UnitAttr:$reverse);
  let assemblyFormat = [{
    $sources `axis` $axis `extent` $extent (`reverse` $reverse^)? `:` type($sources)
    `->` type($results) attr-dict-with-keyword $combiner
  }];
}

def HL_FoldOp : HL_CombiningOp<"fold"> {
  let summary = "Reduces one axis with a combiner of the kernel's own";
  let description = [{
    Gives element `extent - 1` of what `hl.scan` would. `extent` must be at least 1.

    ```mlir
    %product = hl.fold %tile axis 0 extent %count : tensor<64xf32> -> tensor<f32> {
    ^bb0(%a: f32, %b: f32):
      %both = arith.mulf %a, %b : f32
      hl.yield %both : f32
    }
    ```
  }];
  let arguments = (ins Variadic<HL_Tile>:$sources, I64Attr:$axis, I64:$extent);
  let assemblyFormat = [{
    $sources `axis` $axis `extent` $extent `:` type($sources) `->` type($results)
    attr-dict-with-keyword $combiner
  }];
}

def HL_SortOp : HL_Op<"sort", [Pure, AllElementTypesMatch<["source", "values"]>]> {
  let summary = "Puts the elements along one axis in order, and says where each came from";
  let description = [{
    The first `extent` elements are put in ascending order, or with `reverse` in descending order.
    NaN is above every number, and -0 equals 0. Equal elements keep the order of their positions,
    which `indices` gives. Along the axis, the results may have any size, and hold as many of the
    first elements as fit. Their other elements are not valid.

    An element's position is its place along the axis, unless `positions` gives another, as for the
    candidates that were picked from a longer tile. Those of one line must differ, must not be
    negative, and count only if they are below `extent`, which may then exceed the axis's size.

    ```mlir
    %largest, %where = hl.sort %tile axis 1 extent %columns reverse
        : tensor<16x256xf32> -> tensor<16x8xf32>, tensor<16x8xi64>
    ```
  }];
  let arguments = (ins HL_Tile:$source, Optional<RankedTensorOf<[I32]>>:$positions, I64Attr:$axis,
                       I64:$extent, UnitAttr:$reverse);
  let results = (outs HL_Tile:$values, RankedTensorOf<[I64]>:$indices);
  let assemblyFormat = [{
    $source (`at` `(` $positions^ `:` type($positions) `)`)? `axis` $axis `extent` $extent
    (`reverse` $reverse^)? attr-dict `:` type($source) `->` type($values) `,` type($indices)
  }];
  let hasVerifier = 1;
}

def HL_HistogramOp : HL_Op<"histogram", [Pure]> {
  let summary = "Counts how often each small integer occurs in a tile";
  let description = [{
    Element `i` of the result is the number of elements, within `extents`, that equal `i`. Any
    value that is negative, or past the result's size, is not counted.

    ```mlir
    %counts = hl.histogram %ids extents [%rows, %c8] : tensor<16x8xi64> -> tensor<256xi32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[I32, I64]>:$source, Variadic<I64>:$extents);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = [{
    $source `extents` `[` $extents `]` attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def HL_DotOperand : RankedTensorOf<[F32, F16, BF16, F64, F8E4M3FN, F8E5M2, I8, UI8]>;

def HL_DotOp : HL_Op<"dot", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "Adds a matrix product to an accumulator";
  let description = [{
    Only the first `extent` columns of `lhs` and rows of `rhs` count. `precision` applies to f32
    operands; without it the config's `dot_precision` does. Any axes before the last two number a
    batch of matrices, and are the same in all three operands.

    Floats have one type, and are added up in f32, or f64 in f64. `i8` and `ui8` may be mixed, and
    are added up in i32, which wraps.

    With `scales`, each element is first multiplied by that of its run along the contracted axis. The
    operands are then 8-bit floats of either kind, or else `ui8` that each hold two e2m1, the first
    in the low half. A run is 32 numbers for e8m0 scales, and 16 of e2m1 for e4m3 ones.

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %k precision bf16x3
        : tensor<64x32xf32>, tensor<32x16xf32> -> tensor<64x16xf32>
    %scaled = hl.dot %c, %d, %acc extent %k
        scales (%c_scales, %d_scales : tensor<64x2xf8E8M0FNU>, tensor<2x16xf8E8M0FNU>)
        : tensor<64x64xf8E4M3FN>, tensor<64x16xf8E5M2> -> tensor<64x16xf32>
    ```
  }];
  let arguments = (ins HL_DotOperand:$lhs, HL_DotOperand:$rhs, RankedTensorOf<[F32, F64, I32]>:$acc,
                       I64:$extent, Variadic<2DTensorOf<[F8E8M0FNU, F8E4M3FN]>>:$scales,
                       OptionalAttr<HL_Precision>:$precision);
  let results = (outs RankedTensorOf<[F32, F64, I32]>:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc `extent` $extent (`scales` ` ` `(` $scales^ `:` type($scales) `)`)?
    (`precision` $precision^)? attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let extraClassDeclaration = [{
    bool isScaled() { return !getScales().empty(); }
    /// How many elements of an operand share a scale, where a pair of e2m1 is one.
    int64_t getRun();
  }];
  let hasVerifier = 1;
}
