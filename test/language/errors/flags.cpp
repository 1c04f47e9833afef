// A flag is no axis, and an axis no flag. A compiler reports each template's fault only once, so
// each call has a compile of its own.
// DEFINE: %{call} =
// DEFINE: %{compile} = c++ -std=c++2b -fsyntax-only -I %kernels/../include '-DCALL=%{call}' %s
// DEFINE: %{reject} = not %{compile} 2>&1 | FileCheck %s --check-prefix
// AXIS: error: static{{.}}assert{{.*}}an axis is a C++ integer, and comes before hl::keepdim
// FLAG: error: static{{.}}assert{{.*}}a flag is hl::keepdim for a reduction, hl::reverse for a scan

// REDEFINE: %{call} = hl::cumsum(x, hl::reverse)
// RUN: %{reject} AXIS
// REDEFINE: %{call} = hl::sum(x, hl::keepdim)
// RUN: %{reject} AXIS
// REDEFINE: %{call} = hl::sum(x, 0, 1)
// RUN: %{reject} FLAG
// REDEFINE: %{call} = hl::argmax(x, true)
// RUN: %{reject} AXIS
// REDEFINE: %{call} = hl::amax(x, 0.5)
// RUN: %{reject} AXIS
// REDEFINE: %{call} = hl::concat({x, x}, hl::keepdim)
// RUN: %{reject} AXIS
// REDEFINE: %{call} = hl::mean(x, 0, hl::reverse)
// RUN: %{reject} FLAG
// REDEFINE: %{call} = hl::scan(add, x, 0, hl::keepdim)
// RUN: %{reject} FLAG
// REDEFINE: %{call} = hl::reduce(add, x, 0, -1)
// RUN: %{reject} FLAG

// A flag may still be chosen while tracing.
// REDEFINE: %{call} = hl::sum(x, std::size_t{0}, true), hl::cumsum(x, 0, backwards ? hl::reverse : false)
// RUN: %{compile}
#include <tilec/hl.h>

void use(const hl::Value &x, bool backwards) {
  auto add = [](auto a, auto b) { return a + b; };
  CALL;
}
