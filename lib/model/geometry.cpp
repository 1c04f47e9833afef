#include "model/geometry.h"

#include "base/error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tilec::model {

double Geometry::tiles() const {
  return std::accumulate(grid.begin(), grid.end(), 1.0, std::multiplies());
}

/// Sizes that were only guessed can make a kernel's own arithmetic fail.
static double countOf(const Formula &formula, const Values &values) try {
  return std::max<double>(formula(values), 0);
} catch (const Error &) {
  return 1;
}

Surveyor::Surveyor(const Sketch &sketch, const Body &body)
    : sketch(sketch), body(body), tensorElements(formulas(sketch.tensorElements, sketch.names)) {
  std::set<std::string> read;
  for (const Loop &loop : body.loops) {
    counts.push_back(formulas(loop.counts, sketch.names));
    for (const Expression &count : loop.counts)
      count.collectSizes(read);
  }
  isUneven = std::any_of(sketch.names.begin() + sketch.firstId(), sketch.names.end(),
                         [&](const std::string &id) { return read.contains(id); });
  for (const Block &block : sketch.blocks)
    lengths.push_back(block.length ? std::optional(Formula(*block.length, sketch.names))
                                   : std::nullopt);
}

/// Where tiles differ, a few are followed, whose numbers are spread evenly along every axis.
void Surveyor::countVisits(Values &values, int64_t parts, Geometry &geometry) const {
  const int samples = isUneven ? 8 : 1;
  std::vector<double> runs(body.loops.size());
  for (int sample = 0; sample < samples; ++sample) {
    for (size_t i = 0; i < body.loops.size(); ++i) {
      const Loop &loop = body.loops[i];
      double trips = 1;
      for (int id = loop.firstId; const Formula &formula : counts[i]) {
        const double count = countOf(formula, values);
        const int stratum = (sample * (2 * id + 1) + id) % samples;
        values.numbers[id++] = static_cast<int64_t>(count * (stratum + 0.5) / samples);
        trips *= count;
        if (i == 0 && sample == 0)
          geometry.grid.push_back(count);
      }
      const double entries = i == 0 ? 1 : runs[loop.parent];
      runs[i] = i == 0 ? 1 : entries * (loop.isDivisible ? std::ceil(trips / parts) : trips);
      Geometry::Visits &visits = geometry.loops[i];
      visits.entries += (trips > 0 ? entries : 0) / samples;
      visits.iterations += runs[i] / samples;
      visits.most = std::max(visits.most, runs[i]);
    }
  }
}

Geometry Surveyor::survey(const std::vector<int64_t> &sizes, const Choice &choice,
                          const LaunchChoice &launch) const {
  Values values{sketch.names, {}};
  values.numbers.reserve(sketch.names.size());
  for (const std::vector<int64_t> *part : {&sizes, &choice.blocks, &choice.tunables})
    values.numbers.insert(values.numbers.end(), part->begin(), part->end());
  values.numbers.resize(sketch.names.size());

  std::vector<double> filled(choice.blocks.begin(), choice.blocks.end());
  for (size_t i = 0; i < filled.size(); ++i)
    if (const double length = lengths[i] ? countOf(*lengths[i], values) : 0; length > 0)
      filled[i] = length / std::ceil(length / filled[i]);

  Geometry geometry;
  geometry.padded.reserve(sketch.extents.size());
  geometry.valid.reserve(sketch.extents.size());
  for (const Extent &extent : sketch.extents) {
    double valid = extent.fixed / (extent.isDivided ? launch.cluster : 1);
    double padded = std::bit_ceil(static_cast<uint64_t>(std::ceil(valid)));
    for (int block : extent.blocks) {
      padded *= std::bit_ceil<uint64_t>(choice.blocks[block]);
      valid *= filled[block];
    }
    geometry.padded.push_back(padded);
    geometry.valid.push_back(valid);
  }
  for (const Formula &elements : tensorElements)
    geometry.tensorElements.push_back(countOf(elements, values));
  geometry.loops.resize(body.loops.size());
  countVisits(values, launch.reduces ? launch.cluster : 1, geometry);
  return geometry;
}

} // namespace tilec::model
