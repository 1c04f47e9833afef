// What the host must know of a kernel, read off its IR.
#pragma once

#include "base/signature.h"
#include "dialects/hl/dialect.h"

namespace tilec::hl {

/// Says what a value stands for when the `hl` dialect cannot.
using LeafReader = function_ref<std::optional<Expression>(Value)>;

/// The operator of an Expression that does what `op` does. Null if there is none.
const char *operatorName(Operation *op);

/// `value` as arithmetic on sizes, if that is all it is.
std::optional<Expression> sizeExpression(Value value, LeafReader readLeaf = nullptr);

/// A leaf reader for what a config will make a constant. Until then it stands for 1.
std::optional<Expression> readTuned(Value value);
/// A leaf reader for the i32 and i64 scalar arguments.
std::optional<Expression> readCount(Value value);
/// Both of those, which is all that a grid's length may have besides sizes.
std::optional<Expression> readForGrid(Value value);

/// What a `hl.require` or `hl.view` asks of the sizes.
std::optional<Requirement> requirementOf(Operation *op);

Signature signatureOf(KernelOp kernel);

/// The kernel's fixed sizes.
Sizes fixedSizes(KernelOp kernel);

/// The names of the sizes that `expression` reads and `sizes` lacks, in order of appearance.
SmallVector<std::string> missingSizes(const Expression &expression, const Sizes &sizes);

/// Whether `name` is an ASCII identifier. Names go into file names, C headers and PTX.
bool isIdentifier(StringRef name);

} // namespace tilec::hl
