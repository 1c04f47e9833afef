#pragma once

#include <functional>

namespace tilec::cuda {

/// The microseconds that the work `enqueue` puts on a stream of the current context takes with a
/// cold L2 cache: a graph of (zero 256 MB, work) pairs, less a graph of the zeroing alone.
double timeWithColdCache(const std::function<void(void *stream)> &enqueue);

} // namespace tilec::cuda
