"""Matmul and attention kernels in Triton, each with its inputs and its result in float64."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from emulation import TensorMap, from_bf16, on_device, poisoned, to_bf16
from triton_ptx import Descriptor, compile_triton


@triton.jit
def load_tile(
    source, row, column, rows, columns, height: tl.constexpr, width: tl.constexpr,
    tma: tl.constexpr, transposed: tl.constexpr,
):  # fmt: skip
    """The tile at (row, column) of a matrix, which may be stored as its transpose."""
    i = row + tl.arange(0, height)[:, None]
    j = column + tl.arange(0, width)[None, :]
    if tma:
        tile = source.load([column, row]).T if transposed else source.load([row, column])
    else:
        offsets = j * rows + i if transposed else i * columns + j
        tile = tl.load(source + offsets, mask=(i < rows) & (j < columns), other=0.0)
    return tile


@triton.jit
def store_tile(target, row, column, rows, columns, tile, tma: tl.constexpr):
    if tma:
        target.store([row, column], tile)
    else:
        i = row + tl.arange(0, tile.shape[0])[:, None]
        j = column + tl.arange(0, tile.shape[1])[None, :]
        tl.store(target + i * columns + j, tile, mask=(i < rows) & (j < columns))


@triton.jit
def matmul(
    a, b, c, m, n, k, bm: tl.constexpr, bn: tl.constexpr, bk: tl.constexpr, tma: tl.constexpr,
    ta: tl.constexpr, tb: tl.constexpr, specialize: tl.constexpr,
):  # fmt: skip
    row, column = tl.program_id(0) * bm, tl.program_id(1) * bn
    total = tl.zeros((bm, bn), tl.float32)
    for step in tl.range(0, k, bk, warp_specialize=specialize):
        left = load_tile(a, row, step, m, k, bm, bk, tma, ta)
        right = load_tile(b, step, column, k, n, bk, bn, tma, tb)
        total = tl.dot(left, right, total)
    # When Triton specialises for Hopper it cannot compile a TMA store, and it moves the second
    # warpgroup's rows twice if the store shares `row` with the loads.
    if specialize:
        row = tl.program_id(0).to(tl.int64) * bm
    store_tile(c, row, column, m, n, total, tma and not specialize)


@triton.jit
def attention(
    q, k, v, out, length, bm: tl.constexpr, bn: tl.constexpr, d: tl.constexpr, tma: tl.constexpr
):
    row = tl.program_id(0) * bm
    queries = load_tile(q, row, 0, length, d, bm, d, tma, False)
    peak = tl.full((bm,), -float("inf"), tl.float32)
    weight = tl.zeros((bm,), tl.float32)
    total = tl.zeros((bm, d), tl.float32)
    for step in range(0, row + bm, bn):
        scores = tl.dot(queries, load_tile(k, 0, step, d, length, d, bn, tma, True)) * d**-0.5
        causal = row + tl.arange(0, bm)[:, None] >= step + tl.arange(0, bn)[None, :]
        scores = tl.where(causal, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        values = load_tile(v, step, 0, length, d, bn, d, tma, False)
        total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
        weight, peak = weight * decay + tl.sum(weights, 1), new_peak
    store_tile(out, row, 0, length, d, total / weight[:, None], tma)


def random_matrix(rng, shape, dtype):
    """The stored array, and the values that a tensor core sees in it."""
    values = rng.normal(size=shape).astype(np.float32)
    if dtype == "bf16":
        return to_bf16(values), from_bf16(to_bf16(values)).astype(np.float64)
    if dtype == "f16":
        return np.float16(values), np.float16(values).astype(np.float64)
    if dtype == "e5m2":
        # Triton leaves a whole sum in wgmma's 14 bits, which hold sums of sixteenths exactly.
        bits = np.float16(np.round(values * 4) / 4).view(np.uint16) >> 8
        stored = bits.astype(np.uint8).view(ml_dtypes.float8_e5m2)
        return stored, (bits << 8).view(np.float16).astype(np.float64)
    return values, (values.view(np.uint32) & 0xFFFFE000).view(np.float32).astype(np.float64)


@dataclass(frozen=True)
class Witness:
    dtype: str
    block: tuple
    tma: bool = False
    warps: int = 4
    stages: int = 3
    specialize: bool = False

    def operand(self, array, block, transposed=False):
        if transposed:
            array, block = array.T, block[::-1]
        return Descriptor(on_device(array), block) if self.tma else on_device(array)

    def compile(self, function, arguments, constants, capability, grid):
        constants |= {"tma": self.tma, "specialize": self.specialize}
        constants = {name: constants[name] for name in function.arg_names[len(arguments) :]}
        options = {"num_warps": self.warps, "num_stages": self.stages}
        return compile_triton(function, arguments, constants, capability, grid, **options)


@dataclass(frozen=True)
class Matmul(Witness):
    transposed: str = ""

    def build(self, capability):
        """The kernel, its output, the right output and the tolerance. No extent fits its block."""
        (bm, bn, bk), (m, n, k) = self.block, (208, 176, 336)
        rng = np.random.default_rng(0)
        a, exact_a = random_matrix(rng, (m, k), self.dtype)
        b, exact_b = random_matrix(rng, (k, n), self.dtype)
        ta, tb, out = "a" in self.transposed, "b" in self.transposed, poisoned((m, n))
        arguments = [self.operand(a, (bm, bk), ta), self.operand(b, (bk, bn), tb)]
        target = Descriptor(out, (bm, bn)) if self.tma and not self.specialize else out
        arguments += [target, *np.int32([m, n, k])]
        constants = {"bm": bm, "bn": bn, "bk": bk, "ta": ta, "tb": tb}
        grid = (-(-m // bm), -(-n // bn))
        kernel = self.compile(matmul, arguments, constants, capability, grid)
        if self.specialize and capability == 90:
            # Each of two warpgroups gets half of A's tile, which the metadata does not say.
            kernel.arguments[0] = TensorMap(arguments[0].array, (bm // 2, bk), swizzle=3)
        return kernel, out, exact_a @ exact_b, 1e-4


@dataclass(frozen=True)
class Attention(Witness):
    def build(self, capability):
        (bm, bn, d), length = self.block, 304
        rng = np.random.default_rng(0)
        stored, (q, k, v) = random_matrix(rng, (3, length, d), self.dtype)
        out = poisoned((length, d))
        blocks = zip(stored, [bm, bn, bn], strict=True)
        arguments = [self.operand(array, (rows, d)) for array, rows in blocks]
        arguments += [Descriptor(out, (bm, d)) if self.tma else out, np.int32(length)]
        constants = {"bm": bm, "bn": bn, "d": d}
        kernel = self.compile(attention, arguments, constants, capability, (-(-length // bm),))
        weights = np.tril(np.exp(q @ k.T * d**-0.5))
        # The kernel narrows the weights to the operands' type.
        tolerance = abs(v).max() * (2**-9 if self.dtype == "bf16" else 2**-10)
        return kernel, out, weights @ v / weights.sum(1, keepdims=True), tolerance
