#ifndef TILEC_HLGPU_DIALECT_TD
#define TILEC_HLGPU_DIALECT_TD

include "dialects/hl/dialect.td"
include "dialects/hlgpu/enums.td"
include "dialects/hlgpu/interfaces.td"

def HLGPU_Dialect : Dialect {
  let name = "hlgpu";
  let cppNamespace = "::tilec::hlgpu";
  let summary = "Where a tile lives on a GPU, and when it moves";
  let description = [{
    A launch's code belongs to *roles*, which are groups of warps that run side by side and hand tiles
    to one another through *queues*. Asynchronous copies and MMAs, and the waits, barriers and fences
    that order them, are all ops. Loads, stores and shape ops remain `hl`'s, on tiles whose sizes are
    powers of two and whose types carry a layout. A scalar has the same value in every thread of a role.
  }];
  let dependentDialects = ["::tilec::hl::HLDialect", "::mlir::scf::SCFDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class HLGPU_Op<string mnemonic, list<Trait> traits = []> : Op<HLGPU_Dialect, mnemonic, traits>;

// The effects on these two keep ops in order that share no buffer.
def HLGPU_InFlight : Resource<"::tilec::hlgpu::InFlight">;
def HLGPU_Signals : Resource<"::tilec::hlgpu::Signals">;

def HLGPU_LayoutAttr : AttrDef<HLGPU_Dialect, "Layout", [
    DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "Which thread holds which elements of a tile";
  let description = [{
    For each bit of the lane number and of the warp number, how far setting it moves in the tile,
    in row-major elements; 0 means that it picks a copy. Registers cover the remaining bits. In
    `tensor<8x64xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64], warps = [128, 256]>>` each thread
    holds four neighbouring elements, and each warp two rows.
  }];
  let parameters = (ins ArrayRefParameter<"uint32_t">:$lanes,
                        OptionalArrayRefParameter<"uint32_t">:$warps);
  let assemblyFormat = "`<` `lanes` `=` `[` $lanes `]` (`,` `warps` `=` `[` $warps^ `]`)? `>`";
}

def HLGPU_BufferType : TypeDef<HLGPU_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "a buffer in shared or tensor memory";
  let description = [{
    `!hlgpu.buffer<tensor<64x64xf32>>` has one or more slots, each of which holds such a tile. How
    many, where and in what order is on the `hlgpu.alloc` that defines it.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile);
  let assemblyFormat = "`<` $tile `>`";
}

#endif // TILEC_HLGPU_DIALECT_TD
