"""Runs functions under Triton 3.9. PyTorch pins an older one, so that one is in the environment and
this one is in a folder beside it, where only a process of its own imports it."""

import functools
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

FOLDER = Path(sys.prefix) / "triton-3.9"


def _set_up():
    sys.path.insert(0, str(FOLDER))
    os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"


@functools.cache
def _process():
    assert FOLDER.is_dir(), f"{FOLDER} is missing: tools/test.sh installs it"
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up)


def call(function, *arguments):
    return _process().submit(function, *arguments).result()
