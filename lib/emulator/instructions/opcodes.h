// Each file of this folder decodes and executes one family of instructions.
#pragma once

#include "emulator/cluster.h"
#include "emulator/decoder.h"

namespace tilec::emulator {

const OpcodeTable &opcodes();

OpcodeTable bitOpcodes();
OpcodeTable clusterOpcodes();
OpcodeTable compareOpcodes();
OpcodeTable controlOpcodes();
OpcodeTable floatOpcodes();
OpcodeTable integerOpcodes();
OpcodeTable memoryOpcodes();
OpcodeTable warpOpcodes();

Action decodeAsyncStore(Decoder &decoder);
Action decodeAtomic(Decoder &decoder);
Action decodeBulkCopy(Decoder &decoder);
Action decodeCall(Decoder &decoder);
Action decodeClusterBarrier(Decoder &decoder);
Action decodeConvert(Decoder &decoder);
Action decodeCopy(Decoder &decoder);
Action decodeFail(Decoder &decoder);
Action decodeMatrixTransfer(Decoder &decoder);
Action decodeMatrixTranspose(Decoder &decoder);
Action decodeMbarrier(Decoder &decoder);
Action decodeMma(Decoder &decoder);
Action decodeTcgen05(Decoder &decoder);
Action decodeTcgen05Copy(Decoder &decoder, unsigned ctas);
Action decodeTcgen05Mma(Decoder &decoder, unsigned ctas);
Action decodeWgmma(Decoder &decoder);

/// Opcodes such as `add` serve both families: the integer one reads the type and passes these on.
Action decodeFloatArithmetic(Decoder &decoder, Type type);

/// For hints, and for orderings that the emulator's own execution already gives.
inline void doNothing(Warp &, LaneMask) {}

} // namespace tilec::emulator
