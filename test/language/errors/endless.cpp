// RUN: %rejected tilec compile %s --emit hl | FileCheck %s
// CHECK: endless.cpp:7: error: the kernel file was still running after 10 s of tracing
#include <tilec/hl.h>
#include <unistd.h>

HL_KERNEL(endless) {
  for ([[maybe_unused]] auto size = hl::dims("N");;)
    sleep(1);
}
