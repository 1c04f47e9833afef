include "dialects/hl/dialect.td"

class HL_ConversionOp<string mnemonic> : HL_Op<mnemonic, [Pure, Elementwise]> {
  let arguments = (ins HL_Value:$source);
  let results = (outs HL_Value:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def HL_BitcastOp : HL_ConversionOp<"bitcast"> {
  let summary = "The same bits as another dtype of the same width";
  let description = [{
    Upstream's cannot take unsigned integers, which this is the only way to compute with. The code of
    a 4-bit float counts as an 8-bit integer that is below 16.

    ```mlir
    %bits = hl.bitcast %tile : tensor<64xf32> -> tensor<64xi32>
    ```
  }];
  let hasFolder = 1;
}

def HL_Fp8CastOp : HL_ConversionOp<"fp8_cast"> {
  let summary = "Converts f32 to a float of 8 or 4 bits, or that to f16";
  let description = [{
    The first rounds to nearest even and, unlike upstream's, saturates: an infinity becomes the
    largest finite value. A NaN gets every bit but the sign, which in e2m1 is 6. The second is exact,
    and gives f32 for e8m0, whose range f16 lacks.

    e8m0 has only powers of two. A tie goes to the larger, zero becomes the least, and a negative
    number becomes NaN.

    ```mlir
    %codes = hl.fp8_cast %tile : tensor<64xf32> -> tensor<64xf8E4M3FN>
    ```
  }];
}

def HL_InlinePtxOp : HL_Op<"inline_ptx", [Pure, Elementwise]> {
  let summary = "Runs a piece of PTX on each element";
  let description = [{
    In `text`, `$0`, `$1` and so on are registers that stand for the results and then the inputs. It
    must have no effect but on its results.

    ```mlir
    %ones = hl.inline_ptx "popc.b32 $0, $1;" (%bits) : (tensor<64xi32>) -> tensor<64xi32>
    ```
  }];
  let arguments = (ins StrAttr:$text, Variadic<HL_Value>:$inputs);
  let results = (outs Variadic<HL_Value>:$results);
  let assemblyFormat = "$text ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)";
  let extraClassDeclaration = [{
    /// What is wrong with such an op, if anything.
    static std::optional<std::string> fault(::llvm::StringRef text, ::mlir::TypeRange results,
                                            ::mlir::TypeRange inputs);
  }];
  let hasVerifier = 1;
}
