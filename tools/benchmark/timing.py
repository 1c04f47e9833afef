"""Times GPU work with a cold L2 cache."""

import statistics
from collections.abc import Callable

import torch

FLUSH_BYTES = 256 << 20
PAIRS_PER_GRAPH = 50
REPLAYS = 9


def time_microseconds(work: Callable[[], object]) -> float:
    """A CUDA graph of (zero 256 MB, work) pairs, less a graph of the zeroing alone.

    `work` must queue itself on PyTorch's current stream, which differs from call to call.
    """
    # Anything that compiles or loads on its first call must not do so inside a capture.
    work()
    buffer = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")

    def capture(after_flush: Callable[[], object]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(PAIRS_PER_GRAPH):
                buffer.zero_()
                after_flush()
        # A graph's first replay also uploads it.
        graph.replay()
        return graph

    flushes, pairs = capture(lambda: None), capture(work)
    # The two graphs alternate, so that a drifting clock affects both alike.
    differences = [_replay(pairs) - _replay(flushes) for _ in range(REPLAYS)]
    return statistics.median(differences) / PAIRS_PER_GRAPH


def _replay(graph: torch.cuda.CUDAGraph) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    graph.replay()
    stop.record()
    stop.synchronize()
    return 1000 * float(start.elapsed_time(stop))
