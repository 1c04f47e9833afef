"""Variants by size: which one a call gets, when it is compiled, and what keeps its bits."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tilec

EXAMPLES = tilec.PREFIX / "share/tilec/kernels/examples"
# It adds the number of each tile, and so shows which config it was compiled with.
SHOWS_ITS_BLOCK = """
#include <tilec/hl.h>
HL_KERNEL(shown) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N}), y = hl::output("y", hl::f32, {N});
  for (auto i : hl::tile(N))
    y[i] = x[i] + i.id();
}"""


@pytest.fixture
def shown(tmp_path):
    rows = [({"N": [20, 40]}, 4), ({"N": [41, 100]}, 8), ({"N": [1000, None]}, 32), ({}, 16)]
    table = [{"set": sizes, "config": {"block_sizes": [block]}} for sizes, block in rows]
    table.append({"set": {"N": [30, 35]}, "unaligned": True, "config": {"block_sizes": [2]}})
    (tmp_path / "shown.configs.json").write_text(json.dumps({"version": 2, "rows": table}))
    (tmp_path / "shown.cpp").write_text(SHOWS_ITS_BLOCK)
    return tmp_path / "shown.cpp"


def block_at(kernel, length, offset=0):
    return int((kernel(np.zeros(length + offset, "f")[offset:]) == 0).sum())


def compiled_variants(kernel):
    return [each for each in json.loads(kernel._manifest)["variants"] if each["launches"]]


@pytest.mark.parametrize("lazy", [False, True])
def test_a_call_gets_the_row_whose_range_holds_its_size(shown, lazy):
    kernel = tilec.compile(shown, arch="sm_80", lazy=lazy)
    blocks = {19: 16, 20: 4, 32: 4, 40: 4, 41: 8, 100: 8, 101: 16, 999: 16, 1000: 32, 5000: 32}
    assert {length: block_at(kernel, length) for length in blocks} == blocks
    assert [block_at(kernel, length, offset=1) for length in (32, 40, 101)] == [2, 4, 16]


def test_a_fixed_size_takes_the_row_of_its_range(shown):
    assert block_at(tilec.compile(shown, arch="sm_80", N=64), 64) == 8


def test_a_variant_is_compiled_when_a_call_first_needs_it_from_the_source_as_it_was(shown):
    kernel = tilec.compile(shown, arch="sm_80")
    shown.write_text("This is no longer a kernel.")
    counts = [len(compiled_variants(kernel))]
    for length, block in ((200, 16), (24, 4), (28, 4), (64, 8)):
        assert block_at(kernel, length) == block
        counts.append(len(compiled_variants(kernel)))
    assert counts == [1, 1, 2, 2, 3]


def test_ranges_that_overlap_are_refused(shown):
    table = shown.with_suffix(".configs.json")
    table.write_text(table.read_text().replace("[41, 100]", "[40, 100]"))
    with pytest.raises(tilec.CompileError, match=r"row 2: the range N=40..100 overlaps N=20..40"):
        tilec.compile(shown, arch="sm_80")


def bf16(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(ml_dtypes.bfloat16)


def test_each_variant_of_a_matmul_is_right():
    matmul = tilec.compile(EXAMPLES / "matmul.cpp", arch="sm_90a", lazy=False)
    configs = [each["config"] for each in compiled_variants(matmul) if each["alignment"] > 1]
    assert 3 <= len(configs) <= 16
    a, b = bf16(72, 520), bf16(520, 136)
    for config in configs:
        kernel = tilec.compile(EXAMPLES / "matmul.cpp", arch="sm_90a", config=config)
        np.testing.assert_allclose(
            kernel(a, b).astype("d"), a.astype("d") @ b.astype("d"), 2**-7, 0.01
        )


@pytest.mark.parametrize(
    ("example", "settings", "inputs"),
    [
        (
            "matmul",
            {"dtype": "f16"},
            lambda m: [bf16(m, 2048).astype("e"), bf16(2048, 64).astype("e")],
        ),
        ("softmax", {"dtype": "f32", "N": 2000}, lambda m: [bf16(m, 2000).astype("f")]),
    ],
)
def test_batch_invariant_rows_have_the_same_bits_in_any_batch(example, settings, inputs):
    source, config = EXAMPLES / f"{example}.cpp", {"batch_invariant": True}
    rows = []
    # What is typical chooses the config, as a call's sizes would choose a variant.
    for typical in (1, 64, 1 << 20):
        hint = {"typical_sizes": {"M": typical}}
        kernel = tilec.compile(source, arch="sm_90a", config=config | hint, set=settings)
        rows += [kernel(*inputs(batch))[0].tobytes() for batch in (1, 70)]
    assert len(set(rows)) == 1


def test_without_it_the_order_of_sums_follows_the_size():
    source, x = EXAMPLES / "softmax.cpp", bf16(8, 2000).astype("f")
    kernels = (
        tilec.compile(
            source, arch="sm_90a", config={"typical_sizes": {"M": m}}, dtype="f32", N=2000
        )
        for m in (1, 1 << 20)
    )
    assert len({kernel(x).tobytes() for kernel in kernels}) == 2


def test_tune_writes_a_row_for_the_callers_sizes_and_leaves_its_arrays_alone(torch, cuda, tmp_path):
    source = Path(shutil.copy(EXAMPLES / "add.cpp", tmp_path))
    x = torch.randn(4096, dtype=torch.bfloat16, device=cuda)
    before = x.clone()
    add = tilec.tune(source, x, x, budget=2)
    assert torch.equal(x, before) and torch.equal(add(x, x), 2 * x)
    (row,) = json.loads(source.with_suffix(".configs.json").read_text())["rows"]
    assert row["set"]["N"] == [4096, 4096]
