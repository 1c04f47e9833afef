"""The language's rules in NumPy, for as much of it as the random kernels use.

This is written from docs/language.md and shares nothing with the tracer, so it can catch the faults
that the compiler and the reference evaluator have in common. Where it disagrees with tilec, the
document decides. A kernel's meaning imports it as `hl`, and so reads like the C++.
"""

# ruff: noqa: F401

from random_kernels.model.dtypes import (
    bf16,
    boolean,
    e2m1,
    e4m3,
    e5m2,
    e8m0,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
)
from random_kernels.model.loops import grid, slice, span, tile
from random_kernels.model.operations import (
    abs,
    amax,
    amin,
    argmax,
    argsort,
    bf16x3,
    bitcast,
    cdiv,
    clamp,
    concat,
    cumsum,
    dot,
    exp,
    exp2,
    expect,
    floor,
    floordiv,
    full,
    histogram,
    ieee,
    inf,
    log,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    pow,
    reduce,
    relu,
    reshape,
    reverse,
    rsqrt,
    scaledDot,
    scan,
    sort,
    sqrt,
    sum,
    tanh,
    tf32,
    tf32x3,
    topk,
    where,
)
from random_kernels.model.tensors import (
    acqRel,
    acquire,
    atomicAdd,
    atomicMax,
    atomicMin,
    atomicXor,
    load,
    release,
    signal,
    store,
    wait,
)
from random_kernels.model.values import Value
from random_kernels.model.variables import carry
