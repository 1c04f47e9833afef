"""The five ops in kernels/, with the configs that they get by default."""

import json
import re

import numpy as np
import pytest
from benchmark.ops import OPS, tolerance_used
from execution.devices import ENGINES, SHIPPED, Device, compile_folder, source_flags, tilec

# The sizes that are a tile's extent, which every compile must fix.
EXTENTS = ("W", "G", "K", "V")
# Heads of 100 already take tiles of 128.
SHAPES = {name: [s for s in op.untimed_shapes if s[3:] != (128, 128)] for name, op in OPS.items()}


def extents(op, shape):
    return tuple((name, size) for name, size in op.sizes(shape).items() if name in EXTENTS)


def assert_within_tolerance(kernel, op, shape):
    for decay in op.decays:
        inputs = op.inputs(shape, decay)
        results = kernel.run(inputs, op.output_shapes(shape))
        for name, expected in op.reference(shape, inputs).items():
            assert tolerance_used(results[name], expected) <= 1, (name, shape, decay)


def spelled(value):
    return ",".join(map(str, value)).replace("'", "") if isinstance(value, tuple) else None


@pytest.mark.parametrize(
    ("name", "shape"), [(n, shape) for n in OPS for shape in SHAPES[n]], ids=spelled
)
def test_fixed_sizes(target, name, shape):
    op = OPS[name]
    assert_within_tolerance(target.load(SHIPPED / f"{name}.cpp", **op.sizes(shape)), op, shape)


@pytest.mark.parametrize(
    ("name", "fixed"),
    sorted({(n, extents(op, shape)) for n, op in OPS.items() for shape in SHAPES[n]}),
    ids=spelled,
)
def test_dynamic_sizes(target, name, fixed):
    op = OPS[name]
    kernel = target.load(SHIPPED / f"{name}.cpp", **dict(fixed))
    for shape in SHAPES[name]:
        if extents(op, shape) == fixed:
            assert_within_tolerance(kernel, op, shape)


@pytest.mark.parametrize("name", ["gdn_chunk_fwd_h", "gdn_chunk_fwd_o"])
def test_every_run_gives_the_same_bits(device, name, monkeypatch):
    op, shape = OPS[name], (2, 200, 3, 64, 64)
    kernel = device.load(SHIPPED / f"{name}.cpp", **op.sizes(shape))
    inputs = op.inputs(shape)
    first = kernel.run(inputs, op.output_shapes(shape))
    assert all(np.isfinite(result).all() for result in first.values())
    for seed in range(1, 20 if device.name == "gpu" else 3):
        monkeypatch.setenv("TILEC_EMULATOR_SEED", str(seed))
        kernel.check(inputs, first)


@pytest.mark.parametrize(("shape", "pieces"), [((2, 420, 2, 32, 24), 3), ((1, 130, 1, 20, 16), 8)])
def test_a_recurrence_in_pieces_of_which_some_may_be_empty(device, shape, pieces):
    op = OPS["gdn_chunk_fwd_h"]
    kernel = device.load(SHIPPED / f"{op.name}.cpp", **op.sizes(shape), pieces=pieces)
    assert_within_tolerance(kernel, op, shape)


def test_quantising_takes_each_scale_from_a_whole_group_of_512(device):
    op, shape = OPS["fp8_quant"], (7, 4096, 512)
    assert_within_tolerance(device.load(SHIPPED / "fp8_quant.cpp", G=512), op, shape)


def test_a_recurrence_over_no_tokens_stores_nothing(device):
    op, shape = OPS["gdn_chunk_fwd_h"], (2, 0, 3, 16, 16)
    inputs = {name: x[:, :0] for name, x in op.inputs((2, 1, 3, 16, 16)).items()}
    empty = {name: np.empty(sizes) for name, sizes in op.output_shapes(shape).items()}
    device.load(SHIPPED / "gdn_chunk_fwd_h.cpp", K=16, V=16).check(inputs, empty)


def test_conv_of_ragged_lengths(device):
    kernel = device.load(SHIPPED / "causal_conv1d.cpp", W=5)
    for length in (1, 3, 63, 65, 129, 1026, 4099):
        assert_within_tolerance(kernel, OPS["causal_conv1d"], (2, 3, length, 5))


# What to compile a row with, where it does not say.
TYPICAL = {name: dict(extents(op, op.ranked_shapes[0])) for name, op in OPS.items()} | {
    "causal_conv1d_update": {"W": 4, "L": 3, "dtype": "bf16"},
    "causal_conv1d_states": {},
    "rms_norm_gated": {"N": 192},
    "gated_delta_rule": {"H": 2, "HV": 8, "K": 128, "V": 128},
    "gated_delta_rule_step": {"K": 256, "V": 128},
    "causal_conv1d_backward": {"W": 4, "dtype": "bf16", "silu": True},
}


def table_rows(names):
    for name in sorted(names):
        table = json.loads((SHIPPED / f"{name}.configs.json").read_text())
        for number, row in enumerate(table["rows"], 1):
            for arch in [row["arch"]] if "arch" in row else ENGINES:
                yield pytest.param(name, row, arch, id=f"{name}-row{number}-{arch}")


def flags_for(name, row):
    # A range stands for its largest size, if it has one.
    ranges = row.get("set", {}).items()
    fixed = {key: x[1] or x[0] if isinstance(x, list) else x for key, x in ranges}
    return source_flags(SHIPPED / f"{name}.cpp", row["config"], TYPICAL[name] | fixed)


TABLES = {table.name.removesuffix(".configs.json") for table in SHIPPED.glob("*.configs.json")}
DELTA_RULE = {"gated_delta_rule", "gated_delta_rule_backward", "gated_delta_rule_summary"}
WHOLE_SEQUENCES = [
    each
    for each in table_rows({"gated_delta_rule"})
    if "pieces" not in each.values[1].get("set", {})
]


@pytest.mark.parametrize(("name", "row", "arch"), WHOLE_SEQUENCES)
def test_the_forward_pass_spills_nothing_in_its_walk(name, row, arch):
    """Its first launch is fastest with a chunk in one warp's registers, and a few words over."""
    report = tilec("explain", *flags_for(name, row), "--arch", arch)
    chunks, sequences, _ = map(int, re.findall(r"spills: (\d+) bytes", report))
    assert sequences == 0
    assert chunks <= 128 or arch not in ENGINES


@pytest.mark.parametrize(("name", "row", "arch"), list(table_rows(TABLES - DELTA_RULE)))
def test_no_row_of_another_table_spills(name, row, arch, tmp_path):
    flags = flags_for(name, row)
    if "occupancy" in json.dumps(row["config"]):
        # That bound on registers is for vectors. Without them each element takes one of its own.
        flags.append("--general-variant=false")
    variants = compile_folder(tmp_path, flags, arch)
    assert {launch["spill_bytes"] for each in variants for launch in each["launches"]} == {0}


def test_only_the_unaligned_variant_lifts_an_occupancy_that_would_make_it_spill(tmp_path):
    config = {"launches": {"tokens": {"block_sizes": [1], "num_warps": 1, "occupancy": 32}}}
    config["launches"]["channels"] = {"block_sizes": [32, 16]}
    settings = {"W": 4, "dtype": "bf16", "silu": True}
    flags = source_flags(SHIPPED / "causal_conv1d_backward.cpp", config, settings)
    variants = compile_folder(tmp_path, flags, "sm_90a")
    registers = {each["name"][:7]: each["launches"][0]["registers"] for each in variants}
    assert registers["aligned"] <= 64 < registers["general"]


@pytest.mark.parametrize("name", ["gdn_recompute_w_u", "gdn_chunk_fwd_o"])
def test_blackwells_default_for_wide_heads_uses_tcgen05(name, tmp_path):
    op, source, shape = OPS[name], SHIPPED / f"{name}.cpp", (1, 100, 1, 128, 128)
    large = op.settings((4, 1024, 4, 128, 128))
    report = tilec("explain", source, "--arch", "sm_100a", "--set", large)
    config = json.loads(re.findall("^config: (.*)", report, re.MULTILINE)[0])
    kernel = Device("emulator", "sm_100a", tmp_path).load(source, config, **op.sizes(shape))
    assert "tcgen05.mma" in kernel.ptx and "mma.sync" not in kernel.ptx
    assert_within_tolerance(kernel, op, shape)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("indexing", ["pointer", "tensor_descriptor"])
@pytest.mark.parametrize("engine", ["sync", "native"])
def test_each_indexing_and_engine(native, name, indexing, engine):
    op, has_dots = OPS[name], name.startswith("gdn_")
    shape = (1, 200, 2, 100, 100) if has_dots else SHAPES[name][1]
    blocks = {
        "gdn_recompute_w_u": [64, 32],
        "gdn_chunk_fwd_h": [16],
        "gdn_chunk_fwd_o": [64, 64, 32],
    }
    mma = ENGINES[native.arch] if engine == "native" else engine
    config = {"indexing": indexing, "mma": mma, "block_sizes": blocks.get(name, [])}
    kernel = native.load(SHIPPED / f"{name}.cpp", config, **op.sizes(shape))
    assert ("cp.async.bulk.tensor" in kernel.ptx) == (indexing != "pointer")
    assert (ENGINES[native.arch] in kernel.ptx) == (has_dots and engine == "native")
    assert ("mma.sync" in kernel.ptx) == (has_dots and engine == "sync")
    assert_within_tolerance(kernel, op, shape)


def test_an_operand_of_one_matrix_for_each_warp(native):
    op, shape = OPS["gdn_chunk_fwd_o"], (1, 64, 1, 128, 16)
    config = {"mma": ENGINES[native.arch], "num_warps": 8, "block_sizes": [64, 8, 8]}
    kernel = native.load(SHIPPED / "gdn_chunk_fwd_o.cpp", config, **op.sizes(shape))
    # tcgen05 needs more columns.
    assert ("stmatrix.sync.aligned.m8n8.x1" in kernel.ptx) == (native.arch == "sm_90a")
    assert_within_tolerance(kernel, op, shape)
