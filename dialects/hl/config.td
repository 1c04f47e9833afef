// What a kernel is compiled for, how far it has come, and what its config asks of each op.
#ifndef TILEC_HL_CONFIG_TD
#define TILEC_HL_CONFIG_TD

include "dialects/hl/dialect.td"

// passes/pipeline.cpp says what form the IR has at each stage.
def HL_Stage : HL_Enum<"Stage", [
    "traced", "bound", "launched", "padded", "expanded", "planned", "selected", "buffered",
    "specialized", "distributed", "swizzled", "pipelined", "allocated", "synchronized", "llvm"]>;
def HL_PidType : HL_Enum<"PidType", ["flat", "xyz", "persistent_blocked", "persistent_interleaved"]>;
def HL_Indexing : HL_Enum<"Indexing", ["pointer", "tensor_descriptor"]>;

def HL_TargetAttr : AttrDef<HL_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "The GPU architecture that a kernel is compiled for";
  let description = "`#hl.target<\"sm_90a\">` names one of the targets of lib/config/target.cpp.";
  let parameters = (ins StringRefParameter<>:$arch);
  let assemblyFormat = "`<` $arch `>`";
  let genVerifyDecl = 1;
}

// A part of the config, which `hl-bind-config` attaches to an op under the name `key`.
class HL_Config<string name, string form, string key> : AttrDef<HL_Dialect, name> {
  let mnemonic = form;
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = "static constexpr ::llvm::StringLiteral key = \"" # key # "\";";
}

def HL_LaunchConfigAttr : HL_Config<"LaunchConfig", "launch_config", "hl.launch"> {
  let summary = "What the config asks of a launch";
  let description = [{
    It is on an outermost `hl.loop`. `order` lists the loop's axes from the one that varies fastest
    between CTAs. The other fields are the config's keys of the same or a similar name.

    ```mlir
    hl.loop [%m, %n] attributes {hl.launch = #hl.launch_config<warps = 8, order = [1, 0]>} { ... }
    ```
  }];
  let parameters = (ins "int64_t":$warps,
                        OptionalParameter<"std::optional<int64_t>">:$max_registers,
                        DefaultValuedParameter<"int64_t", "1">:$occupancy,
                        DefaultValuedParameter<"PidType", "PidType::Flat">:$pid_type,
                        DefaultValuedParameter<"int64_t", "1">:$sm_multiplier,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$order,
                        DefaultValuedParameter<"int64_t", "1">:$l2_grouping,
                        DefaultValuedParameter<"int64_t", "1">:$ctas,
                        OptionalParameter<"::mlir::BoolAttr">:$cluster_reductions);
  let genVerifyDecl = 1;
}

def HL_LoopConfigAttr : HL_Config<"LoopConfig", "loop_config", "hl.loop"> {
  let summary = "What the config asks of a loop";
  let description = [{
    It is on an `scf.for`. An `hl.loop` has a list of them, `hl.loops`, with one for each `scf.for`
    that it may become. The compiler chooses where a flag is absent. With `default_stages`, the
    config left `stages` to the compiler too, so falling short of them deserves no remark.

    ```mlir
    scf.for ... { ... } {hl.loop = #hl.loop_config<stages = 3, warp_specialize = false>}
    ```
  }];
  let parameters = (ins "int64_t":$stages, DefaultValuedParameter<"int64_t", "1">:$unroll,
                        OptionalParameter<"::mlir::BoolAttr">:$warp_specialize,
                        OptionalParameter<"::mlir::BoolAttr">:$multi_buffer,
                        DefaultValuedParameter<"bool", "false">:$default_stages);
  let genVerifyDecl = 1;
}

def HL_AccessConfigAttr : HL_Config<"AccessConfig", "access_config", "hl.access"> {
  let summary = "What the config asks of an access";
  let description = [{
    `hl.access = #hl.access_config<indexing = tensor_descriptor>` asks for TMA. The compiler chooses
    for an access that has none.
  }];
  let parameters = (ins EnumParameter<HL_Indexing>:$indexing);
}

def HL_SubtileConfigAttr : HL_Config<"SubtileConfig", "subtile_config", "hl.subtile"> {
  let summary = "What `epilogue_subtile` asks of a store or an atomic";
  let description = [{
    `hl.subtile = #hl.subtile_config<count = 4>` asks that the tile go out a quarter at a time.
  }];
  let parameters = (ins "int64_t":$count);
}

def HL_DotConfigAttr : HL_Config<"DotConfig", "dot_config", "hl.dot"> {
  let summary = "What the config asks of a dot";
  let description = [{
    `hl.dot = #hl.dot_config<mma = wgmma>` asks for an MMA engine. The compiler chooses for a dot
    that has none.
  }];
  let parameters = (ins EnumParameter<HL_Engine>:$mma);
  let genVerifyDecl = 1;
}

def HL_RolledAxisAttr : AttrDef<HL_Dialect, "RolledAxis"> {
  let mnemonic = "rolled_axis";
  let summary = "A reduced axis that is to become a loop over pieces";
  let description = [{
    An outermost `hl.loop` has a list of them until `hl-roll-reductions` has run, as in
    `hl.rolled = [#hl.rolled_axis<length = 50000, piece = 8192>]`.
  }];
  let parameters = (ins "int64_t":$length, "int64_t":$piece);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

#endif // TILEC_HL_CONFIG_TD
