#include "model/card.h"

#include <algorithm>

namespace tilec::model {

// Each row has the boost clock, the dense bf16 rate with f32 sums, the memory bandwidth and the
// size of L2 from the NVIDIA document named above it.
static const Card cards[] = {
    // The Blackwell datasheet, for one GPU of an HGX B200: 2,250 TFLOP/s. It gives no clock, so
    // this is the one at which 148 multiprocessors reach that rate.
    {"B200", "sm_100a", 1856, 4096, 7.7e6, 126 << 20},
    // The RTX Blackwell GPU Architecture whitepaper: 209.5 TFLOP/s.
    {"RTX 5090", "sm_120", 2407, 256, 1.792e6, 96 << 20},
    // The H100 Tensor Core GPU Architecture whitepaper, for the SXM5 card: 989 TFLOP/s.
    {"H100", "sm_90a", 1830, 2048, 3.352e6, 50 << 20},
    // The H200 datasheet, but for L2, whose size is as the driver reports it.
    {"H200", "", 1830, 2048, 4.8e6, 60 << 20},
    // The Ada GPU Architecture whitepaper: 165 TFLOP/s.
    {"RTX 4090", "sm_89", 2520, 256, 1.008e6, 72 << 20},
    // The Ampere GA102 GPU Architecture whitepaper: 71 TFLOP/s.
    {"RTX 3090", "sm_86", 1695, 256, 0.936e6, 6 << 20},
    // The A100 datasheet, for the SXM card of 80 GB: 312 TFLOP/s.
    {"A100", "sm_80", 1410, 1024, 2.039e6, 40 << 20}};

const Card &Card::of(const Target &target) {
  const Card *found = std::ranges::find(cards, target.arch, &Card::arch);
  return found != std::end(cards) ? *found : of(Target::named(target.relative));
}

const Card *Card::called(std::string_view device) {
  const Card *found = std::ranges::find_if(
      cards, [&](const Card &card) { return device.find(card.name) != std::string_view::npos; });
  return found != std::end(cards) ? found : nullptr;
}

} // namespace tilec::model
