// The choices that one pass records on an op, for a later one to carry out.
include "dialects/hlgpu/dialect.td"

class HLGPU_Choice<string name, string form> : AttrDef<HLGPU_Dialect, name> {
  let mnemonic = form;
  let extraClassDeclaration = "static constexpr ::llvm::StringLiteral key = \"hlgpu." # form # "\";";
}

def HLGPU_EngineChoiceAttr : HLGPU_Choice<"EngineChoice", "engine"> {
  let summary = "The MMA engine that an `hl.dot` is to use";
  let description = [{
    With `hlgpu.engine = #hlgpu.engine<wgmma, transposed = true>`, it is to multiply the transposes
    in the other order.
  }];
  let parameters = (ins EnumParameter<HL_Engine>:$engine,
                        DefaultValuedParameter<"bool", "false">:$transposed);
  let assemblyFormat = "`<` $engine (`,` `transposed` `=` $transposed^)? `>`";
}

def HLGPU_TransportChoiceAttr : HLGPU_Choice<"TransportChoice", "transport"> {
  let summary = "How an access is to move its tile";
  let description = [{
    `#hlgpu.transport<tma>` and `cp_async` go through shared memory. `registers` marks a load by
    pointers that is to be made an iteration early. An access without one uses `pointer`.
  }];
  let parameters = (ins EnumParameter<HLGPU_Transport>:$transport);
  let assemblyFormat = "`<` $transport `>`";
}

def HLGPU_RoleChoiceAttr : HLGPU_Choice<"RoleChoice", "role"> {
  let summary = "The role that an op is to move to";
  let description = "An op without one, as in `#hlgpu.role<\"load\">`, stays where it is.";
  let parameters = (ins "::mlir::StringAttr":$role);
  let assemblyFormat = "`<` $role `>`";
}

def HLGPU_VetoAttr : HLGPU_Choice<"Veto", "veto"> {
  let summary = "Why a dot or an access may not use an asynchronous engine or transport";
  let description = [{
    The driver adds one, as in `#hlgpu.veto<"there is no room in tensor memory">`, when a kernel did
    not fit, and compiles it again.
  }];
  let parameters = (ins StringRefParameter<>:$reason);
  let assemblyFormat = "`<` $reason `>`";
}
