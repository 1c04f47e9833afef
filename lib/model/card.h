#pragma once

#include "config/target.h"

namespace tilec::model {

/// The peak rates of the usual card of a target.
struct Card {
  static const Card &of(const Target &target);
  /// The card whose name is part of what the driver calls a device. Null if there is none.
  static const Card *called(std::string_view device);

  std::string name;
  /// The target whose usual card it is, if any.
  std::string arch;
  /// Cycles in a microsecond.
  double clock;
  /// The multiply-adds of 16-bit operands that one multiprocessor does in a cycle.
  double tensorRate;
  /// In bytes for each microsecond.
  double dramRate;
  double l2Bytes;
};

} // namespace tilec::model
