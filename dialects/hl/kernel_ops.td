include "dialects/hl/dialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"

def HL_KernelOp : HL_Op<"kernel", [IsolatedFromAbove, NoRegionArguments, NoTerminator,
                                   SingleBlock, Symbol]> {
  let summary = "A signature and the loops that run on it";
  let description = [{
    The body declares sizes and arguments, in order, and holds one `hl.loop` for each launch.
    `version` is that of this dialect's text form. `options` records the `hl::option`s that the
    kernel was traced with.

    ```mlir
    hl.kernel @scale version 1 options {dtype = "f32"} {
      %n = hl.size "N"
      %x = hl.tensor inout "x" [%n] : <f32, 1>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, I64Attr:$version,
                       OptionalAttr<DictionaryAttr>:$options);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $sym_name `version` $version (`options` $options^)? attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = "static constexpr int64_t currentVersion = 1;";
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

class HL_Declaration<string mnemonic, list<Trait> traits = []>
    : HL_Op<mnemonic, !listconcat(traits, [HasParent<"KernelOp">])>;

def HL_SizeOp : HL_Declaration<"size"> {
  let summary = "A named size";
  let description = [{
    With a `value` it is fixed. Without, it is read off the tensors at launch, and lies between 0
    and 2^40.

    ```mlir
    %t = hl.size "T"
    %k = hl.size "K" = 64
    ```
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<I64Attr>:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "$name (`=` $value^)? attr-dict";
  let hasVerifier = 1;
}

def HL_TensorOp : HL_Declaration<"tensor", [HL_TensorSource]> {
  let summary = "A tensor argument";
  let description = [{
    `sizes` are arithmetic on `hl.size`s. `aligned_base` and `aligned_rows` are assumptions of one
    compiled variant: the first element is at a multiple of 16 bytes, and so is a row's length.

    ```mlir
    %x = hl.tensor input "x" [%t, %k] : <f32, 2>
    ```
  }];
  let arguments = (ins HL_Role:$role, StrAttr:$name, Variadic<I64>:$sizes,
                       UnitAttr:$aligned_base, UnitAttr:$aligned_rows);
  let results = (outs HL_TensorType:$result);
  let assemblyFormat = "$role $name ` ` `[` $sizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def HL_ScalarOp : HL_Declaration<"scalar"> {
  let summary = "A scalar argument";
  let description = [{
    ```mlir
    %scale = hl.scalar "scale" : f32
    ```
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs HL_Element:$result);
  let assemblyFormat = "$name attr-dict `:` type($result)";
}

def HL_RequireOp : HL_Declaration<"require"> {
  let summary = "A condition on sizes that every launch checks";
  let description = [{
    ```mlir
    hl.require %even, "N must be even"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
  let hasVerifier = 1;
}

def HL_SampleOp : HL_Declaration<"sample"> {
  let summary = "Says what valid data for an argument looks like";
  let description = [{
    Elements are drawn from `normal(mean, deviation)` or `uniform(low, high)`. With `sum_axis`, they
    are then summed along that dimension, starting afresh every `sum_period` elements if that is
    not 0. It has no effect on compiled code.

    ```mlir
    hl.sample %g uniform(%low, %high) {sum_axis = 1, sum_period = 64} : !hl.tensor<f32, 3>
    ```
  }];
  let arguments = (ins AnyType:$argument, HL_Distribution:$distribution, F32:$first, F32:$second,
                       OptionalAttr<I64Attr>:$sum_axis,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$sum_period);
  let assemblyFormat = [{
    $argument $distribution `(` $first `,` $second `)` attr-dict `:` type($argument)
  }];
  let hasVerifier = 1;
}

def HL_BlockOp : HL_Op<"block"> {
  let summary = "A block size that the config chooses";
  let description = [{
    Gives entry `index` of `block_sizes`. `length` is that of the range being tiled, which guides
    the default.

    ```mlir
    %block = hl.block 0 of %n
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$index, I64:$length);
  let results = (outs I64:$result);
  let assemblyFormat = "$index `of` $length attr-dict";
}

def HL_LoopOp : HL_Op<"loop", [AttrSizedOperandSegments, RecursiveMemoryEffects,
                               SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Runs its body once for each tile";
  let description = [{
    The body takes one tile number for each of `counts`, from 0, and then the carried values. An
    outermost loop is a grid launch: its trips are independent, it carries nothing, and its counts
    are arithmetic on sizes. An inner loop is sequential, with the last axis varying fastest.

    ```mlir
    %total = hl.loop [%count] carrying(%zero : f32) {
    ^bb0(%i: i64, %partial: f32):
      hl.yield %partial : f32
    }
    ```
  }];
  let arguments = (ins Variadic<I64>:$counts,
                       Variadic<AnyTypeOf<[HL_Element, HL_Tile]>>:$inits);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `[` $counts `]` custom<Carried>($inits, type($inits), type($results))
    attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    bool isGrid() { return ::llvm::isa<KernelOp>((*this)->getParentOp()); }
    ::mlir::Block::BlockArgListType getIds() {
      return getBody()->getArguments().take_front(getCounts().size());
    }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(getCounts().size());
    }
  }];
  let hasRegionVerifier = 1;
}

def HL_YieldOp : HL_Op<"yield", [HasParent<"LoopOp">, Pure, Terminator]> {
  let summary = "Hands the carried values to a loop's next trip";
  let description = [{
    ```mlir
    hl.yield %total : f32
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
