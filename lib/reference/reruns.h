// Runs a kernel again under other conditions, to see what its results depend on.
#pragma once

#include "base/signature.h"
#include "reference/interpreter.h"

#include <list>

namespace tilec::reference {

/// Arguments whose written tensors are copies.
class Snapshot {
public:
  Snapshot(const Signature &signature, std::span<const tilec_argument> originals)
      : arguments(originals.begin(), originals.end()) {
    for (auto [parameter, argument] : llvm::zip(signature.parameters, arguments)) {
      if (!parameter.isWritten())
        continue;
      std::span<std::byte> bytes = bytesOf(argument);
      std::byte *copy = storage.emplace_back(bytes.begin(), bytes.end()).data();
      argument.data = copy + (static_cast<std::byte *>(argument.data) - bytes.data());
    }
  }

  std::vector<tilec_argument> arguments;

private:
  std::list<std::vector<std::byte>> storage;
};

/// The outputs and the inouts.
SmallVector<hl::TensorOp> resultsOf(hl::KernelOp kernel);

/// How far apart two runs have left an element. It is 0 if that is not finite.
float distanceAt(int64_t element, const Memory &first, const Memory &second);

/// Runs `exact`, which has not started, in the manner of Mode::Check.
LogicalResult runWithReruns(hl::KernelOp kernel, Evaluator &exact,
                            std::span<const tilec_argument> arguments, const Sizes &sizes);

} // namespace tilec::reference
