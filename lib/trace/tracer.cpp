#include "trace/tracer.h"

#include "runtime/text.h"

namespace tilec::trace {

/// Far above any real kernel, and reached in well under a second by a C++ loop that never ends.
constexpr int64_t maxOps = 200'000;

Tracer &Tracer::at(Site site) {
  if (!active)
    failAt(site, "the language can only be used inside an HL_KERNEL");
  // What cannot see its own line, such as an assignment, is on that of the operation before it.
  if (site.line())
    active->site = site;
  return *active;
}

Tracer::Tracer(MLIRContext &context, StringRef name, Site site) : builder(&context), site(site) {
  kernel = make<hl::KernelOp>(name, hl::KernelOp::currentVersion, nullptr);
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
  static_assert(static_cast<int>(dsl::DType::Bool) == TILEC_BOOL, "the two enums must agree");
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

} // namespace tilec::trace
