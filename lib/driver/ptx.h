#pragma once

#include <llvm/IR/Module.h>

namespace tilec {

/// Links libdevice into `module` and optimises it for `arch`.
void optimize(llvm::Module &module, const std::string &arch);

std::string emitPtx(llvm::Module &module, const std::string &arch);

} // namespace tilec
