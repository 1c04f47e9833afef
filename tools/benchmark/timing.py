"""Times GPU work with a cold L2 cache, by the method of GPU MODE's Helion Kernel Challenge."""

import functools
import statistics
from collections.abc import Callable

import torch

FLUSH_BYTES = 256 << 20
GRAPH_MICROSECONDS = 25_000
REPLAYS = 10


def time_microseconds(work: Callable[[], object]) -> float:
    """A CUDA graph of (zero 256 MB, work) pairs, less a graph of the zeroing alone.

    `work` must queue itself on PyTorch's current stream, which differs from call to call. As in the
    contest, all of it runs on a side stream, and the mean includes the replay that uploads a graph.
    """
    _warm_up()
    return _measure(work)


def glance_microseconds(work: Callable[[], object]) -> float:
    """Like `time_microseconds`, in a hundredth of the time. `work` must have run before.

    The card does not get hot in that time, so dots are a little faster.
    """
    _warm_up()
    buffer, stream = _glancing()

    def elapsed(enqueue: Callable[[], object]) -> float:
        # While the GPU does this, the host queues what is timed.
        buffer.zero_()
        return _elapsed(enqueue)

    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        count = min(1 << int(300 / elapsed(work)).bit_length(), 4)
        pairs, flushes = _pairs(count, work), _flushes(count)
        return statistics.median(
            (elapsed(pairs.replay) - elapsed(flushes.replay)) / count for _ in range(3)
        )


@functools.cache
def _glancing() -> tuple[torch.Tensor, torch.cuda.Stream]:
    return torch.empty(FLUSH_BYTES // 8, dtype=torch.int64, device="cuda"), torch.cuda.Stream()


@functools.cache
def _graph_pool() -> object:
    """What `work` allocates in one graph is then free for the next."""
    return torch.cuda.graph_pool_handle()


def _pairs(count: int, work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    # `torch.cuda.graph` would collect garbage first, which takes longer than all the rest.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(pool=_graph_pool())
    for _ in range(count):
        _glancing()[0].zero_()
        work()
    graph.capture_end()
    return graph


@functools.cache
def _flushes(count: int) -> torch.cuda.CUDAGraph:
    return _pairs(count, lambda: None)


@functools.cache
def _warm_up() -> None:
    """The contest discards a process's first measurement, which can be 0.4 us below all others."""
    counter = torch.zeros(1, device="cuda")
    _measure(lambda: counter.add_(1))


def _measure(work: Callable[[], object]) -> float:
    buffer = torch.empty(FLUSH_BYTES // 8, dtype=torch.int64, device="cuda")

    def repeat(count: int, after_flush: Callable[[], object]) -> None:
        for _ in range(count):
            buffer.zero_()
            after_flush()

    def capture(count: int, after_flush: Callable[[], object]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            repeat(count, after_flush)
        return graph

    # The side stream waits for no other, and the caller's inputs may still be in the making.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # Anything that compiles or loads on its first call must not do so inside a capture.
        repeat(1, work)
        count = max(10, int(5 * GRAPH_MICROSECONDS / _elapsed(lambda: repeat(5, work))))
        pairs, flushes = capture(count, work), capture(count, lambda: None)
        # The two graphs alternate, so that a drifting clock affects both alike.
        replays = [(_elapsed(flushes.replay), _elapsed(pairs.replay)) for _ in range(REPLAYS)]
    return statistics.mean(both - alone for alone, both in replays) / count


def _elapsed(enqueue: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    enqueue()
    stop.record()
    stop.synchronize()
    return 1000 * float(start.elapsed_time(stop))
