// What the compiler will make of a launch under a choice: its engines, rings, roles and registers.
// The rules follow those of the planning passes, without their exceptions.
#pragma once

#include "model/estimate.h"

namespace tilec::model {

struct Plan {
  Plan(const Estimator &estimator, const Body &body, const LaunchChoice &choice,
       const Geometry &geometry);

  double bytesOf(const Access &access) const {
    return geometry.padded[access.tile] * access.elementBytes;
  }
  bool isAsync(const Dot &dot) const;
  /// Whether it is loaded for later iterations into shared memory.
  bool isInRing(const Access &access, size_t loop) const;
  /// Whether an MMA warp can fill one accumulator while the others store the one before.
  bool canDoubleAccumulators() const;
  bool usesTma(const Access &access) const;

  const Estimator &estimator;
  const Body &body;
  const LaunchChoice &choice;
  const Geometry &geometry;

  double threads;
  bool hasDots = false, isAnyAsync = false, isAllAsync = true, onlyAccumulates = true;
  bool hasProducer = false, isPaired = false;
  /// The slots of each ring, which may be fewer than were asked for.
  double stages = 1;
  double sharedBytes = 0, tensorColumns = 0, registers = 0, spilled = 0;
  /// Whether there are registers to start the next iteration's dot before this one's has ended.
  bool isSkewed = true;
  double resident = 1;
  /// By what factor it exceeds the memories that it cannot do without. 1 if it fits.
  double excess = 1;

private:
  void planSharedMemory();
  void planRegisters();
};

} // namespace tilec::model
