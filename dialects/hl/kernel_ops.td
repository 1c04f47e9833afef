include "dialects/hl/config.td"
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

    `stage` says how far the passes have taken the kernel, and so which of them may run on it.
    `hl-bind-config` sets the `target`, and records the completed `config` as JSON.

    ```mlir
    hl.kernel @scale version 1 options {dtype = "f32"} {
      %n = hl.size "N"
      %x = hl.tensor inout "x" [%n] : <f32, 1>
    }
    hl.kernel @lowered version 1 target <"sm_90a"> stage padded { ... }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, I64Attr:$version,
                       OptionalAttr<DictionaryAttr>:$options, OptionalAttr<HL_TargetAttr>:$target,
                       DefaultValuedAttr<HL_Stage, "::tilec::hl::Stage::Traced">:$stage,
                       OptionalAttr<StrAttr>:$config);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name), [{
    build($_builder, $_state, $_builder.getStringAttr(name),
          $_builder.getI64IntegerAttr(currentVersion), {}, {}, ::tilec::hl::StageAttr(), {});
  }]>];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $sym_name `version` $version (`options` $options^)? (`target` $target^)?
    (`stage` $stage^)? attr-dict-with-keyword $region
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

def HL_StrideOp : HL_Declaration<"stride"> {
  let summary = "A stride that is read off a tensor at launch";
  let description = [{
    It is in elements, and within 2^40 of zero. Its name is the tensor's, `.stride` and the axis.

    ```mlir
    %rows = hl.stride "x.stride0"
    ```
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs I64:$result);
  let assemblyFormat = "$name attr-dict";
}

def HL_TensorOp : HL_Declaration<"tensor", [AttrSizedOperandSegments, HL_TensorSource]> {
  let summary = "A tensor argument, or scratch in the launch's workspace";
  let description = [{
    `sizes` are arithmetic on `hl.size`s, and those of scratch may use blocks and tunables too.
    Without `strides` it is dense and row-major. They are arithmetic on sizes, or else each an
    `hl.stride`. A `zeroed` output or scratch is cleared before the first launch.

    The `aligned_` attributes are assumptions of one compiled variant: the first element is at a
    multiple of 16 bytes; so is a row's length; and so is every stride but the last, which is 1.

    ```mlir
    %x = hl.tensor input "x" [%t, %k] : <f32, 2>
    ```
  }];
  let arguments = (ins HL_Role:$role, StrAttr:$name, Variadic<I64>:$sizes, Variadic<I64>:$strides,
                       UnitAttr:$zeroed, UnitAttr:$aligned_base, UnitAttr:$aligned_rows,
                       UnitAttr:$aligned_strides);
  let results = (outs HL_TensorType:$result);
  let assemblyFormat = [{
    $role $name ` ` `[` $sizes `]` (`strides` `[` $strides^ `]`)? attr-dict `:` type($result)
  }];
  let extraClassDeclaration = [{
    /// Whether its strides are read at launch.
    bool isStrided() { return !getStrides().empty() && getStrides()[0].getDefiningOp<StrideOp>(); }
  }];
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
    not 0. `offsets(first, last)` is a sorted list that starts and ends with those, and
    `distinct(low, high)` has no integer twice. It has no effect on compiled code.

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
    the default. With `least`, the block is between that and `length`, a constant.

    ```mlir
    %block = hl.block 0 of %n
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$index, I64:$length,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$least);
  let results = (outs I64:$result);
  let assemblyFormat = "$index `of` $length (`least` $least^)? attr-dict";
  let hasVerifier = 1;
}

def HL_TunableOp : HL_Declaration<"tunable"> {
  let summary = "An integer that the config chooses";
  let description = [{
    Gives the config's value for the key `name`, or else the first of `choices`. With `traced`, the
    kernel took it for that value while it was traced, and so is right for no other.

    ```mlir
    %parts = hl.tunable "split_k" [1, 2, 4]
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       DenseI64ArrayAttr:$choices, OptionalAttr<I64Attr>:$traced);
  let results = (outs I64:$result);
  let assemblyFormat = "$name $choices (`traced` $traced^)? attr-dict";
  let hasVerifier = 1;
}

def HL_LoopOp : HL_Op<"loop", [AttrSizedOperandSegments, RecursiveMemoryEffects,
                               SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Runs its body once for each tile";
  let description = [{
    The body takes one tile number for each of `counts`, from 0, and then the carried values. An
    outermost loop is a grid launch: its iterations are independent, it carries nothing, and its counts
    are arithmetic on sizes and on i32 and i64 arguments. An inner loop is sequential, with the last
    axis varying fastest.

    A config's lists have no entry for an `untuned` loop. A conditional is such a loop, of one iteration
    or none. `name` is what a config's `launches` calls an outermost loop.

    ```mlir
    %total = hl.loop [%count] carrying(%zero : f32) {
    ^bb0(%i: i64, %partial: f32):
      hl.yield %partial : f32
    }
    ```
  }];
  let arguments = (ins Variadic<I64>:$counts,
                       Variadic<HL_Value>:$inits, UnitAttr:$untuned, OptionalAttr<StrAttr>:$name);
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

def HL_ContinueIfOp : HL_Op<"continue_if"> {
  let summary = "Makes its loop a while loop";
  let description = [{
    The loop ends, with the values that it carries, at the first iteration that would start with
    `condition` false. The condition is one of those values, or comes from outside the loop, so it
    does not matter where in the body this op stands.

    ```mlir
    hl.continue_if %more
    ```
  }];
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
  let hasVerifier = 1;
}

def HL_PrintOp : HL_Op<"print", [AttrSizedOperandSegments]> {
  let summary = "Prints a line for each valid element";
  let description = [{
    A line has the label, the element's position, and its value in each of `values`, which have one
    shape. The order of the lines is unspecified.

    ```mlir
    hl.print "scores" %tile extents [%rows] : tensor<64xf32>
    ```
  }];
  let arguments = (ins StrAttr:$label, Variadic<RankedTensorOf<[F32, F64, I64, UI64]>>:$values,
                       Variadic<I64>:$extents);
  let assemblyFormat = "$label $values `extents` `[` $extents `]` attr-dict `:` type($values)";
  let extraClassDeclaration = [{
    /// For printf, with a `long long` for each axis and then one, or a `double`, for each value.
    std::string getFormat();
  }];
  let hasVerifier = 1;
}

def HL_ExpectOp : HL_Op<"expect", [AttrSizedOperandSegments]> {
  let summary = "Ends the run with an error if a valid element is false";
  let description = [{
    The error has the `message`, and the numbers of the `tile` of the grid. The reference evaluator
    and the emulator always test the condition, and a GPU does if the op has `on_gpu`. The compiler
    assumes nothing from it.

    ```mlir
    hl.expect %inside, "an id is outside the table" extents [%rows] tile [%i] : tensor<64xi1>
    ```
  }];
  let arguments = (ins RankedTensorOf<[I1]>:$condition, StrAttr:$message, Variadic<I64>:$extents,
                       Variadic<I64>:$tile, UnitAttr:$on_gpu);
  let assemblyFormat = [{
    $condition `,` $message `extents` `[` $extents `]` `tile` `[` $tile `]` attr-dict
    `:` type($condition)
  }];
  let extraClassDeclaration = [{
    /// The error, given the tile's numbers as they are to be written.
    static std::string describeFailure(::llvm::StringRef message,
                                       ::llvm::ArrayRef<std::string> numbers);
  }];
  let hasVerifier = 1;
}

def HL_YieldOp : HL_Op<"yield", [ParentOneOf<["LoopOp", "ScanOp", "FoldOp"]>, Pure, Terminator]> {
  let summary = "Hands the carried values to a loop's next iteration, or gives a combiner's results";
  let description = [{
    ```mlir
    hl.yield %total : f32
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
