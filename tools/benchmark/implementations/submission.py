"""Solutions to GPU MODE's Helion Kernel Challenge, from a folder that holds OP.py for each op."""

import ast
import functools
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import helion
import torch

from benchmark.implementations import Call, Run, as_outputs

_TILE_IR_VARIABLES = ("ENABLE_TILE", "HELION_BACKEND")
_TILE_IR_KEYS = {"num_ctas", "occupancy"}
_init_config = helion.Config.__init__


def _init_portable_config(config: helion.Config, **settings: Any) -> None:
    """Makes a config, less what only a B200 accepts."""
    if _TILE_IR_KEYS & settings.keys():
        # TileIR's deep pipelines do not fit in shared memory under Triton.
        settings["num_stages"] = 1
    if settings.get("maxnreg") == 256:
        del settings["maxnreg"]
    dropped = {*_TILE_IR_KEYS, "range_warp_specializes"}
    _init_config(config, **{key: value for key, value in settings.items() if key not in dropped})


def _selects_tile_ir(statement: ast.stmt) -> bool:
    text = ast.unparse(statement)
    return text.startswith("os.environ") and any(name in text for name in _TILE_IR_VARIABLES)


@functools.cache
def _load(file: Path) -> Callable[[tuple[torch.Tensor, ...]], Any]:
    tree = ast.parse(file.read_text())
    if torch.cuda.get_device_capability()[0] != 10:
        tree.body = [statement for statement in tree.body if not _selects_tile_ir(statement)]
        mock.patch.object(helion.Config, "__init__", _init_portable_config).start()

    # The contest's harness supplies this module, for two type names.
    task = sys.modules["task"] = types.ModuleType("task")
    vars(task).update(input_t=Any, output_t=Any)
    # Helion and Triton read a kernel's source back, by its module and its lines in the file.
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = str(file)
    exec(compile(tree, file, "exec"), vars(module))
    entry: Callable[[tuple[torch.Tensor, ...]], Any] = module.custom_kernel
    return entry


def bind(call: Call) -> Run:
    assert call.folders.submissions
    entry = _load(call.folders.submissions / f"{call.case.op_name}.py")
    # The contest hands only the quantiser its outputs.
    data = tuple(call.inputs + (call.outputs if call.case.op_name == "fp8_quant" else []))
    return lambda: as_outputs(entry(data))
