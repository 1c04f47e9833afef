// Ordinary arithmetic, in which each thread works alone.
#include "mma/engine.h"

#include <algorithm>

namespace tilec {

namespace {

class Fma : public MmaEngine {
  uint32_t step(MmaFormat) const override { return 1; }
  int64_t rate(MmaFormat) const override { return 128; }
  uint32_t rowsAtOnce(const MmaShape &) const override { return 1; }
  uint32_t columnsAtOnce(const MmaShape &, const Layout &) const override { return 1; }

  Layout accumulator(const MmaShape &shape, int warps, bool) const override {
    uint32_t elements = shape.batch * shape.m * shape.n;
    return Layout::blocked(elements, std::clamp(elements / (32 * warps), 1U, 4U), warps);
  }
  bool acceptsAccumulator(const MmaShape &, const Layout &) const override { return true; }
};

} // namespace

const MmaEngine &MmaEngine::fma() {
  static const Fma engine;
  return engine;
}

} // namespace tilec
