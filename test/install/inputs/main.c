#include "fp8_quant.h"
#include "shift.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const tilec_kernel *shift, *quantise;
  float *x = (float *)calloc(16, sizeof *x), *y = x + 4, *codes = x + 8, *scales = x + 12;
  x[0] = 223.5F, x[3] = 447.5F;
  if (shift_get(TILEC_EMULATOR, &shift) || fp8_quant_get(TILEC_EMULATOR, &quantise) ||
      shift_launch_typed(shift, x, 2, y, 4, NULL) ||
      fp8_quant_launch_typed(quantise, y, codes, scales, 4, 2, NULL)) {
    puts(tilec_last_error());
    return 1;
  }
  printf("%g %g, %.2f %.2f\n", y[0], y[1], scales[0], scales[1]);
  if (shift_launch_typed(shift, x, 2, x, 4, NULL))
    puts(tilec_last_error());
  free(x);
  return 0;
}
