// What each family of matrix instructions can take, and the layouts that it takes them in.
#pragma once

#include "layout/layout.h"
#include "mma/format.h"

#include <limits>
#include <optional>

namespace tilec {

struct MmaShape;

/// The rules of one engine. Each has a file of its own in this folder.
class MmaEngine {
public:
  using Layout = layout::Layout;

  static const MmaEngine &fma();
  static const MmaEngine &sync();
  static const MmaEngine &wgmma();
  static const MmaEngine &tcgen05();

  virtual ~MmaEngine() = default;

  /// The format in which it reads an operand of the dtype with that name.
  virtual MmaFormat operandFormat(std::string_view dtype) const;

  /// Whether warps multiply together, asynchronously, with the right operand in shared memory.
  virtual bool isAsync() const { return false; }
  virtual bool accumulatesInTensorMemory() const { return false; }
  /// Whether it can read such an operand straight from shared memory.
  virtual bool readsSharedOperand(bool /*isKMajor*/, MmaFormat /*format*/) const { return false; }

  /// Whether it can apply block scales itself, to an accumulator with that many rows.
  virtual bool takesScales(uint32_t /*rows*/) const { return false; }

  /// The smallest accumulator and launch that it can work with.
  struct Minimum {
    uint32_t rows = 1, columns = 1, warps = 1;
  };
  virtual Minimum minimum() const { return {}; }
  /// The registers that a thread must have if it holds that many elements of the accumulator.
  virtual int64_t leastRegisters(int64_t /*elements*/) const { return 0; }
  /// How many products of fp8 operands it can add up accurately. Empty if there is no limit.
  virtual std::optional<int64_t> mostFp8Products() const { return std::nullopt; }

  /// The elements of k that one instruction consumes.
  virtual uint32_t step(MmaFormat format) const = 0;
  /// The multiply-adds that one multiprocessor does in a cycle, on the first card to have it.
  virtual int64_t rate(MmaFormat format) const = 0;
  /// The part of the accumulator that one instruction covers.
  virtual uint32_t rowsAtOnce(const MmaShape &shape) const = 0;
  virtual uint32_t columnsAtOnce(const MmaShape &shape, const Layout &acc) const = 0;
  /// A further limit on those columns, for a kernel whose threads start with that many registers.
  virtual uint32_t mostColumns(int64_t /*registers*/) const {
    return std::numeric_limits<uint32_t>::max();
  }

  /// With `rowsFirst`, warps split the rows as far as they can, so that the result can be the left
  /// operand of another MMA without leaving its warp. Otherwise each gets as square a part as
  /// possible, which needs the fewest operand elements.
  virtual Layout accumulator(const MmaShape &shape, int warps, bool rowsFirst) const = 0;
  virtual bool acceptsAccumulator(const MmaShape &shape, const Layout &acc) const = 0;
  /// The layouts of operands in registers, given the accumulator's.
  virtual Layout lhs(const MmaShape &shape, const Layout &acc) const;
  virtual Layout rhs(const MmaShape &shape, const Layout &acc) const;
};

/// An m x k by k x n MMA on an engine, which answers each of its methods.
struct MmaShape {
  using Layout = layout::Layout;

  bool isAsync() const { return engine.isAsync(); }
  uint32_t step() const { return engine.step(operands); }
  uint32_t rowsAtOnce() const { return engine.rowsAtOnce(*this); }
  uint32_t columnsAtOnce(const Layout &layout) const { return engine.columnsAtOnce(*this, layout); }
  Layout accumulator(int warps, bool rowsFirst) const {
    return engine.accumulator(*this, warps, rowsFirst);
  }
  bool acceptsAccumulator(const Layout &layout) const {
    return engine.acceptsAccumulator(*this, layout);
  }
  Layout lhs(const Layout &layout) const { return engine.lhs(*this, layout); }
  Layout rhs(const Layout &layout) const { return engine.rhs(*this, layout); }

  uint32_t m, n, k;
  MmaFormat operands, acc;
  const MmaEngine &engine;
  /// How many such MMAs there are, on matrices that follow one another in each tile. Only an engine
  /// that is not asynchronous takes more than one.
  uint32_t batch = 1;
  /// The right operand's format, which has as many bits as the left one's.
  MmaFormat rhsOperands = operands;
  std::optional<MmaFormat> scales = {};
};

} // namespace tilec
