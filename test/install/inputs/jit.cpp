#include <tilec/compiler.h>
#include <tilec/runtime.h>

#include <cstdio>

int main(int, char **argv) try {
  const tilec::Compiled shift = tilec::compile(argv[1]);
  float x = 10, factor = 2, y = 0;
  const int64_t one = 1;
  const tilec_argument arguments[] = {{&x, TILEC_F32, 1, &one, nullptr},
                                      {&factor, TILEC_F32, 0, nullptr, nullptr},
                                      {&y, TILEC_F32, 1, &one, nullptr}};
  tilec_kernel *kernel = nullptr;
  if (tilec_load(shift.folder.c_str(), nullptr, nullptr, TILEC_EMULATOR, &kernel) ||
      tilec_launch(kernel, arguments, 3, nullptr))
    std::puts(tilec_last_error());
  std::printf("%s %s %g\n", shift.kernel.c_str(), shift.wasCached ? "cached" : "compiled", y);
  tilec_unload(kernel);
} catch (const tilec::CompileError &error) {
  std::printf("refused: %s\n", error.what());
}
