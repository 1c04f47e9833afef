// Swapping variables, and vectors of them, with the standard library's own spelling.
#pragma once

#include "loops.h"
#include "tensors.h"

namespace hl::detail {

inline bool isOuter(const Range &range) { return isOuter(range.start); }
inline bool isOuter(const Span &span) { return isOuter(span.begin); }

/// Makes `site` the line that errors are reported at.
void setLine(Site site);
/// Reports that an outer variable is being destroyed, unless by an exception.
void refuseDestruction();

/// Vectors swap by trading buffers, which the tracer would not see. `std/vector` calls this
/// instead.
template <typename Vector>
void swapVectors(Vector &a, Vector &b) {
  bool carries = false;
  for (const Vector *vector : {&a, &b})
    for (const auto &element : *vector)
      carries = carries || isOuter(element);
  if (carries && a.size() == b.size()) {
    for (std::size_t i = 0; i < a.size(); ++i)
      std::swap(a[i], b[i]);
  } else if (carries) {
    refuseDestruction();
  } else {
    Vector held = std::move(a);
    a = std::move(b);
    b = std::move(held);
  }
}

} // namespace hl::detail

// These do what the general one does, but tell the tracer the caller's line. Only an overload in
// `std` itself can, since authors write the name qualified.
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-std-namespace-modification)
#define HL_SWAP(Type)                                                                              \
  inline void swap(Type &a, Type &b, hl::detail::Site site = hl::detail::Site::current()) {        \
    hl::detail::setLine(site);                                                                     \
    a = std::exchange(b, a);                                                                       \
  }
namespace std {
HL_SWAP(hl::Value)
HL_SWAP(hl::Range)
HL_SWAP(hl::Span)
HL_SWAP(hl::Tensor)
} // namespace std
#undef HL_SWAP
// NOLINTEND(bugprone-macro-parentheses, bugprone-std-namespace-modification)
