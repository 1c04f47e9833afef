// The tilec language. A kernel is C++23 that runs once, at compile time, and records a program:
//
//   HL_KERNEL(scale) {
//     auto [N] = hl::dims("N");
//     auto x = hl::inout("x", hl::f32, {N});
//     for (auto i : hl::tile(N))
//       x[i] = x[i] * 2;
//   }
//
// docs/language.md has the rules. Everything here is a thin handle on state that the compiler
// keeps, and only light standard headers are included, because each compile parses them.
#pragma once

#if !defined(__cpp_multidimensional_subscript) && !defined(TILEC_TRACER)
#error "tilec kernels need C++23's x[a, b]: use g++ 12, clang 15 or later, with -std=c++2b"
#endif

#include "hl/loops.h"
#include "hl/signature.h"
#include "hl/swap.h"
#include "hl/tiles.h"

#define HL_KERNEL(name)                                                                            \
  static void hlKernel_##name();                                                                   \
  [[maybe_unused]] static const bool hlRegistered_##name =                                         \
      ::hl::detail::registerKernel(#name, hlKernel_##name);                                        \
  static void hlKernel_##name()

// tilec builds a kernel file into a program that traces it.
#ifdef TILEC_TRACE_MAIN
int main(int argc, char **argv) { return hl::detail::traceMain(argc, argv); }
#endif
