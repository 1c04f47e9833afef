// What a kernel's integers are likely to be, as arithmetic on its sizes, its config and the numbers
// of its tiles. Data counts as what `hl::sample` says of it.
#pragma once

#include "base/expression.h"
#include "dialects/hl/dialect.h"

namespace tilec {

class LikelyValues {
public:
  explicit LikelyValues(hl::KernelOp kernel);

  /// Lets expressions read `value` under that name.
  void name(Value value, const std::string &name) { names[value] = name; }

  /// Absent if it depends on data of which nothing is known.
  std::optional<Expression> of(Value value);

  /// The iterations along one axis of a loop, with a guess for what is not known.
  Expression countOf(Value count, hl::LoopOp loop);

private:
  std::optional<Expression> read(Value value);
  std::optional<Expression> leaf(Value value);
  std::optional<Expression> sampled(Value argument, hl::LoadOp load);

  DenseMap<Value, std::string> names;
  DenseMap<Value, hl::SampleOp> samples;
  /// An expression is a tree, so a value that is used twice at each step doubles it.
  int leavesLeft = 0;
};

} // namespace tilec
