#include "driver/prediction.h"

#include "base/text.h"
#include "model/search.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace tilec {

using llvm::formatv;

Prediction::Prediction(const model::Sketch &sketch, const Target &target, const Config &config,
                       const Sizes &given) {
  const std::vector<int64_t> sizes = model::Search(sketch, target, Config()).likelySizes(given);
  const model::Estimator estimator(sketch, target);
  const model::Choice choice = model::Choice::of(config, sketch);
  for (size_t i = 0; i < sketch.launches.size(); ++i) {
    const model::Estimate estimate = estimator.estimate(i, sizes, choice);
    launches.push_back(formatv("{0:F1} us, bound by {1}; {2:F1} waves, with {3:F0} to an SM",
                               estimate.microseconds, estimate.bound, estimate.waves,
                               estimate.resident));
  }
  std::vector<std::string> dynamic;
  for (auto [size, value] : llvm::zip(sketch.signature.sizes, sizes))
    if (!size.value)
      dynamic.push_back(size.name + "=" + std::to_string(value));
  summary = formatv("predicted: {0:F1} us on the {1}{2}\n", estimator.microseconds(sizes, choice),
                    estimator.card.name, dynamic.empty() ? "" : ", at " + commaSeparated(dynamic));
}

std::string explainClasses(const std::vector<SizedConfig> &classes, const std::string &config) {
  if (classes.size() < 2)
    return "";
  std::string text = "variants by size, of which a call takes the first that suits it:\n";
  for (const SizedConfig &each : classes) {
    auto conditions = llvm::map_range(each.conditions, std::mem_fn(&Expression::str));
    text += formatv("  {0}{1}\n",
                    each.conditions.empty() ? "any other" : llvm::join(conditions, " and "),
                    each.config == config ? " (this one)" : "");
  }
  return text;
}

} // namespace tilec
