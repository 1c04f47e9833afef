"""Good PTX with one thing taken out or corrupted. Each fault must be found under every seed."""

import functools
import re

import pytest
from emulation import Fault, TensorMap
from witnesses import Attention, Matmul

POINTERS = Matmul("bf16", (64, 64, 64))
TMA = Matmul("bf16", (128, 128, 64), tma=True)
# Its operands pass through registers, so they reach shared memory by ordinary stores.
UNPIPELINED = Matmul("bf16", (64, 32, 16), transposed="a", stages=1)
SPECIALIZED = Matmul("bf16", (128, 128, 64), tma=True, specialize=True, transposed="b")
ATTENTION = Attention("bf16", (64, 64, 64))


@functools.cache
def build(witness, capability):
    return witness.build(capability)[0]


def check_reported(witness, capability, pattern, replacement, message):
    kernel = build(witness, capability)
    ptx, count = re.subn(pattern, replacement, kernel.ptx)
    assert count > 0
    for seed in range(5):
        with pytest.raises(Fault, match=rf"(?s)^\S+\.py:\d+: .*({message})"):
            kernel.run(ptx, seed)


@pytest.mark.parametrize(
    ("witness", "capability", "instruction", "message"),
    [
        (POINTERS, 80, "bar.sync", "race on shared|unwritten shared"),
        (POINTERS, 80, "cp.async.wait_group", "needs cp.async.wait_group"),
        (POINTERS, 80, "cp.async.commit_group", "needs cp.async.wait_group"),
        (POINTERS, 90, "wgmma.wait_group", "needs a wait for the MMA"),
        (ATTENTION, 90, "wgmma.wait_group", "used before its value has arrived"),
        (POINTERS, 90, "wgmma.fence", "missing wgmma.fence"),
        (UNPIPELINED, 90, "fence.proxy.async", "missing proxy fence"),
        (UNPIPELINED, 100, "fence.proxy.async", "missing proxy fence"),
        (TMA, 90, "fence.proxy.async", "missing proxy fence"),
        (TMA, 90, "mbarrier.arrive.expect_tx", "deadlock"),
        (TMA, 90, "mbarrier.init", "unwritten shared"),
        (TMA, 90, "cp.async.bulk.wait_group", "exits while this bulk copy"),
        (TMA, 100, "tcgen05.commit", "deadlock"),
        (TMA, 100, "tcgen05.wait::ld", "needs tcgen05.wait::ld"),
        (ATTENTION, 100, "tcgen05.wait::st", "needs tcgen05.wait::st"),
        (TMA, 100, "tcgen05.dealloc", "never freed"),
        (SPECIALIZED, 90, "mbarrier.arrive.shared", "deadlock"),
    ],
)
def test_removed_instruction(witness, capability, instruction, message):
    check_reported(witness, capability, rf"(@\S+ )?{instruction}[^;]*;", "", message)


@pytest.mark.parametrize("capability", [90, 100])
def test_removed_mbarrier_wait(capability):
    wait = r"mbarrier.try_wait\S+ complete[^;]*;"
    check_reported(TMA, capability, wait, "mov.pred complete, 1;", "wait on the copy's mbarrier")


def test_ring_slot_released_before_the_mma_has_read_it():
    wait = r"wgmma.wait_group.sync.aligned 1;"
    check_reported(TMA, 90, wait, wait.replace("1", "2"), "needs a wait for the MMA")


def test_too_few_bytes_expected():
    check_reported(TMA, 90, r"(expect_tx.*), 32768;", r"\1, 32752;", "deadlock.*-16 bytes")


@pytest.mark.parametrize(
    ("capability", "operand", "bit", "message"),
    [
        (90, "matrix", 15, "reserved bits are set"),
        (90, "matrix", 13, "out-of-bounds access"),
        (100, "matrix", 46, "needs bit 46"),
        (100, "matrix", 61, "no such swizzle"),
        (100, "instruction", 24, "M must be 64 or 128"),
        (100, "instruction", 8, "operand type 3"),
        (100, "instruction", 20, "race on shared"),
    ],
)
def test_corrupt_descriptor(capability, operand, bit, message):
    register, bits = (r"%rd\d+", 64) if operand == "matrix" else (r"%r\d+", 32)
    pattern = rf"((?:@\S+ )?(?:wgmma.mma_async|tcgen05.mma)[^;]*?[\]}}d]\d*, )({register})(,[^;]*;)"
    flipped = rf"{{ .reg .b{bits} bad; xor.b{bits} bad, \2, {1 << bit}; \1bad\3 }}"
    check_reported(TMA, capability, pattern, flipped, message)


def test_corrupt_tensor_map():
    kernel = TMA.build(90)[0]
    next(each for each in kernel.arguments if isinstance(each, TensorMap)).encoded[16] ^= 1
    with pytest.raises(Fault, match="tensor map is corrupt"):
        kernel.run()


def test_a_race_that_triton_itself_emits():
    """Triton 3.6.0 transposes this B through one buffer, which it refills while the MMA of the
    previous trip may still be reading it."""
    kernel = Matmul("tf32", (64, 64, 16), tma=True).build(100)[0]
    with pytest.raises(
        Fault, match=r"(?s)race on shared.*tcgen05\.mma.*at PTX line \d+ `st\.shared"
    ):
        kernel.run()
