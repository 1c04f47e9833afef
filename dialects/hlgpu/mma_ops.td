include "dialects/hlgpu/dialect.td"

def HLGPU_MmaOperand : AnyTypeOf<[RankedTensorOf<[AnyFloat, AnyInteger]>, HLGPU_BufferType]>;

class HLGPU_MmaBase<string mnemonic, list<Trait> traits = []>
    : HLGPU_Op<mnemonic, traits # [AttrSizedOperandSegments, HLGPU_AnyMma,
                                   DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  dag operandOptions = (ins Optional<I32>:$lhs_slot, Optional<I32>:$rhs_slot,
                           UnitAttr:$lhs_transposed, UnitAttr:$rhs_transposed);
  string operandFormat = [{
    `[` $lhs `]` (`at` $lhs_slot^)? (`transposed` $lhs_transposed^)? `,`
    `[` $rhs `]` (`at` $rhs_slot^)? (`transposed` $rhs_transposed^)? `,`
  }];
  let extraClassDeclaration = [{
    MmaOperand getLeft() { return {getLhs(), getLhsSlot(), getLhsTransposed(), true}; }
    MmaOperand getRight() { return {getRhs(), getRhsSlot(), getRhsTransposed(), false}; }
    ::tilec::MmaShape getMmaShape();
  }];
  let hasVerifier = 1;
}

def HLGPU_MmaOp : HLGPU_MmaBase<"mma", [AlwaysSpeculatableImplTrait,
    TypesMatchWith<"the accumulator has the result's type", "result", "acc", "$_self">]> {
  let summary = "Adds one or more matrix products to an accumulator";
  let description = [{
    Gives `acc + lhs[0] * rhs[0] + lhs[1] * rhs[1] + ...`. The operands must be zero from `depth`
    onwards along the contracted axis, so those steps may be skipped. `engine` is `fma` for ordinary
    arithmetic in the accumulator's type, or the instruction to use, for which f32 operands mean tf32.
    It and the accumulator's layout decide the operands' layouts. `tcgen05` and `sync` take `scales`, which
    are those of `hl.dot`, and only `fma` and `sync` take batches.

    `wgmma` and `tcgen05` take the right operand, and may take the left, from a slot of a buffer that
    holds it or its transpose. They only start the MMA: see `hlgpu.mma_wait`. A `wgmma` may also leave
    out what comes before `start` along the contracted axis, so that several share one dot.

    ```mlir
    %sum = hlgpu.mma sync [%a], [%b], %acc depth 100
        : [tensor<64x128xbf16>], [tensor<128x64xbf16>] -> tensor<64x64xf32>
    %started = hlgpu.mma wgmma [%a], [%keys] at %slot transposed, %acc depth 128
        : [tensor<64x128xbf16>], [!hlgpu.buffer<tensor<64x128xbf16>>] -> tensor<64x64xf32>
    ```
  }];
  let arguments = !con((ins HL_Engine:$engine, Variadic<HLGPU_MmaOperand>:$lhs,
                            Variadic<HLGPU_MmaOperand>:$rhs, RankedTensorOf<[F32, F64, I32]>:$acc,
                            Variadic<HL_Tile>:$scales, I64Attr:$depth),
                       operandOptions, (ins DefaultValuedAttr<I64Attr, "0">:$start));
  let results = (outs RankedTensorOf<[F32, F64, I32]>:$result);
  let assemblyFormat = "$engine" # operandFormat # [{
    $acc (`scales` ` ` `(` $scales^ `:` type($scales) `)`)? (`start` $start^)? `depth` $depth
    attr-dict
    `:` `[` type($lhs) `]` `,` `[` type($rhs) `]` `->` type($result)
  }];
}

def HLGPU_TensorMmaOp : HLGPU_MmaBase<"tensor_mma", [HLGPU_AsyncStart]> {
  let summary = "Starts adding matrix products to an accumulator in tensor memory";
  let description = [{
    What `hlgpu.mma tcgen05` becomes once its accumulator has a place. The left operand may be in
    tensor memory too. If `adds` is false, what the accumulator held is ignored. One that `commits` is
    counted by `hlgpu.mma_wait`. Any other ends with the `hlgpu.publish` of its accumulator.

    If the accumulator is in a `paired` queue, the MMA is a CTA pair's (`cta_group::2`). Each CTA has
    its own left operand and accumulator, and holds half of the right operand's columns.

    `scales` are two buffers in tensor memory, each a matrix of 128 rows as `mma/tcgen05.h` describes.

    ```mlir
    hlgpu.tensor_mma [%a] at %slot, [%b] at %slot, %acc adds %later depth 64
        : [!hlgpu.buffer<tensor<128x64xbf16>>], [!hlgpu.buffer<tensor<64x256xbf16>>]
        -> <tensor<128x256xf32>>
    ```
  }];
  let arguments = !con((ins Variadic<HLGPU_BufferType>:$lhs, Variadic<HLGPU_BufferType>:$rhs,
                            HLGPU_BufferType:$acc, Optional<I32>:$acc_slot, I1:$adds,
                            Variadic<HLGPU_BufferType>:$scales, Optional<I32>:$lhs_scales_slot,
                            Optional<I32>:$rhs_scales_slot, I64Attr:$depth),
                       operandOptions, (ins UnitAttr:$commits));
  let assemblyFormat = operandFormat # [{
    $acc (`at` $acc_slot^)? `adds` $adds (`scales` ` ` `(` $scales^ `:` type($scales) `)`)?
    (`left_at` $lhs_scales_slot^)? (`right_at` $rhs_scales_slot^)? `depth` $depth attr-dict
    `:` `[` type($lhs) `]` `,` `[` type($rhs) `]` `->` type($acc)
  }];
}

def HLGPU_MmaWaitOp : HLGPU_Op<"mma_wait", [AttrSizedOperandSegments, HLGPU_AsyncWait,
    MemoryEffects<[MemWrite<HLGPU_InFlight>]>,
    RangedTypesMatchWith<"it gives the tiles that it takes", "tiles", "finished", "$_self">]> {
  let summary = "Waits until at most `pending` of its role's MMAs on `engine` are unfinished";
  let description = [{
    MMAs finish in order. The result of a `wgmma` may be used only as the accumulator of the next one,
    or else after passing through here. `buffers` are those that the MMAs had in use.

    ```mlir
    %acc = hlgpu.mma_wait wgmma pending 0 frees [%b : !hlgpu.buffer<tensor<128x64xbf16>>]
        gives [%started : tensor<64x64xf32>]
    ```
  }];
  let arguments = (ins HL_Engine:$engine, ConfinedAttr<I64Attr, [IntNonNegative]>:$pending,
                       Arg<Variadic<HLGPU_BufferType>, "", [MemRead]>:$buffers,
                       Variadic<HL_Tile>:$tiles);
  let results = (outs Variadic<HL_Tile>:$finished);
  let assemblyFormat = [{
    $engine `pending` $pending `frees` `[` $buffers `:` type($buffers) `]`
    (`gives` `[` $tiles^ `:` type($tiles) `]`)? attr-dict
  }];
  let hasVerifier = 1;
}
