#ifndef TILEC_HL_DIALECT_TD
#define TILEC_HL_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/TensorEncoding.td"
include "mlir/IR/Utils.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def HL_Dialect : Dialect {
  let name = "hl";
  let cppNamespace = "::tilec::hl";
  let summary = "What a tile kernel computes, whatever the target";
  let description = [{
    A kernel is a signature followed by tiled loops. A *tensor* is an argument in global memory. A
    *tile* is a value of builtin tensor type. Pointwise arithmetic on tiles and scalars is `arith`
    and `math`.

    A tile at the ragged end of a loop has fewer valid elements than its type has room for. The
    number of valid elements along an axis is its *extent*, an i64 value. Every op that would let an
    element's value escape (a store, a reduction, a dot) takes extents as operands and ignores the
    elements past them, so pointwise ops may compute anything there. An extent past the axis's size
    means all of it, and a negative one none.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasOperationAttrVerify = 1;
}

class HL_Op<string mnemonic, list<Trait> traits = []> : Op<HL_Dialect, mnemonic, traits>;

def HL_Element : AnyTypeOf<[F32, F16, BF16, I32, I64, I1, I8, UI8, F8E4M3FN, F8E5M2, I16, UI16,
                            UI32, UI64, F64, F8E8M0FNU, F4E2M1FN]>;
def HL_Tile : RankedTensorOf<[HL_Element]>;
def HL_Value : AnyTypeOf<[HL_Element, HL_Tile]>;

def HL_TensorType : TypeDef<HL_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "a tensor in global memory";
  let description = [{
    `!hl.tensor<f32, 3>` is a tensor of rank 3. Its sizes and strides are the operands of the
    `hl.tensor` or `hl.view` that defines it.
  }];
  let parameters = (ins "::mlir::Type":$elementType, "unsigned":$rank);
  let assemblyFormat = "`<` $elementType `,` $rank `>`";
  let genVerifyDecl = 1;
}

def HL_BlocksAttr : AttrDef<HL_Dialect, "Blocks", [
    DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "blocks";
  let summary = "The tuned block behind each `?` of a tile type";
  let description = [{
    `tensor<?x64x?xf32, #hl.blocks<2, 0>>` has as many rows as `hl.block 2` and as many columns as
    `hl.block 0`. Tiles of different blocks thus have different types, whatever a config picks.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$indices);
  let assemblyFormat = "`<` $indices `>`";
}

// The case `tensor_descriptor` is `TensorDescriptor` in C++.
class HL_Case<string text, int value> : I32EnumAttrCase<snakeCaseToCamelCase<text>.ret, value, text>;

class HL_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases), HL_Case<cases[i], i>)> {
  let cppNamespace = "::tilec::hl";
}

def HL_Role : HL_Enum<"Role", ["input", "output", "inout", "scratch"]>;
def HL_Combiner : HL_Enum<"Combiner", ["sum", "max", "min"]>;
def HL_Precision : HL_Enum<"Precision", ["ieee", "tf32x3", "bf16x3", "tf32"]>;
def HL_Eviction : HL_Enum<"Eviction", ["first", "last"]>;
def HL_Engine : HL_Enum<"Engine", ["fma", "sync", "wgmma", "tcgen05"]>;
def HL_Distribution : HL_Enum<"Distribution", ["normal", "uniform", "offsets", "distinct"]>;
def HL_Update : HL_Enum<"Update", ["add", "max", "min", "and", "or", "xor", "exch", "cas", "wait"]>;

def HL_TensorSource : OpInterface<"TensorSource"> {
  let cppNamespace = "::tilec::hl";
  let description = "An op that defines a tensor: an argument, or a view of one.";
  let methods = [
    InterfaceMethod<"The size of each dimension.", "::mlir::OperandRange", "getSizes">,
    InterfaceMethod<"Whether rows are assumed to be a multiple of 16 bytes long.",
                    "bool", "getAlignedRows">,
    InterfaceMethod<"", "void", "setAlignedRows", (ins "bool":$value)>,
  ];
}

def HL_Access : OpInterface<"Access"> {
  let cppNamespace = "::tilec::hl";
  let description = [{
    An op that moves a box of a tensor. The box starts at `offsets`, one for each dimension of the
    tensor. Tile axis `i` runs along dimension `dims[i]` for `extents[i]` elements; the other
    dimensions stay at their offsets. Elements outside the tensor read as zero and are not written.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::Value", "getTensor">,
    InterfaceMethod<"", "::mlir::OperandRange", "getOffsets">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getDims">,
    InterfaceMethod<"", "::mlir::OperandRange", "getExtents">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getOffsetsMutable">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getExtentsMutable">,
    InterfaceMethod<"The tile moved.", "::mlir::RankedTensorType", "getTileType">,
  ];
  let verify = "return ::tilec::hl::verifyAccess($_op);";
}

def HL_Indexed : OpInterface<"Indexed"> {
  let cppNamespace = "::tilec::hl";
  let description = [{
    An access that is more than a box. Along dimension `indexed[i]`, each element is moved by its
    own entry of `indices[i]`. A tile axis that only such indices follow has -1 in `dims`. An
    element whose `mask` is false is treated as one outside the tensor. Indices and mask have the
    tile's shape.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::OperandRange", "getIndices">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getIndexed">,
    InterfaceMethod<"Null if there is none.", "::mlir::Value", "getMask">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getIndicesMutable">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getMaskMutable">,
  ];
}

#endif // TILEC_HL_DIALECT_TD
