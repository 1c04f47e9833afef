"""Which kernels `tilec.ops` compiles."""

import json

import numpy as np
import pytest
from benchmark.ops import OPS
from python.libraries import NumPy
from python.serving_calls import CALLS
from tilec import ops
from tilec.ops import _custom_op, _kernels


class Compiled(Exception):
    pass


def table_of(rows):
    return json.dumps({"version": 2, "rows": [row | {"config": {}} for row in rows]})


@pytest.fixture
def settings_for(monkeypatch):
    """Gives what a call would compile with for an H100."""

    def stop(op, arch, settings):
        raise Compiled(dict(settings))

    def settings_for(function, *arguments, **named):
        with pytest.raises(Compiled) as stopped:
            function(*arguments, **named)
        return stopped.value.args[0]

    monkeypatch.setattr(_kernels, "arch_of", lambda ordinal: "sm_90a")
    monkeypatch.setattr(_kernels, "_compiled", stop)
    monkeypatch.setattr(_kernels, "kernel_on", _kernels.kernel_on.__wrapped__)
    monkeypatch.setattr(_kernels, "_table", _kernels._table.__wrapped__)
    _custom_op.forget_plans()
    return settings_for


@pytest.mark.parametrize("name", CALLS)
def test_batches_and_lengths_share_a_kernel(settings_for, name):
    calls = [CALLS[name](NumPy(np), *sizes) for sizes in [(2, 5), (3, 64), (1, 130)]]
    first, *others = [settings_for(function, **named) for function, named in calls]
    assert others == [first, first]


@pytest.mark.parametrize("name", OPS)
def test_each_shape_in_a_float32_table_gets_its_row(settings_for, name):
    op = OPS[name]
    shape = op.timed_shapes[0]
    group = shape[2:3] * (name == "fp8_quant")
    settings = settings_for(getattr(ops, name), *op.inputs(shape).values(), *group)
    assert op.sizes(shape).items() <= settings.items()


def test_a_row_applies_by_its_sizes_options_and_target(settings_for, monkeypatch, tmp_path):
    rows = [
        {"set": {"H": 128, "dtype": "bf16", "ue8m0": True}},
        {"set": {"T": 2, "H": 128, "dtype": "bf16", "ue8m0": True}},
        {"set": {"H": 128}, "arch": "sm_80"},
    ]
    (tmp_path / "fp8_quant.configs.json").write_text(table_of(rows))
    monkeypatch.setattr(_kernels, "_KERNELS", tmp_path)

    def sizes(rows, dtype, ue8m0):
        x = NumPy(np).normal((rows, 128), dtype)
        settings = settings_for(ops.per_token_group_quant_fp8, x, 64, use_ue8m0=ue8m0)
        return {name: value for name, value in settings.items() if name.isupper()}

    assert sizes(2, "bfloat16", True) == {"T": 2, "H": 128, "G": 64}
    assert sizes(3, "bfloat16", True) == {"H": 128, "G": 64}
    assert sizes(2, "bfloat16", False) == sizes(2, "float16", True) == {"G": 64}


def test_a_target_takes_its_relatives_row_unless_it_has_its_own(
    settings_for, monkeypatch, tmp_path
):
    rows = [{"set": {"T": 2, "H": 128}, "arch": "sm_100a"}, {"set": {"H": 128}, "arch": "sm_100f"}]
    rows.append({"set": {"T": 2, "H": 256}, "arch": "sm_100a"})
    (tmp_path / "fp8_quant.configs.json").write_text(table_of(rows))
    monkeypatch.setattr(_kernels, "_KERNELS", tmp_path)
    monkeypatch.setattr(_kernels, "arch_of", lambda ordinal: "sm_100f")
    own, inherited = (settings_for(ops.fp8_quant, np.ones((2, H), np.float32)) for H in (128, 256))
    assert [(each.get("T"), each["H"]) for each in (own, inherited)] == [(None, 128), (2, 256)]


def test_a_table_may_have_comments_and_another_kernels_rows(settings_for, monkeypatch, tmp_path):
    rows = [{"kernel": "other", "set": {"T": 2, "H": 128}}, {"set": {"H": 128}}]
    (tmp_path / "fp8_quant.configs.json").write_text("// Tuned for decoding.\n" + table_of(rows))
    monkeypatch.setattr(_kernels, "_KERNELS", tmp_path)
    settings = settings_for(ops.fp8_quant, np.ones((2, 128), np.float32))
    assert (settings.get("T"), settings["H"]) == (None, 128)
