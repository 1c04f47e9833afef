#include "passes/nvvm/mbarriers.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

Cursor::Cursor(Emitter &e, Value variable, int64_t slots, bool moves)
    : e(e), variable(variable), count(LLVM::LoadOp::create(e.b, e.b.getI32Type(), variable)),
      slots(slots), moves(moves) {
  Value isOdd = e.fold<arith::CmpIOp>(CmpIPredicate::uge, count, e.i32(slots));
  slot = slots == 1
             ? e.i32(0)
             : e.fold<arith::SelectOp>(isOdd, e.fold<arith::SubIOp>(count, e.i32(slots)), count);
  parity = e.fold<arith::ExtUIOp>(e.b.getI32Type(), isOdd);
}

void Cursor::advance(Value enabled) {
  if (!moves)
    return;
  Value next = e.fold<arith::AddIOp>(count, e.i32(1));
  next = e.fold<arith::SelectOp>(e.fold<arith::CmpIOp>(CmpIPredicate::eq, next, e.i32(2 * slots)),
                                 e.i32(0), next);
  LLVM::StoreOp::create(e.b, enabled ? e.fold<arith::SelectOp>(enabled, next, count) : next,
                        variable);
}

ElectedBlock::ElectedBlock(Emitter &e, Value condition) : Instruction(e) {
  *this << "{\n\t.reg .pred elected;\n\t";
  if (condition)
    *this << "@!" << condition << " bra.uni skipped;\n\t";
  *this << "elect.sync _|elected, 0xffffffff;\n\t";
}

void ElectedBlock::close() { (*this << "skipped:\n\t}").emit(); }

void appendWait(Instruction &block, Value barrier, Value parity) {
  block << "{\n\t.reg .pred complete;\n\twaiting:\n\t"
        << "mbarrier.try_wait.parity.shared::cta.b64 complete, [" << barrier << "], " << parity
        << ";\n\t@!complete bra waiting;\n\t}\n\t";
}

void appendArrival(Instruction &block, Value barrier) {
  block << "@elected mbarrier.arrive.shared::cta.b64 _, [" << barrier << "];\n\t";
}

void appendRemoteArrival(Instruction &block, Value barrier, int64_t rank) {
  block << "{\n\t.reg .b32 remote;\n\tmapa.shared::cluster.u32 remote, " << barrier << ", "
        << Twine(rank) << ";\n\t@elected mbarrier.arrive.shared::cluster.b64 _, [remote];\n\t}\n\t";
}

void appendCommit(Instruction &block, Value barrier, StringRef ctaGroup, int64_t ctas) {
  // The mask of CTAs must be in a register.
  if (ctas > 1)
    block << "{\n\t.reg .b16 ctas;\n\tmov.b16 ctas, " << Twine((1 << ctas) - 1) << ";\n\t";
  block << "@elected tcgen05.commit" << ctaGroup << ".mbarrier::arrive::one.shared::cluster"
        << (ctas > 1 ? ".multicast::cluster" : "") << ".b64 [" << barrier
        << (ctas > 1 ? "], ctas;\n\t}\n\t" : "];\n\t");
}

} // namespace tilec::nvvm
