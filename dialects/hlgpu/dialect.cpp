#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/TypeUtilities.h>

#include "dialects/hlgpu/dialects.cpp.inc"
#include "dialects/hlgpu/enums.cpp.inc"
#include "dialects/hlgpu/op-interfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hlgpu/attrdefs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hlgpu/typedefs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/hlgpu/ops.cpp.inc"

namespace tilec::hlgpu {

namespace {
/// Prints each layout once, at the top of the module.
struct LayoutAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    if (!isa<LayoutAttr>(attribute))
      return AliasResult::NoAlias;
    os << "layout";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void HLGPUDialect::initialize() {
  addAttributes<LayoutAttr, EngineChoiceAttr, TransportChoiceAttr, RoleChoiceAttr, VetoAttr>();
  addTypes<BufferType>();
  addInterfaces<LayoutAliases>();
  addOperations<
#define GET_OP_LIST
#include "dialects/hlgpu/ops.cpp.inc"
      >();
}

LogicalResult LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                         function_ref<InFlightDiagnostic()> emitError) const {
  if (!llvm::all_of(shape, [](int64_t size) { return size > 0 && llvm::isPowerOf2_64(size); }))
    return emitError() << "a tile with a layout has sizes that are powers of two";
  if (getLanes().size() != layout::laneBits)
    return emitError() << "a layout has 5 lane steps, not " << getLanes().size();
  uint32_t unused = ShapedType::getNumElements(shape) - 1;
  for (uint32_t step : llvm::concat<const uint32_t>(getLanes(), getWarps())) {
    if (std::popcount(step) > 1 || (step & ~unused))
      return emitError() << "layout step " << step
                         << " is neither 0 nor an unused power of two within the tile";
    unused &= ~step;
  }
  return success();
}

Layout layoutOf(RankedTensorType type) {
  auto attribute = cast<LayoutAttr>(type.getEncoding());
  Layout result{static_cast<uint32_t>(type.getNumElements()), attribute.getLanes().vec()};
  llvm::append_range(result.threads, attribute.getWarps());
  return result;
}

RankedTensorType withLayout(RankedTensorType type, const Layout &layout) {
  ArrayRef<uint32_t> steps = layout.threads;
  return type.cloneWithEncoding(LayoutAttr::get(
      type.getContext(), steps.take_front(layout::laneBits), steps.drop_front(layout::laneBits)));
}

int64_t registersFor(Value tile) {
  int bytes = hl::elementBytes(hl::tileTypeOf(tile).getElementType());
  return llvm::divideCeil(layoutOf(tile).registerCount() * bytes, 4);
}

bool isZeroTile(Value tile) {
  auto splat = tile.getDefiningOp<hl::SplatOp>();
  return splat && (matchPattern(splat.getValue(), m_PosZeroFloat()) ||
                   matchPattern(splat.getValue(), m_Zero()));
}

uint32_t repeatedBits(hl::BroadcastOp broadcast) {
  uint32_t bits = 0;
  for (auto [axis, size] : llvm::enumerate(broadcast.getSource().getType().getShape()))
    if (size == 1)
      bits |= layout::axisMask(broadcast.getType().getShape(), axis);
  return bits;
}

Layout layoutOf(CopyAsyncOp copy) {
  return Layout::blocked(copy.getTileType().getNumElements(), copy.getWidth(),
                         roleOf(copy).getWarps());
}

} // namespace tilec::hlgpu
