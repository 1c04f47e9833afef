#pragma once

#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

/// Builds inline PTX: text is appended as it is, and a value as an operand.
///
/// Accesses are inline PTX because only that can be predicated. A branch in its place would let
/// LLVM sink the warp-wide instruction that feeds a store into code that some lanes skip.
class Instruction {
public:
  explicit Instruction(Emitter &e, TypeRange resultTypes = {});

  Instruction &operator<<(const Twine &more);
  Instruction &operator<<(Value operand);
  /// A vector operand.
  Instruction &operator<<(const Values &words);
  /// Makes `operand` the next input, and gives what the text calls it.
  std::string name(Value operand);
  /// Starts an instruction that runs only if `condition` holds, or always if that is null.
  Instruction &guard(Value condition);

  /// Gives the results their values before the instruction. It must come before any other operand.
  Instruction &tie(const Values &initial);

  /// Ends the instruction, unless it is a `{}` block. One that is not `ordered` may be merged with
  /// its twin, and is dropped if it is unused.
  Values emit(bool ordered = true);

  /// The type suffix of an access of so many bytes, to or from words.
  static std::string type(int64_t bytes);
  static std::string list(ArrayRef<std::string> names);

  /// The operands that receive the results.
  SmallVector<std::string> results;

private:
  Emitter &e;
  SmallVector<Type> resultTypes;
  Values inputs;
  size_t tied = 0;
  std::string text;
};

} // namespace tilec::nvvm
