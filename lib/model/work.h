#pragma once

#include "model/plan.h"

namespace tilec::model {

/// What one iteration of a loop asks of a multiprocessor, in cycles of each unit.
struct Work {
  /// Of the loop at that place in the plan's body.
  static Work of(const Plan &plan, size_t loop);

  /// Adds what that many iterations of another ask of each unit.
  void add(const Work &other, double iterations);

  double tensorCores = 0, issue = 0, specialFunctions = 0, sharedMemory = 0;
  /// The time that its ops wait for one another, besides that for loads.
  double latency = 0;
  /// The bytes between L2 and the multiprocessor, those of them that go into rings, and those
  /// that are stored.
  double bytes = 0, ringBytes = 0, storedBytes = 0;
  /// The bytes that L2 serves, where a multicast counts once.
  double l2Bytes = 0;
  /// The longest chain of loads that are not prefetched.
  double waits = 0;
};

} // namespace tilec::model
