"""What a run measures, what it finds, and the files that its processes share."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmark.ops import OPS, Op, Shape, Tensors

OURS = "tilec"
# Each is a module of `implementations`.
PEERS = ("floor", "submission", "submission_kernel", "fla", "torch_compile")


@dataclass(frozen=True)
class Case:
    """A row of the table."""

    op_name: str
    shape: Shape

    @property
    def op(self) -> Op:
        return OPS[self.op_name]

    @property
    def is_ranked(self) -> bool:
        return self.shape in self.op.ranked_shapes

    @property
    def is_timed(self) -> bool:
        return self.shape in self.op.timed_shapes + self.op.unlisted_shapes

    def __str__(self) -> str:
        return f"{self.op_name} {','.join(map(str, self.shape))}"


@dataclass
class Result:
    """A cell of the table: one implementation on one case."""

    # By kind of decay. Empty for the floor, which computes nothing.
    tolerance_used: dict[str, float] = field(default_factory=dict)
    microseconds: float | None = None
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and all(used <= 1 for used in self.tolerance_used.values())

    def __str__(self) -> str:
        """The time, then in brackets the share of the tolerance used; or else why it failed."""
        if self.error:
            return self.error.splitlines()[0][:200]
        parts = [] if self.microseconds is None else [f"{self.microseconds:.2f}"]
        if self.tolerance_used:
            parts.append(f"({max(self.tolerance_used.values()):.2f}{'' if self.passed else '!'})")
        return " ".join(parts) or "ran"


@dataclass(frozen=True)
class Folders:
    build: Path
    submissions: Path | None
    scratch: Path

    def compiled(self, case: Case) -> Path:
        return self.scratch / str(case) / "compiled"

    def tensors(self, case: Case, decay: str, role: str) -> Path:
        return self.scratch / str(case) / decay / role


def write_tensors(folders: Folders, case: Case, decay: str) -> None:
    """Saves a case's inputs and reference, so that they are worked out once for every peer."""
    inputs = case.op.inputs(case.shape, decay)
    for role, tensors in (("inputs", inputs), ("expected", case.op.reference(case.shape, inputs))):
        folder = folders.tensors(case, decay, role)
        folder.mkdir(parents=True)
        for position, (name, tensor) in enumerate(tensors.items()):
            np.save(folder / f"{position}-{name}.npy", np.ascontiguousarray(tensor))


def read_tensors(folders: Folders, case: Case, decay: str, role: str) -> Tensors:
    files = sorted(folders.tensors(case, decay, role).iterdir())
    return {file.stem.partition("-")[2]: np.asarray(np.load(file, "c")) for file in files}
