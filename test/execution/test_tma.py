"""Loads and stores by tensor descriptor, and the accesses that must keep their pointers."""

import json

import numpy as np
import pytest
from benchmark.runtime import Pointer, TilecError
from execution.devices import Compiled, Device
from execution.formats import whole
from execution.memory import HostBuffer

TMA = {"indexing": "tensor_descriptor"}
LOAD, STORE = ".shared::cta.global.mbarrier", ".global.shared::cta.bulk_group"


def moved(x, shift, skew=0):
    rows, columns = np.arange(x.shape[1]) + shift, np.arange(x.shape[2]) + skew
    inside = np.outer((rows >= 0) & (rows < len(rows)), (columns >= 0) & (columns < len(columns)))
    return np.where(inside, x[:, rows % len(rows)][..., columns % len(columns)], 0)


@pytest.mark.parametrize(
    ("dtype", "blocks"),
    [
        ("f32", [1, 16, 4]),
        ("f32", [2, 8, 8]),
        ("bf16", [1, 32, 32]),
        ("f16", [4, 2, 128]),
        ("i64", [1, 8, 64]),
        ("i32", [1, 1, 1024]),
        ("f16", [2, 512, 8]),
    ],
    ids=str,
)
def test_each_kind_of_box(native, dtype, blocks):
    kernel = native.load("boxes:moved", TMA | {"block_sizes": blocks}, dtype=dtype, skew=-8)
    assert LOAD in kernel.ptx
    assert STORE in kernel.ptx
    x = whole(3, 300, 104)
    for shift in (0, -5, 2**32 + 1):
        kernel.check({"x": x, "shift": shift}, {"y": moved(x, shift, -8)})


def test_what_no_tensor_map_describes_goes_to_the_general_variant(native):
    kernel = native.load("boxes:moved", TMA | {"block_sizes": [1, 16, 32]})
    for shape, misaligned in [((2, 20, 35), ()), ((2, 20, 36), ("y",)), ((2, 0, 36), ())]:
        x = whole(*shape)
        kernel.check({"x": x, "shift": 0}, {"y": x}, misaligned=misaligned)


def test_a_load_from_the_middle_of_a_vector_keeps_its_pointers(native):
    kernel = native.load("boxes:moved", TMA | {"block_sizes": [1, 16, 32]}, skew=1)
    assert LOAD not in kernel.ptx
    x = whole(2, 20, 36)
    kernel.check({"x": x, "shift": 1}, {"y": moved(x, 1, 1)})


def test_a_store_stops_where_its_loop_does(native):
    x = whole(40, 32)
    expected = np.where(np.arange(40)[:, None] < 37, x, np.nan)
    kernel = native.load("boxes:inner", TMA)
    assert STORE in kernel.ptx
    kernel.check({"x": x}, {"y": expected})


@pytest.mark.parametrize("rows", [8, 512])
def test_a_tile_stops_where_its_part_of_a_strided_tensor_does(native, rows):
    kernel = native.load("boxes:part", TMA | {"block_sizes": [rows], "num_stages": 2})
    assert LOAD in kernel.ptx
    assert STORE in kernel.ptx
    x, index = whole(600, 8), np.arange(600)[:, None]
    for begin, length in [(0, 3), (5, 530), (597, 9), (7, 0), (2**31 - 1, 4)]:
        inside = (index >= begin) & (index < begin + length)
        inputs = {"x": np.where(inside, x, np.nan), "begin": begin, "length": length}
        expected = {"y": np.where(inside, x, np.nan), "total": (x * inside).sum(0)}
        for pitch in (12, -8):
            kernel.check(inputs, expected, strides={"x": (pitch, 1), "y": (16, 1)})


@pytest.mark.parametrize("dtype", ["u8", "i8", "e4m3", "bf16", "i64"])
def test_a_box_longer_than_its_tile_is_masked(native, dtype):
    kernel = native.load("boxes:block_sums", TMA, dtype=dtype, N=144)
    assert LOAD in kernel.ptx
    x = abs(whole(144))
    kernel.check({"x": x}, {"sums": x.reshape(3, 48).sum(1)})


def test_a_packed_tensor_of_rank_4_keeps_its_maps(native):
    kernel = native.load("boxes:tokens", TMA)
    assert LOAD in kernel.ptx
    assert STORE in kernel.ptx
    x = whole(2, 20, 3, 16)
    batches, tokens, heads, _ = np.indices(x.shape)
    places = [(0, 0, 0, 3), (1, 2, 15, 9), (1, 1, 6, 7), (0, 1, 4, 0), (1, 0, 2**31 - 1, 4)]
    places += [
        (batch, head, 2, 5) for batch, head in [(2, 0), (-1, 0), (0, 3), (1, -1), (2**32, 0)]
    ]
    for batch, head, begin, length in places:
        inside = (
            (batches == batch) & (heads == head) & (tokens >= begin) & (tokens < begin + length)
        )
        inputs = {"x": np.where(inside, x, np.nan), "batch": batch, "head": head}
        inputs |= {"begin": begin, "length": length}
        expected = {"y": inputs["x"], "total": (x * inside).sum((0, 1, 2))}
        for strides in [(960, 48, 16, 1), (24, 200, 56, 1)]:
            kernel.check(inputs, expected, strides={"x": strides})


def test_batches_too_far_apart_for_one_coordinate_use_pointers(tmp_path):
    kernel = Device("emulator", "sm_90a", tmp_path).load("boxes:tokens", TMA)
    # The file is sparse. The first stride just suits a map, whose coordinates end at 2^31 vectors.
    x = np.memmap(tmp_path / "x", np.float16, "w+", shape=2**34 + 64)
    for stride in (2**34 - 128, 2**34):
        x[stride : stride + 64] = tokens = whole(64, seed=stride)
        y, total = HostBuffer(256, 0), HostBuffer(64, 0)
        kernel.launch(
            Pointer(x.ctypes.data, (2, 2, 2, 16), "f16", (stride, 32, 16, 1)),
            *(np.int64(1), np.int64(0), np.int32(0), np.int32(2)),
            Pointer(y.address, (2, 2, 2, 16), "f16"),
            Pointer(total.address, (16,), "f32"),
        )
        np.testing.assert_array_equal(
            total.read(0, 64).view(np.float32), tokens[:16] + tokens[32:48]
        )
    (tmp_path / "x").unlink()


def test_the_emulator_reports_a_map_that_starts_before_its_tensor(tmp_path):
    kernel = Device("emulator", "sm_90a", tmp_path).load("boxes:inner", TMA)
    x = whole(40, 32)
    manifest = json.loads((kernel.folder / "inner.json").read_text())
    for variant in manifest["variants"]:
        for each in variant["launches"][0]["tensor_maps"]:
            assert each["start"] == 0
            # The rewind's coordinate is 2^30, so 16 more bytes of stride make up for this start.
            each["start"] = -(2**32)
            each["strides"][0] = ["+", each["strides"][0], 4]
    (kernel.folder / "inner.json").write_text(json.dumps(manifest))
    with pytest.raises(TilecError, match=r"the base of the tensor map, .* lies outside its tensor"):
        Compiled("emulator", kernel.folder).run({"x": x}, {"y": x.shape})


@pytest.mark.parametrize("specialized", [False, True])
def test_the_last_store_wins(native, specialized):
    kernel = native.load("boxes:overwritten", TMA | {"range_warp_specializes": [None, specialized]})
    assert STORE in kernel.ptx
    assert kernel.variants[0]["launches"][0]["threads"] == 128 + 32 * specialized
    x = whole(50, 16, 32)
    for plane in (1, -1, 2):
        expected = np.where(np.arange(2)[:, None, None] == plane, x[-1], np.nan)
        kernel.check({"x": x, "plane": plane}, {"y": expected})


def test_an_instance_sees_its_own_stores(native):
    x = whole(9, 16, 32)
    native.load("boxes:running", TMA).check({"x": x}, {"x": x.cumsum(0)})


@pytest.mark.parametrize("specialized", [False, True])
@pytest.mark.parametrize("pid_type", ["flat", "persistent_blocked"])
def test_a_queue_survives_loops_of_any_length(native, pid_type, specialized):
    config = {"pid_type": pid_type, "num_stages": 4, "range_warp_specializes": [specialized] * 2}
    kernel = native.load("boxes:segments", config)
    assert LOAD in kernel.ptx
    lengths = np.resize([0, 1, 7, 0, 2], 311)
    a, b = whole(lengths.sum(), 64, 32), whole(lengths.sum(), 32, 64)
    sums = [part.sum(0) for part in np.split(a @ b.astype(float), lengths.cumsum()[:-1])]
    kernel.check({"ends": lengths.cumsum(), "a": a, "b": b}, {"c": np.array(sums)})


def test_a_short_vector_feeds_a_dot_from_a_deep_queue(native):
    a, scale, b = whole(32, 200), whole(200), whole(200, 32)
    kernel = native.load("dots:scaled", TMA | {"num_stages": 4})
    assert "cp.async.bulk.tensor.1d" in kernel.ptx
    kernel.check({"a": a, "scale": scale, "b": b}, {"c": a * scale @ b})


def test_a_slot_is_read_before_it_is_released(native):
    config = TMA | {"num_stages": 1, "range_warp_specializes": [None, True]}
    x = whole(5, 64)
    native.load("boxes:last", config, T=5).check({"x": x}, {"y": x[[4, 3]]})
