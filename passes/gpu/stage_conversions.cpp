#include "layout/conversion.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_STAGECONVERSIONS
#include "passes/passes.h.inc"

namespace {
struct StageConversions : impl::StageConversionsBase<StageConversions> {
  void runOnKernel() override {
    DenseMap<Value, Value> buffers;
    getOperation().walk([&](hlgpu::ConvertOp convert) {
      Value source = convert.getSource();
      if (layout::Conversion(hlgpu::layoutOf(source), hlgpu::layoutOf(convert.getType()),
                             hl::elementBytes(convert.getType().getElementType()))
              .kind != layout::Conversion::Kind::Shared)
        return;
      ImplicitLocOpBuilder b(convert.getLoc(), convert);
      Value &buffer = buffers[source];
      if (!buffer) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointAfterValue(source);
        buffer = hlgpu::AllocOp::create(b, convert.getType());
        hlgpu::WriteOp::create(b, source, buffer);
      }
      convert.replaceAllUsesWith(
          hlgpu::ReadOp::create(b, convert.getType(), buffer, nullptr).getResult());
      convert.erase();
    });
  }
};
} // namespace

} // namespace tilec
