"""`reduction_loops`, and the keys that a kernel names itself."""

import json

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import SHIPPED, source_flags, tilec
from execution.formats import normal, whole

SPLIT_K = SHIPPED / "examples/split_k_matmul.cpp"


@pytest.mark.parametrize("piece", [64, 100])
def test_rolling_changes_no_result(anywhere, piece):
    x, order = whole(7, 300), whole(300, bound=140) + 140
    centred = x - x.min(1, keepdims=True)
    facts = [centred @ (np.arange(300) % 3), x.argmax(1), x.max(1) - 9, 7 * [order[order].sum()]]
    kernel = anywhere.load("rolling:everything", {"reduction_loops": [piece]}, N=300)
    expected = {"x": centred, "facts": facts, "columns": centred.sum(0)}
    kernel.check({"x": x, "order": order}, expected)


def test_a_row_that_is_overwritten_is_not_loaded_again(device):
    x = whole(300)
    kernel = device.load("rolling:overwritten", {"reduction_loops": [64]}, N=300)
    kernel.check({"x": x}, {"x": x + 1, "y": [x.sum()]})


def test_rolling_fuses_no_product_that_the_whole_row_would_not(device):
    n = 32776
    kernel = device.load("rolling:scaled_softmax", {"num_ctas": 1}, N=n)
    assert config_of(kernel.variants[0])["reduction_loops"] == [8192]
    kernel.check({"x": np.full((2, n), -1e10)}, {"y": np.full((2, n), 1 / n)}, rtol=2**-23)


def test_a_block_as_long_as_the_rolled_axis_does_not_keep_it_whole(anywhere):
    x, config = whole(50, 64), {"block_sizes": [64], "reduction_loops": [16]}
    anywhere.load("rolling:square", config).check({"x": x}, {"y": x.sum(1).cumsum()})
    lowered = tilec("compile", *source_flags("rolling:square", config, {}), "--emit", "hlgpu")
    assert "tensor<64x16xf32" in lowered and "tensor<64x64xf32" not in lowered


def test_a_vocabulary_is_rolled_by_default(target):
    x = normal(2, 128256)
    weights = np.exp(x - x.max(-1, keepdims=True))
    kernel = target.load(SHIPPED / "examples/softmax.cpp", {"num_ctas": 1}, dtype="f32", N=128256)
    kernel.check({"x": x}, {"y": weights / weights.sum(-1, keepdims=True)}, rtol=1e-5)
    for variant in kernel.with_general().variants:
        assert config_of(variant)["reduction_loops"] == [8192]
        assert variant["launches"][0]["spill_bytes"] == 0


def config_of(variant):
    config = variant["config"]
    return json.loads(config) if isinstance(config, str) else config


@pytest.mark.parametrize("config", [{"split_k": 4}, {"tunables": {"split_k": 4}}], ids=str)
def test_a_tunable_is_set_in_helions_way_or_ours(device, config):
    a, b = whole(20, 300), whole(300, 40)
    kernel = device.load(SPLIT_K, config)
    kernel.check({"a": a, "b": b}, {"c": a @ b})
    assert config_of(kernel.variants[0])["tunables"] == {"split_k": 4}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"split_k": 3}, r"the tunable 'split_k' cannot be 3: its choices are \[16, 1, 2, "),
        ({"tunables": {"splits": 2}}, "'tunables' names 'splits', but the kernel's are split_k"),
        ({"launches": {"rows": {}}}, "'launches' names 'rows', but the kernel's are 0"),
        ({"launches": {"rows": {"indexing": ""}}}, "is not an object with some of the keys block_"),
    ],
    ids=["value", "tunable", "launch", "key"],
)
def test_what_the_kernel_does_not_offer_is_refused(device, config, message):
    with pytest.raises(TilecError, match=message):
        device.load(SPLIT_K, config)


def test_each_named_launch_has_its_own_keys_and_a_block_size_its_bounds(device):
    launches = {"columns": {"block_sizes": [8], "num_warps": 1}}
    config = {"block_sizes": [64], "num_warps": 8, "launches": launches}
    kernel, x = device.load("storage:two_stages", config, N=40), whole(100, 40)
    kernel.check({"x": x, "scale": 1}, {"y": x.sum(0)})
    assert [launch["threads"] for launch in kernel.variants[0]["launches"]] == [256, 32]
    assert config_of(kernel.variants[0])["block_sizes"] == [32, 8]
