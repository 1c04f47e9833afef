"""Runs the built `tilec` in a scratch folder, as a user would."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TILEC_BUILD", HERE.parents[1] / "build")).resolve()


class Shell:
    """A folder that holds the kernels in inputs/. Commands are split as a shell would."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)

    def program(self, name="tilec"):
        return BUILD / "bin" / name

    def start(self, command, program="tilec", prepare=None, **environment):
        """`prepare` runs in the new process, before the program does."""
        return subprocess.Popen(
            [self.program(program), *shlex.split(command)],
            preexec_fn=prepare,
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, command, status=0, **environment):
        process = self.start(command, **environment)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def refuses(self, command, message, status=1, **environment):
        """The command must give one error, with `message` in it, and change no file."""
        before = self.files()
        result = self(command, status, **environment)
        assert message in result.stderr
        assert result.stderr.count("error:") == 1
        assert result.stdout == ""
        assert self.files() == before

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def variants(self, folder="out"):
        return json.loads((self.folder / folder / "scale.json").read_text())["variants"]


@pytest.fixture(scope="session")
def prebuilt(tmp_path_factory):
    """scale.cpp as IR and as a compiled folder, for the tests that need not trace it again."""
    shell = Shell(tmp_path_factory.mktemp("prebuilt"))
    shell("compile scale.cpp --emit hl -o .")
    shell("compile scale.mlir --arch sm_80 -o compiled")
    return shell.folder


@pytest.fixture
def tilec(tmp_path, prebuilt, monkeypatch):
    shutil.copytree(prebuilt, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path)


def real_toolkit():
    """Where tilec finds it."""
    for folder in (os.environ.get("CUDA_HOME"), BUILD / "cuda"):
        if folder and Path(folder).exists():
            return Path(folder).absolute()
    return Path(shutil.which("ptxas") or "/usr/local/cuda/bin/ptxas").resolve().parents[1]


@pytest.fixture
def wrap_ptxas(tmp_path):
    """Makes a toolkit whose ptxas runs some lines of bash before the real one."""

    def wrap(lines):
        toolkit, real = tmp_path / "toolkit", real_toolkit()
        (toolkit / "bin").mkdir(parents=True)
        (toolkit / "nvvm").symlink_to(real / "nvvm")
        (toolkit / "bin/ptxas").write_text(f'#!/bin/bash\n{lines}\nexec "{real}/bin/ptxas" "$@"\n')
        (toolkit / "bin/ptxas").chmod(0o755)
        return toolkit

    return wrap
