// Writes the function that one thread of a launch runs.
#pragma once

#include "passes/analysis/facts.h"
#include "passes/nvvm/code_size.h"

#include <mlir/Dialect/LLVMIR/NVVMDialect.h>

namespace tilec::nvvm {

using layout::Layout;
using Values = SmallVector<Value>;

inline constexpr unsigned globalSpace = 1, sharedSpace = 3;

class Cta;

class Emitter {
public:
  Emitter(hlgpu::LaunchOp launch, ModuleOp module)
      : b(launch.getLoc(), launch.getContext()), launch(launch), module(module) {
    b.setListener(&codeSize);
  }
  LogicalResult emitFunction();
  LogicalResult emit(Operation *op);
  /// Each role does this for itself: ptxas spills what lives across a change in registers.
  LogicalResult emitSizes();

  /// What this thread holds of a value, by register: a single scalar for anything but a tile.
  const Values &registers(Value value) const { return lowered.find(value)->second; }
  /// Null for an optional operand that is absent.
  Value scalar(Value value) const { return value ? registers(value).front() : nullptr; }
  void define(Value value, Values registers) { lowered[value] = std::move(registers); }

  template <typename Op, typename... Args>
  Value fold(Args &&...args) {
    return b.createOrFold<Op>(std::forward<Args>(args)...);
  }
  Value constant(Type type, int64_t value) { return arith::ConstantIntOp::create(b, type, value); }
  Value i32(int64_t value) { return constant(b.getI32Type(), static_cast<int32_t>(value)); }
  Value i64(int64_t value) { return constant(b.getI64Type(), value); }
  /// The conjunction of conditions, of which a null one is true.
  Value both(Value a, Value b);

  /// The XOR of the steps for the bits that are set in this thread's number, as an i32.
  Value threadTerm(ArrayRef<uint32_t> steps) { return linear(thread, steps); }
  /// Likewise for the bits of any i32.
  Value linear(Value bits, ArrayRef<uint32_t> steps);
  /// The coordinate along an axis of this thread's first register.
  Value coordinate(const Layout &layout, uint32_t axisMask);
  /// An i64 bound on a coordinate, as an i32 between 0 and `size`.
  Value clampToAxis(Value bound, int64_t size);
  /// Whether this thread has the first copy of its elements. Null if there are no copies.
  Value ownsElements(const Layout &layout);
  Value advance(Value pointer, Value bytes);

  /// What a register holds of an element. A dtype that LLVM lacks is held as its bits.
  static Type registerType(Type element) {
    return element.isUnsignedInteger() || hl::isSmallFloat(element) ? hl::bitsTypeOf(element)
                                                                    : element;
  }
  /// Elements as they lie in memory, in i32 words. Less than a word is extended with zeros.
  Values pack(ValueRange elements);
  Values unpack(ValueRange words, Type element, size_t count);

  /// Calls an LLVM intrinsic or a libdevice function.
  Value call(StringRef function, Type result, ValueRange arguments);
  /// The members of a struct, or else the value itself.
  Values members(Value aggregate);

  /// The address of a C string in global memory.
  Value text(const std::string &characters);
  /// The start of shared memory.
  Value sharedBase();

  ImplicitLocOpBuilder b;
  Facts facts;
  Cta *cta = nullptr;
  /// How many `hlgpu.issue_loads` have been emitted.
  int batches = 0;

private:
  /// The registers of all the values, in one list, and the reverse for values shaped `like` others.
  Values flatten(ValueRange values) const;
  void defineAll(ValueRange values, ValueRange like, ValueRange flat);
  LogicalResult emitLoop(scf::ForOp loop);
  LogicalResult emitIf(scf::IfOp branch);
  /// Emits all but the terminator.
  LogicalResult emitBlock(Block &block);
  LogicalResult emitWhile(scf::ForOp loop, hl::ContinueIfOp condition);
  LLVM::LLVMFuncOp declareFunction();

  hlgpu::LaunchOp launch;
  ModuleOp module;
  CodeSize codeSize;
  Value thread;
  DenseMap<Value, Values> lowered;
};

// pointwise.cpp
LogicalResult emitPointwise(Emitter &e, Operation *op);
void emitOp(Emitter &e, hl::SplatOp op);
void emitOp(Emitter &e, hl::IndexOp op);
void emitOp(Emitter &e, hl::BroadcastOp op);
void emitOp(Emitter &e, hl::TransposeOp op);
void emitOp(Emitter &e, hlgpu::SubtileOp op);
void emitOp(Emitter &e, hl::MaskOp op);
void emitOp(Emitter &e, hl::BitcastOp op);
void emitOp(Emitter &e, hl::Fp8CastOp op);
void emitOp(Emitter &e, hl::InlinePtxOp op);
/// For each register of a tile, whether it is within `extents`; null where that is certain.
Values withinExtents(Emitter &e, RankedTensorType tile, ValueRange extents);

// global_memory.cpp
void emitOp(Emitter &e, hl::LoadOp op);
void emitOp(Emitter &e, hl::GatherOp op);
void emitOp(Emitter &e, hl::ScatterOp op);
void emitOp(Emitter &e, hlgpu::IssueLoadsOp op);
void emitOp(Emitter &e, hl::StoreOp op);
void emitOp(Emitter &e, hlgpu::CopyAsyncOp op);
/// Null for no policy.
Value cachePolicy(Emitter &e, std::optional<hl::Eviction> eviction);

// atomics.cpp
void emitOp(Emitter &e, hl::AtomicOp op);

// print.cpp
void emitOp(Emitter &e, hl::PrintOp op);
void emitOp(Emitter &e, hl::ExpectOp op);

// shared_memory.cpp
void emitOp(Emitter &e, hlgpu::ReadOp op);
void emitOp(Emitter &e, hlgpu::WriteOp op);

/// The addresses at which one thread accesses a slot of a buffer.
class SlotAddresses {
public:
  /// `slot` is null for the first. `steps` are the thread's, as in a layout.
  SlotAddresses(Emitter &e, Value buffer, Value slot, ArrayRef<uint32_t> steps);
  /// The address of the element `position` on from the thread's first.
  Value at(uint32_t position);

private:
  Emitter &e;
  std::vector<uint32_t> swizzle;
  Value start, threadBytes;
  uint32_t threadMask = 0;
  int elementBytes;
};

// shuffles.cpp
void emitOp(Emitter &e, hlgpu::ConvertOp op);
void emitOp(Emitter &e, hlgpu::WarpReduceOp op);
void emitOp(Emitter &e, hlgpu::TakeOp op);
void emitOp(Emitter &e, hlgpu::CountOp op);
/// The value that another lane has.
Value shuffle(Emitter &e, NVVM::ShflKind kind, Value value, Value lane);

// sorting.cpp
void emitOp(Emitter &e, hlgpu::ExchangeOp op);

// mma.cpp
void emitOp(Emitter &e, hlgpu::MmaOp op);
/// One `mma.sync` of 16 rows and 8 columns, on the words of its operands.
Values multiplySync(Emitter &e, std::array<NVVM::MMATypes, 2> types, int64_t depth,
                    const Values &left, const Values &right, const Values &acc);

// split.cpp
void emitOp(Emitter &e, hlgpu::SplitOp op);
void emitOp(Emitter &e, hlgpu::RoundOp op);

} // namespace tilec::nvvm
