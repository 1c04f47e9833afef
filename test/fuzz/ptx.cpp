#include "emulator/emulator.h"

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) try {
  const tilec::emulator::Program program({bytes, size});
  return 0;
} catch (const tilec::emulator::Fault &) {
  return 0;
}
