#include "emulator/instructions/opcodes.h"

namespace tilec::emulator {

const OpcodeTable &opcodes() {
  static const OpcodeTable table = [] {
    OpcodeTable all = {{"atom", decodeAtomic},
                       {"red", decodeAtomic},
                       {"call", decodeCall},
                       {"cvt", decodeConvert},
                       {"cp", decodeCopy},
                       {"fail", decodeFail},
                       {"ldmatrix", decodeMatrixTransfer},
                       {"stmatrix", decodeMatrixTransfer},
                       {"movmatrix", decodeMatrixTranspose},
                       {"mbarrier", decodeMbarrier},
                       {"mma", decodeMma},
                       {"wgmma", decodeWgmma},
                       {"tcgen05", decodeTcgen05}};
    for (auto family : {integerOpcodes, floatOpcodes, bitOpcodes, compareOpcodes, controlOpcodes,
                        memoryOpcodes, warpOpcodes, clusterOpcodes})
      all.merge(family());
    return all;
  }();
  return table;
}

} // namespace tilec::emulator
