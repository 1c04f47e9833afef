#include "trace/tracer.h"

#include "base/text.h"

namespace tilec::trace {

/// Far above any real kernel, and reached in well under a second by a C++ loop that never ends.
constexpr int64_t maxOps = 200'000;

Tracer &Tracer::at(Site site) {
  if (!active)
    failAt(site, "the language can only be used inside an HL_KERNEL");
  // What a header does for the kernel, ours or the standard library's, is on the kernel's line.
  StringRef file = site.file_name();
  if (site.line() && !active->sameLine && !file.contains("/tilec/hl/") && !file.contains("/c++/"))
    active->site = site;
  return *active;
}

Tracer::Tracer(MLIRContext &context, StringRef name, Site site) : builder(&context), site(site) {
  kernel = make<hl::KernelOp>(name);
  builder.createBlock(&kernel.getRegion());
  scopes.emplace_back().open = true;
}

// g++ and clang disagree about columns.
Location Tracer::loc() {
  return FileLineColLoc::get(builder.getStringAttr(site.file_name()), site.line(), 0);
}

void Tracer::countOp() {
  if (++ops > maxOps)
    fail("the kernel has more than {0} operations; a C++ loop is unrolled, so use hl::tile or "
         "hl::grid for a long one",
         maxOps);
}

Type Tracer::typeOf(dsl::DType dtype) {
  static_assert(static_cast<int>(dsl::DType::E2M1) == TILEC_E2M1, "the two enums must agree");
  return hl::elementType(builder.getContext(), static_cast<DType>(dtype));
}

std::string Tracer::describe(ArrayRef<Axis> axes) {
  auto spell = [&](Axis axis) {
    return axis.isTuned() ? "tuned block " + std::to_string(axis.block) : std::to_string(axis.size);
  };
  return "[" + commaSeparated(axes, spell) + "]";
}

std::string Tracer::describe(Type type) {
  std::string name(dtypes[*hl::dtypeOf(getElementTypeOrSelf(type))].name);
  return isa<RankedTensorType>(type) ? name + describe(hl::axesOf(type)) : name;
}

std::string Tracer::explainBlocks(const std::string &message) {
  std::string text = message;
  for (auto [index, value] : llvm::enumerate(blocks)) {
    std::string name = "tuned block " + std::to_string(index);
    if (!StringRef(message).contains(name + ",") && !StringRef(message).contains(name + "]"))
      continue;
    auto block = value.getDefiningOp<hl::BlockOp>();
    text += llvm::formatv("; {0} is from line {1}", name,
                          cast<FileLineColLoc>(block.getLoc()).getLine());
    if (auto clamped = block.getLength().getDefiningOp<arith::MaxSIOp>())
      if (std::optional<Expression> length = asSize(clamped.getLhs()))
        text += ", over " + length->str();
  }
  return text;
}

int Tracer::axisNumber(int axis, int rank, StringRef verb, StringRef of) {
  if (axis < -rank || axis >= rank)
    fail("cannot {0} axis {1} of {2}, which has rank {3}", verb, axis, of, rank);
  return (axis + rank) % rank;
}

} // namespace tilec::trace
