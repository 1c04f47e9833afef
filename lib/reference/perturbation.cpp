#include "reference/perturbation.h"

#include "dialects/hl/access.h"
#include "reference/spacing.h"

namespace tilec::reference {

/// The relative error given to an f32 operation. It is 32 times what one rounding may add, since a
/// GPU's functions are a few ulps off and its sums round many times.
constexpr double f32Error = 0x1p-19, f64Error = 0x1p-48;

static double operationError(DType dtype) { return dtype == TILEC_F64 ? f64Error : f32Error; }

/// The relative error of one product in a dot, as docs/language.md allows it.
static double productError(hl::DotOp dot) {
  Type element = dot.getLhs().getType().getElementType();
  // On an H100, 128 positive fp8 products add up to 2^-11 less than they should.
  if (hl::isFp8(element) && !dot.isScaled())
    return 0x1p-11;
  if (element.isF32() && dot.getPrecision() == hl::Precision::Tf32)
    return 0x1p-10;
  if (element.isF32() && dot.getPrecision() == hl::Precision::Bf16x3)
    return 0x1p-15;
  return operationError(dtypeOf(dot));
}

static bool isRead(hl::TensorOp tensor) {
  auto reads = [&](hl::Access access) {
    return access->getNumResults() && hl::argumentOf(access.getTensor()) == tensor
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return tensor->getParentOp()->walk(reads).wasInterrupted();
}

/// Whether the value only leaves the kernel, or is only taken as bits.
static bool isFinal(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    if (auto access = dyn_cast<hl::Access>(user))
      return !isRead(hl::argumentOf(access.getTensor()));
    bool moves = isa<hl::ReshapeOp, hl::TransposeOp, hl::BroadcastOp, hl::SplatOp, hl::ItemOp,
                     hl::SliceOp, hl::MaskOp, arith::SelectOp>(user);
    return isa<hl::BitcastOp>(user) || (moves && isFinal(user->getResult(0)));
  });
}

// The last rounding of an output is not perturbed. The tolerance already allows each element one
// ulp, and it shares deviations among neighbours, where one ulp of an 8-bit float would hide real
// faults. So would a factor of two in an e8m0, which moves only when what it is rounded from does.
bool Perturbation::affects(Value result) {
  auto [entry, isNew] = affected.try_emplace(result);
  if (DType dtype = dtypeOf(result); isNew)
    entry->second = dtypes[dtype].isFloat && dtype != TILEC_E8M0 &&
                    (dtypes[dtype].bytes >= 4 || !isFinal(result));
  return entry->second;
}

double Perturbation::draw() {
  double uniform = static_cast<double>(static_cast<int64_t>(generator())) * 0x1p-63;
  return sign * (uniform + std::copysign(0.5, uniform));
}

double Perturbation::round(DType dtype, double exact) {
  // Exact elements draw an error too, so that both runs of a mirrored pair draw the same for each
  // element.
  double error = draw(), rounded = narrowed(dtype, {.real = exact}).real;
  // An f64 has been rounded already. One whose last bits are all zero is taken to be exact.
  bool isExact = dtype == TILEC_F64 ? !(std::bit_cast<uint64_t>(exact) & 0xfff) : rounded == exact;
  if (isExact || !std::isfinite(rounded) || rounded == 0)
    return rounded;
  double step = dtypes[dtype].bytes >= 4 ? rounded * operationError(dtype) * error
                                         : std::copysign(spacing(dtype, rounded), error);
  double moved = narrowed(dtype, {.real = rounded + step}).real;
  return std::isfinite(moved) ? moved : rounded;
}

void Perturbation::scale(Tile &tile, double bias, double spread) {
  for (Number &lane : tile.data)
    lane.real *= 1 + sign * bias + spread * draw();
}

void Perturbation::perturbTerms(DType dtype, Tile &terms) {
  scale(terms, 0, operationError(dtype));
}

// The errors of similar operands do not cancel, hence the bias.
void Perturbation::perturbLhs(hl::DotOp dot, Tile &lhs) {
  scale(lhs, productError(dot) / 2, productError(dot));
}

// Tensor cores truncate their accumulator once for every 8 or more products.
void Perturbation::perturbSums(int64_t depth, Tile &sums) {
  scale(sums, static_cast<double>(depth) / 8 * 0x1p-24, 0);
}

// The emulator rounds an approximate instruction correctly, which a GPU does not.
void Perturbation::perturbResult(hl::InlinePtxOp op, DType dtype, Tile &result) {
  if (!dtypes[dtype].isFloat || !op.getText().contains(".approx"))
    return;
  double error = op.getText().contains("tanh.approx") ? 0x1p-11 : f32Error;
  scale(result, 0, std::max(error, spacing(dtype, 1)));
  for (Number &lane : result.data)
    lane = narrowed(dtype, lane);
}

} // namespace tilec::reference
