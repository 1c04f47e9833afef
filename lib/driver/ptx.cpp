#include "driver/ptx.h"

#include "driver/errors.h"
#include "driver/toolkit.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

namespace tilec {

static std::unique_ptr<llvm::TargetMachine> targetMachine(const std::string &arch) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *target = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Shared addresses fit in 32 bits, and this is the only way to say so.
    llvm::cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "", "true");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  llvm::TargetOptions options;
  // This also gives each operation an explicit rounding, which keeps ptxas from fusing it.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, arch, "+ptx88", options, std::nullopt));
}

static void linkLibdevice(llvm::Module &module) {
  auto isWanted = [](const llvm::Function &function) {
    return function.getName().starts_with("__nv_") &&
           function.getCallingConv() != llvm::CallingConv::PTX_Kernel;
  };
  if (llvm::none_of(module, isWanted))
    return;
  std::string file = findLibdevice();
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(file, problem, module.getContext());
  if (!library)
    throw Error("cannot read " + file + ": " + problem.getMessage().str());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded))
    throw Error("cannot link " + file);
  for (llvm::Function &function : llvm::make_filter_range(module, isWanted))
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
  // Some f64 functions keep a part out of line. ptxas serialises `wgmma` in a kernel with a call.
  for (llvm::Function &function : module) {
    if (function.getName().starts_with("__internal_") && !function.isDeclaration()) {
      function.removeFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

/// ptxas 12.8 to 13.3 fuse two 32-bit minimums or maximums into one VIMNMX3, and lose a negation of
/// its middle operand. They leave a comparison and a selection alone.
static void spellOutMinMax(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      auto *call = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction);
      if (!call || !call->getType()->isIntegerTy(32))
        continue;
      std::string text = llvm::formatv(
          "{{ .reg .pred first; setp.{0}.{1}32 first, $1, $2; selp.b32 $0, $1, $2, first; }",
          call->isMin() ? "lt" : "gt", call->isSigned() ? "s" : "u");
      llvm::IRBuilder<> builder(call);
      call->replaceAllUsesWith(
          builder.CreateCall(llvm::InlineAsm::get(call->getFunctionType(), text, "=r,r,r", false),
                             {call->getLHS(), call->getRHS()}));
      call->eraseFromParent();
    }
  }
}

/// LLVM freezes a quotient that it divides again, and then only sometimes sees that it is as small
/// as the CTA's number that it came from. If not, it adds a 64-bit division, whose call also keeps
/// ptxas from using uniform registers. No quotient here is poison, so none needs freezing.
static void thawQuotients(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &freeze : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto *frozen = llvm::isa<llvm::FreezeInst>(freeze)
                         ? llvm::dyn_cast<llvm::Instruction>(freeze.getOperand(0))
                         : nullptr;
      if (frozen && frozen->getOpcode() == llvm::Instruction::UDiv) {
        freeze.replaceAllUsesWith(frozen);
        freeze.eraseFromParent();
      }
    }
  }
}

/// Whether `value` selects between f32 numbers of which at least one takes work to round.
static bool selectsUnrounded(const llvm::Value *value) {
  auto *select = llvm::dyn_cast<llvm::SelectInst>(value);
  auto isRounded = [](const llvm::Value *side) {
    return llvm::isa<llvm::Constant, llvm::FPExtInst>(side);
  };
  return select && !(isRounded(select->getTrueValue()) && isRounded(select->getFalseValue()));
}

/// Hides from LLVM what a rounding to 16 bits rounds, where it would do harm with that:
///
/// - It turns f32 arithmetic that is then rounded to f16 into f16 arithmetic, if the operands have
///   no more digits than an f16. It overlooks that a bf16 has a far wider range, so 65536 / 257
///   would become infinite.
/// - It moves a selection to after the rounding. One instruction rounds and packs two elements, but
///   only if nothing comes between those two steps.
static void fenceRoundings(llvm::Module &module) {
  auto widensBf16 = [](const llvm::Instruction &instruction) {
    return llvm::isa<llvm::FPExtInst>(instruction) &&
           instruction.getOperand(0)->getType()->getScalarType()->isBFloatTy();
  };
  for (llvm::Function &function : module) {
    bool hasBf16 = llvm::any_of(llvm::instructions(function), widensBf16);
    for (llvm::Instruction &rounding : llvm::instructions(function)) {
      if (!llvm::isa<llvm::FPTruncInst>(rounding))
        continue;
      llvm::Value *wide = rounding.getOperand(0);
      if (selectsUnrounded(wide) || (hasBf16 && rounding.getType()->getScalarType()->isHalfTy()))
        rounding.setOperand(
            0, llvm::IRBuilder<>(&rounding).CreateArithmeticFence(wide, wide->getType()));
    }
  }
}

/// The back end does neither, and should see the plain roundings.
static void removeFences(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call && call->getIntrinsicID() == llvm::Intrinsic::arithmetic_fence) {
        call->replaceAllUsesWith(call->getArgOperand(0));
        call->eraseFromParent();
      }
    }
  }
}

/// Two of LLVM's passes take time that grows with the square of a function's length. They only
/// merge neighbouring accesses and lanes, which a function this long can do without.
static bool isHuge(const llvm::Module &module) {
  return llvm::any_of(module,
                      [](const llvm::Function &f) { return f.getInstructionCount() > 10'000; });
}

void optimize(llvm::Module &module, const std::string &arch) {
  std::unique_ptr<llvm::TargetMachine> machine = targetMachine(arch);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  linkLibdevice(module);

  // Layouts have already decided what is a vector, and the config what is unrolled.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopVectorization = tuning.LoopInterleaving = false;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassInstrumentationCallbacks gate;
  gate.registerShouldRunOptionalPassCallback(
      [huge = isHuge(module)](llvm::StringRef pass, const llvm::Any &) {
        return !huge || pass != "VectorCombinePass";
      });
  llvm::PassBuilder builder(machine.get(), tuning, std::nullopt, &gate);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  fenceRoundings(module);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
  removeFences(module);
  spellOutMinMax(module);
  thawQuotients(module);
}

namespace {
/// Addresses are already steps from one another, and in a long block slsr takes ten times as
/// long as the rest of the back end to find that out.
struct SkipSlowPasses : llvm::OptPassGate {
  explicit SkipSlowPasses(bool huge) : huge(huge) {}
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef) const override {
    return pass != "slsr" && !(huge && pass == "load-store-vectorizer");
  }

  bool huge;
};
} // namespace

/// LLVM writes a quote in a source file's name as \", which ptxas takes for the name's end.
static std::string withOctalQuotes(llvm::StringRef ptx) {
  std::string text;
  bool escaped = false;
  for (char c : ptx) {
    if (escaped && c == '"')
      text += "042";
    else
      text += c;
    escaped = !escaped && c == '\\';
  }
  return text;
}

std::string emitPtx(llvm::Module &module, const std::string &arch) {
  static SkipSlowPasses usual(false), forHuge(true);
  module.getContext().setOptPassGate(isHuge(module) ? forHuge : usual);
  std::unique_ptr<llvm::TargetMachine> machine = targetMachine(arch);
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
  return withOctalQuotes(text);
}

} // namespace tilec
