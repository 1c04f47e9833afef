"""What LLVM and libdevice emit, against NumPy."""

import functools
import math

import numpy as np
import pytest
from clang_ptx import TARGETS, compile_cuda
from emulation import from_bf16, launch, on_device, poisoned, to_bf16

# The function in float64, the range to sample, and the error in ulps that CUDA documents for it.
FUNCTIONS = {
    "expf": (np.exp, (-100, 88), 2),
    "exp2f": (np.exp2, (-140, 127), 2),
    "expm1f": (np.expm1, (-3, 3), 1),
    "logf": (np.log, (1e-30, 100), 1),
    "log2f": (np.log2, (1e-30, 100), 1),
    "log1pf": (np.log1p, (-0.999, 5), 1),
    "tanhf": (np.tanh, (-10, 10), 2),
    "erff": (np.vectorize(math.erf), (-5, 5), 2),
    # Beyond 105615 these take a long path through a table and a local array.
    "sinf": (np.sin, (-3e5, 3e5), 2),
    "cosf": (np.cos, (-3e5, 3e5), 2),
    "atanf": (np.arctan, (-20, 20), 2),
    "rsqrtf": (lambda x: x**-0.5, (1e-30, 1e4), 2),
    "sqrtf": (np.sqrt, (0, 1e4), 1),
    "floorf": (np.floor, (-50, 50), 0),
    "ceilf": (np.ceil, (-50, 50), 0),
    "rintf": (np.rint, (-50, 50), 0),
    "roundf": (lambda x: np.trunc(x + np.copysign(0.5, x)), (-50, 50), 0),
}


@functools.cache
def math_kernels(target):
    source = "".join(
        f"""extern "C" DEVICE float __nv_{name}(float);
        KERNEL run_{name}(const float *x, float *y) {{ y[INDEX] = __nv_{name}(x[INDEX]); }}"""
        for name in FUNCTIONS
    )
    return compile_cuda(source, target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_libdevice(name, target):
    reference, bounds, ulps = FUNCTIONS[name]
    x = on_device(np.random.default_rng(0).uniform(*bounds, 4096).astype(np.float32))
    y = poisoned(x.shape)
    launch(math_kernels(target), x, y, grid=(32,), threads=128, entry=f"run_{name}")
    expected = reference(x.astype(np.float64)).astype(np.float32)
    np.testing.assert_array_max_ulp(y, expected, ulps)


def c_quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Python's integers are the reference; the result is then wrapped to the type.
INTEGER_EXPRESSIONS = {
    "a * b + a - b": lambda a, b: a * b + a - b,
    "a / (b | 1)": lambda a, b: c_quotient(a, b | 1),
    "a % (b | 1)": lambda a, b: a - c_quotient(a, b | 1) * (b | 1),
    "a / 7": lambda a, b: c_quotient(a, 7),
    "a >> (b & 7)": lambda a, b: a >> (b & 7),
    "a << (b & 7)": lambda a, b: a << (b & 7),
    "a >> 3 & 15": lambda a, b: a >> 3 & 15,
    "a < b ? a : b": min,
    "a < 0 ? -a : a": lambda a, b: abs(a),
    "(a > b) != (a & 1) ? ~a : a ^ b": lambda a, b: ~a if (a > b) != (a & 1) else a ^ b,
    "(signed char)a + (short)b": lambda a, b: (a + 128) % 256 - 128 + (b + 2**15) % 2**16 - 2**15,
    "__builtin_popcountll(a)": lambda a, b: (a % 2**64).bit_count(),
    "__builtin_clzll(a | 1)": lambda a, b: 64 - ((a | 1) % 2**64).bit_length(),
    "__builtin_bswap32(a)": lambda a, b: int.from_bytes((a % 2**32).to_bytes(4), "little"),
    "__builtin_bitreverse32(a)": lambda a, b: int(f"{a % 2**32:032b}"[::-1], 2),
    "__builtin_rotateleft32(a, b)": lambda a, b: (a % 2**32 * (2**32 + 1) << b % 32 >> 32) % 2**32,
    "((__int128)a * b + a) >> 40": lambda a, b: (a * b + a) >> 40,
}


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("sign", ["int", "uint"])
def test_integer_expressions(sign, bits):
    stores = "".join(
        f"out[{row} * 256 + INDEX] = {text};" for row, text in enumerate(INTEGER_EXPRESSIONS)
    )
    ptx = compile_cuda(f"""using T = __{sign.upper()}{bits}_TYPE__;
        KERNEL test(const T *x, T *out) {{ T a = x[INDEX], b = x[256 + INDEX]; {stores} }}""")
    dtype = np.dtype(f"{sign}{bits}")
    x = on_device(np.frombuffer(np.random.default_rng(1).bytes(512 * bits // 8), dtype))
    out = poisoned((len(INTEGER_EXPRESSIONS), 256), dtype)
    launch(ptx, x, out, grid=(2,), threads=128)
    for row, (text, reference) in zip(out, INTEGER_EXPRESSIONS.items(), strict=True):
        expected = [reference(int(a), int(b)) % 2**bits for a, b in x.reshape(2, -1).T]
        assert row.view(f"uint{bits}").tolist() == expected, text


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("element", ["float", "_Float16", "__bf16"])
def test_vector_arithmetic(element, target):
    ptx = compile_cuda(
        f"""typedef {element} V __attribute__((ext_vector_type(4)));
        KERNEL test(const V *x, V *out) {{
          V a = x[THREAD], b = x[32 + THREAD];
          out[THREAD] = a + b;
          out[32 + THREAD] = a * b;
          out[64 + THREAD] = a / b;
          out[96 + THREAD] = __builtin_elementwise_fma(a, b, -a);
          out[128 + THREAD] = __builtin_elementwise_maximum(__builtin_elementwise_abs(a), b);
          out[160 + THREAD] = a < b ? a.wzyx : b;
        }}""",
        target,
    )
    narrow = {"float": np.float32, "_Float16": np.float16, "__bf16": to_bf16}[element]
    x = on_device(narrow(np.random.default_rng(2).normal(size=(2, 32, 4))))
    out = poisoned((6, 32, 4), x.dtype)
    launch(ptx, x, out)
    a, b = (from_bf16(x) if element == "__bf16" else x).astype(np.float64)
    expected = [a + b, a * b, a / b, a * b - a, np.maximum(abs(a), b)]
    np.testing.assert_array_equal(out, narrow([*expected, np.where(a < b, a[:, ::-1], b)]))


def test_f32_arithmetic_on_16_bit_operands():
    ptx = compile_cuda(
        """KERNEL test(const _Float16 *x, float *y) {
          float a = x[THREAD], b = x[32 + THREAD], c = y[THREAD];
          y[THREAD] = a - c;
          y[32 + THREAD] = __builtin_fmaf(a, b, c);
        }""",
        "sm_100a",
    )
    assert "fma.rn.f32.f16" in ptx
    rng = np.random.default_rng(3)
    x = on_device(np.float16(rng.normal(size=(2, 32))))
    y = on_device(np.float32(rng.normal(size=(2, 32))))
    a, b, c = np.float64([*x, y[0]])
    launch(ptx, x, y)
    np.testing.assert_array_equal(y, np.float32([a - c, a * b + c]))


@pytest.mark.parametrize("seed", range(3))
def test_divergent_loops_reconverge_for_a_block_reduction(seed):
    ptx = compile_cuda("""
        KERNEL test(int *steps, int *total) {
          SHARED int partial[4];
          int count = 0;
          for (unsigned n = INDEX + 1; n != 1; ++count)
            if (__builtin_expect(n % 2, 0)) { n = 3 * n + 1; asm volatile(""); } else n /= 2;
          steps[INDEX] = count;
          for (int by = 16; by > 0; by /= 2)
            count += __nvvm_shfl_sync_bfly_i32(~0u, count, by, 31);
          if (THREAD % 32 == 0) partial[THREAD / 32] = count;
          __syncthreads();
          if (THREAD >= 4) return;
          __nvvm_atom_add_gen_i(total, partial[THREAD]);
        }""")

    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    steps, total = poisoned(1024, np.int32), on_device(np.zeros(1, np.int32))
    launch(ptx, steps, total, grid=(8,), threads=128, seed=seed)
    assert steps.tolist() == [collatz(n + 1) for n in range(1024)]
    assert total[0] == steps.sum()


def test_switch_constant_table_and_generic_pointer():
    cases = "".join(f'case {i}: *p += {i * i}; asm volatile("// {i}"); break;' for i in range(12))
    ptx = compile_cuda(f"""
        __attribute__((constant)) int primes[4] = {{2, 3, 5, 7}};
        KERNEL test(int *out) {{
          SHARED int scratch[32];
          int *p = THREAD % 2 ? &scratch[THREAD] : &out[THREAD];
          asm("" : "+l"(p));
          *p = primes[THREAD % 4];
          switch (THREAD) {{ {cases} }}
          out[32 + THREAD] = *p;
        }}""")
    out = poisoned(64, np.int32)
    launch(ptx, out)
    assert out[32:].tolist() == [[2, 3, 5, 7][t % 4] + t * t * (t < 12) for t in range(32)]
