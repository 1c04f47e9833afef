"""A run's findings, as a table and as JSON."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchmark.cases import OURS, Case, Result
from benchmark.compiler import Cost, Resources
from benchmark.ops import OPS

FORMAT_VERSION = 1
RANKED_CASES = [Case(op.name, shape) for op in OPS.values() for shape in op.ranked_shapes]
LEGEND = "Microseconds, and in brackets the share of the tolerance used; ! marks one past it."


@dataclass
class Report:
    cases: Sequence[Case]
    implementations: Sequence[str]
    card: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    results: dict[tuple[str, Case], Result] = field(default_factory=dict)
    resources: dict[Case, Resources] = field(default_factory=dict)
    compile_costs: dict[Case, Cost] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether our kernels were right. A peer's failure is only a finding."""
        return all(self.results[OURS, case].passed for case in self.cases)

    def geometric_mean(self, implementation: str) -> Result | None:
        """Over the 15 ranked shapes, and absent unless all of them were timed."""
        results = [self.results.get((implementation, case), Result()) for case in RANKED_CASES]
        times = [time for result in results if (time := result.microseconds) and time > 0]
        if len(times) < len(results):
            return None
        used = [share for result in results for share in result.tolerance_used.values()]
        return Result({"worst": max(used)} if used else {}, statistics.geometric_mean(times))

    def table(self) -> str:
        rows = [["op and shape (R: ranked)", "regs", "spill", *self.implementations]]
        for case in self.cases:
            resources = self.resources.get(case)
            usage = (
                [str(resources.registers), str(resources.spill_bytes)] if resources else ["", ""]
            )
            cells = [_cell(self.results.get((name, case))) for name in self.implementations]
            rows.append([f"{case}{' R' if case.is_ranked else ''}", *usage, *cells])
        means = [self.geometric_mean(name) for name in self.implementations]
        if any(means):
            rows.append(["geometric mean of the ranked", "", "", *map(_cell, means)])

        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [", ".join(self.card.values()), LEGEND]
        for label, *cells in rows:
            lines.append("  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
        for case, cost in self.compile_costs.items():
            lines.append(f"compiling {case}: {cost.seconds:.2f} s, {cost.peak_megabytes:.0f} MB")
        for (name, case), result in self.results.items():
            if result.error:
                lines.append(f"{name} failed on {case}: {result}")
        return "\n".join(lines)

    def write_json(self, file: Path) -> None:
        document = {
            "format": "tilec-benchmark",
            "version": FORMAT_VERSION,
            "card": self.card,
            "versions": self.versions,
            "cases": [self._case_json(case) for case in self.cases],
            "geometric_means": {
                name: _result_json(mean)
                for name in self.implementations
                if (mean := self.geometric_mean(name))
            },
        }
        draft = file.with_name(f".{file.name}.tmp")
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n")
        draft.replace(file)

    def _case_json(self, case: Case) -> dict[str, Any]:
        return {
            "op": case.op_name,
            "sizes": case.op.sizes(case.shape),
            "ranked": case.is_ranked,
            "resources": asdict(self.resources[case]) if case in self.resources else None,
            "compile": asdict(self.compile_costs[case]) if case in self.compile_costs else None,
            "results": {
                name: _result_json(self.results[name, case])
                for name in self.implementations
                if (name, case) in self.results
            },
        }


def _result_json(result: Result) -> dict[str, Any]:
    # JSON has no infinity, so an output that is not finite shows as null.
    used = {key: x if math.isfinite(x) else None for key, x in result.tolerance_used.items()}
    return {**asdict(result), "tolerance_used": used, "passed": result.passed}


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    return "failed" if result.error else str(result)
