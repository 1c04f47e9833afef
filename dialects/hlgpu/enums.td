#ifndef TILEC_HLGPU_ENUMS_TD
#define TILEC_HLGPU_ENUMS_TD

include "mlir/IR/EnumAttr.td"

let cppNamespace = "::tilec::hlgpu" in {
def HLGPU_Transport : I32EnumAttr<"Transport", "how a tile moves between a tensor and a CTA", [
    I32EnumAttrCase<"Pointer", 0, "pointer">, I32EnumAttrCase<"Registers", 1, "registers">,
    I32EnumAttrCase<"CpAsync", 2, "cp_async">, I32EnumAttrCase<"Tma", 3, "tma">]>;

def HLGPU_Completion : I32EnumAttr<"Completion", "the work of a warp that a signal follows", [
    I32EnumAttrCase<"Threads", 0, "threads">, I32EnumAttrCase<"Copies", 1, "copies">,
    I32EnumAttrCase<"Mmas", 2, "mmas">]>;

def HLGPU_Sharing : I32EnumAttr<"Sharing", "how the CTAs of a cluster share a queue", [
    I32EnumAttrCase<"Multicast", 0, "multicast">, I32EnumAttrCase<"Paired", 1, "paired">]>;
}

#endif // TILEC_HLGPU_ENUMS_TD
