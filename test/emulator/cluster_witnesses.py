"""Triton 3.9's cluster kernels. Each function gives one, its output and the right output."""

import functools

import numpy as np
from emulation import on_device, poisoned
from triton_ptx import Descriptor, compile_triton

TRIPS, DEPTH, CLUSTERS = 5, 64, 2


def _matrices(m, n):
    """Small integers, with a last tile of rows that is not full."""
    rng = np.random.default_rng(0)
    a = np.float16(rng.integers(-4, 5, (CLUSTERS * m - 24, TRIPS * DEPTH)))
    b = np.float16(rng.integers(-4, 5, (TRIPS * DEPTH, n)))
    return on_device(a), on_device(b), poisoned((len(a), n)), np.float64(a) @ np.float64(b)


def _gluon_matmul(function, capability, m, n, b_layout, **constants):
    a, b, c, expected = _matrices(m, n)
    by_rows = [[1 << bit, 0] for bit in range(len(b_layout))]
    arguments = [
        Descriptor(a, (m, DEPTH), 128, by_rows),
        Descriptor(b, (DEPTH, n), 128, b_layout),
        Descriptor(c, (m, n), 128, by_rows),
        np.int32(TRIPS),
    ]
    ctas = 1 << len(b_layout)
    kernel = compile_triton(function, arguments, constants, capability, (CLUSTERS,), num_ctas=ctas)
    return kernel, c, expected


@functools.cache
def hopper_multicast():
    return _gluon_matmul("hopper_multicast_matmul", 90, 128, 64, [[0, 0]])


@functools.cache
def blackwell_ring(ctas, rows, pairs):
    """A pair splits the columns of B, and the rest of the cluster gets it by multicast."""
    b_layout = [[0, int(pairs)]] + [[0, 0]] * (ctas == 4)
    function = "blackwell_cluster_matmul"
    return _gluon_matmul(function, 100, ctas * rows, 128, b_layout, rows=rows, pairs=pairs)


@functools.cache
def plain_matmul(capability):
    a, b, c, expected = _matrices(256, 64)
    arguments = [Descriptor(a, (256, DEPTH)), Descriptor(b, (DEPTH, 64)), Descriptor(c, (256, 64))]
    arguments.append(np.int32(TRIPS * DEPTH))
    return compile_triton("matmul", arguments, {}, capability, (CLUSTERS,), num_ctas=2), c, expected


@functools.cache
def softmax(ctas):
    """The CTAs share each row, and exchange partial results through one another's memory."""
    x = on_device(np.random.default_rng(0).normal(size=(3, 4096)).astype(np.float32))
    y, weights = poisoned(x.shape), np.exp(np.float64(x))
    kernel = compile_triton("softmax", [x, y], {"columns": 4096}, 90, (3,), num_ctas=ctas)
    return kernel, y, weights / weights.sum(1, keepdims=True)


@functools.cache
def asynchronous_store():
    source, target = on_device(np.arange(1024, dtype=np.float32)), poisoned(1024)
    kernel = compile_triton("store_asynchronously", [source, target], {}, 90, (1,), num_ctas=2)
    return kernel, target, source


@functools.cache
def work_stealing(ctas):
    """The kernel, and for each of 21 tiles each CTA's visits and the cluster that made them."""
    visits, owners = poisoned((21, ctas), np.int32), poisoned(21, np.int32)
    constants = {"cga_layout": ((0,),) * (ctas - 1)}
    kernel = compile_triton("steal_work", [visits, owners], constants, 100, (7, 3), num_ctas=ctas)
    return kernel, visits, owners
