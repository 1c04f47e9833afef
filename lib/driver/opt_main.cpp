#include "driver/program.h"
#include "passes/pipeline.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>

int tilec::optMain(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  return asMainReturnCode(MlirOptMain(argc, argv, "Runs tilec's passes on IR\n", registry));
}
