include "dialects/hlgpu/dialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def HLGPU_ConvertOp : HLGPU_Op<"convert", [Pure, AllShapesMatch<["source", "result"]>,
                                           AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The same tile in another layout";
  let description = [{
    One that moves data between warps must become a trip through shared memory before lowering.

    ```mlir
    %moved = hlgpu.convert %tile : tensor<64xf32, #from> -> tensor<64xf32, #to>
    ```
  }];
  let arguments = (ins HL_Tile:$source);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def HLGPU_SubtileOp : HLGPU_Op<"subtile", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The columns of a tile whose numbers have `first` in the bits `skipped`";
  let description = [{
    Each thread holds its elements along those bits, so nothing moves. This takes the columns 64 to 127
    and 192 to 255:

    ```mlir
    %half = hlgpu.subtile %tile first 64 skipped 64 : tensor<8x256xf32, #from> -> tensor<8x128xf32, #to>
    ```
  }];
  let arguments = (ins HL_Tile:$source, I64Attr:$first, I64Attr:$skipped);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $source `first` $first `skipped` $skipped attr-dict `:` type($source) `->` type($result)
  }];
  let extraClassDeclaration = [{
    static ::mlir::RankedTensorType resultType(::mlir::RankedTensorType source, uint32_t skipped);
  }];
  let hasVerifier = 1;
}

def HLGPU_WarpReduceOp : HLGPU_Op<"warp_reduce", [Pure,
                                                  AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Combines the elements along one axis that each warp holds";
  let description = [{
    The axis shrinks to one element for each group of warps that holds a different part of it.

    ```mlir
    %partial = hlgpu.warp_reduce sum %tile axis 0 : tensor<128xf32, #from> -> tensor<4xf32, #to>
    ```
  }];
  let arguments = (ins HL_Combiner:$combiner, HL_Tile:$source, I64Attr:$axis);
  let results = (outs HL_Tile:$result);
  let assemblyFormat = [{
    $combiner $source `axis` $axis attr-dict `:` type($source) `->` type($result)
  }];
  let extraClassDeclaration = [{
    static ::mlir::RankedTensorType resultType(::mlir::RankedTensorType source, int64_t axis);
  }];
  let hasVerifier = 1;
}

def HLGPU_SplitOp : HLGPU_Op<"split", [Pure, Elementwise, AllTypesMatch<["high", "low"]>]> {
  let summary = "Splits f32 values into two narrower parts";
  let description = [{
    `high` is the value rounded to bf16, or to tf32 if the results are f32, and `low` is the rest
    of it, rounded likewise. `high` saturates, so that an infinity ends up in `low` alone and the
    three products of an x3 dot give an infinity, not a NaN.

    ```mlir
    %high, %low = hlgpu.split %tile : tensor<64x64xf32> -> tensor<64x64xbf16>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$source);
  let results = (outs RankedTensorOf<[BF16, F32]>:$high, RankedTensorOf<[BF16, F32]>:$low);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($high)";
}

def HLGPU_RoundOp : HLGPU_Op<"round", [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "Rounds f32 values to tf32";
  let description = [{
    Tensor cores would truncate them, which biases every product towards zero.

    ```mlir
    %rounded = hlgpu.round %tile : tensor<64x64xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$source);
  let results = (outs RankedTensorOf<[F32]>:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
}

def HLGPU_SortOp : HLGPU_Op<"sort", [Pure]> {
  let summary = "Puts unsigned keys in ascending order along one axis";
  let description = [{
    A key has an element in each of `keys`, and is compared by the first in which it differs. A key
    that is a single i64 must be below 2^62. Along the axis, the results may be shorter, and
    then hold the least keys. Sizes are powers of two.

    ```mlir
    %least = hlgpu.sort %keys axis 1 : tensor<16x256xi64> -> tensor<16x8xi64>
    ```
  }];
  let arguments = (ins Variadic<RankedTensorOf<[I32, I64]>>:$keys, I64Attr:$axis);
  let results = (outs Variadic<RankedTensorOf<[I32, I64]>>:$results);
  let assemblyFormat = "$keys `axis` $axis attr-dict `:` type($keys) `->` type($results)";
  let hasVerifier = 1;
}

def HLGPU_ExchangeOp : HLGPU_Op<"exchange", [Pure]> {
  let summary = "One step of a sorting network, within each warp";
  let description = [{
    The keys, which are as for `hlgpu.sort`, have one axis. Each is paired with the one whose
    position differs in the bit `distance`. The lesser of the two goes first, or last if their
    positions have the bit `direction`. With `halves`, only the lesser is kept, and the results'
    positions lack the bit `distance`.

    ```mlir
    %ordered = hlgpu.exchange %keys distance 2 direction 8
        : tensor<4096xi64, #layout> -> tensor<4096xi64, #layout>
    ```
  }];
  let arguments = (ins Variadic<1DTensorOf<[I32, I64]>>:$keys, I64Attr:$distance,
                       DefaultValuedAttr<I64Attr, "0">:$direction, UnitAttr:$halves);
  let results = (outs Variadic<1DTensorOf<[I32, I64]>>:$results);
  let assemblyFormat = [{
    $keys `distance` $distance (`direction` $direction^)? (`halves` $halves^)? attr-dict
    `:` type($keys) `->` type($results)
  }];
  let extraClassDeclaration = [{
    static ::mlir::RankedTensorType resultType(::mlir::RankedTensorType keys, int64_t distance,
                                               bool halves);
  }];
  let hasVerifier = 1;
}
