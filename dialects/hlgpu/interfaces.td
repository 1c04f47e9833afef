#ifndef TILEC_HLGPU_INTERFACES_TD
#define TILEC_HLGPU_INTERFACES_TD

include "mlir/IR/OpBase.td"

let cppNamespace = "::tilec::hlgpu" in {
def HLGPU_AnyMma : OpInterface<"AnyMma"> {
  let description = "An MMA, with its accumulator in registers or in tensor memory.";
  let methods = [InterfaceMethod<"", "::tilec::hlgpu::MmaOperand", "getLeft">,
                 InterfaceMethod<"", "::tilec::hlgpu::MmaOperand", "getRight">,
                 InterfaceMethod<"", "::tilec::MmaShape", "getMmaShape">];
}

def HLGPU_QueueStep : OpInterface<"QueueStep"> {
  let description = "A step of a queue's protocol. The queue's own mbarriers order it, not barriers.";
  let methods = [InterfaceMethod<"", "::mlir::Value", "getBuffer">];
}

def HLGPU_AsyncStart : OpInterface<"AsyncStart"> {
  let description = [{
    An op that only starts its writes. They have landed once a wait or a publish has covered them.
  }];
}

def HLGPU_AsyncWait : OpInterface<"AsyncWait"> {
  let description = [{
    An op that ends accesses which others started. It declares those accesses as its own, since other
    warps are ordered after them only by a barrier that follows it. It needs no barrier before it.
  }];
}
}

#endif // TILEC_HLGPU_INTERFACES_TD
