"""Whatever a random config asks for and does not get has a remark.

What it got is read from `explain` and from the IR, and the kernel's loops from its source.
"""

import math
import random
import re
from dataclasses import dataclass

from execution.devices import ARCHS, KERNELS, run_tilec, source_flags, tilec

SOURCE = (KERNELS / "pipelines.cpp").read_text().splitlines()
# A kernel, its settings, and how many iterations its loops have, as far as that is fixed.
SUBJECTS = [
    ("paged", {"hops": 1}, {}),
    ("gathered", {}, {}),
    ("conditional", {"kind": 1}, {}),
    ("gated", {"K": 128}, {1: 2}),
    ("linked", {"P": 40}, {0: 1, 1: 40}),
    ("nested", {}, {0: 1}),
    ("searched", {}, {0: 1}),
]
CHOICES = {
    "num_stages": (1, 2, 4, 16),
    "indexing": ("pointer", "tensor_descriptor"),
    "mma": ("sync", "wgmma", "tcgen05"),
    "pid_type": ("xyz", "persistent_blocked", "persistent_interleaved"),
    "occupancy": (2, 4, 12),
    "maxnreg": (64, 128, 255),
    "num_sm_multiplier": (7,),
}
FLAGS = (True, True, False, None)
# No two loops share an unroll factor, so that the IR shows whose a step is.
FOR_EACH_LOOP = {
    "range_num_stages": [(0, 1, 3, 12)] * 3,
    "range_warp_specializes": [FLAGS] * 3,
    "range_multi_buffers": [FLAGS] * 3,
    "range_unroll_factors": [(3,), (0, 2), (0, 5)],
}
SM_SHARED_BYTES = {"sm_80": 164 << 10, "sm_90a": 228 << 10, "sm_100a": 228 << 10}


@dataclass
class Op:
    line: int
    kind: str
    text: str
    reasons: str


def loops_of(kernel):
    """The lines of each loop that the config has an entry for. Each holds the next."""
    first = SOURCE.index(f"HL_KERNEL({kernel}) {{")
    loops = []
    for start in range(first, SOURCE.index("}", first)):
        if header := re.match(r"( +)for \(auto", SOURCE[start]):
            end = next(i for i in range(start + 1, len(SOURCE)) if SOURCE[i][len(header[1])] != " ")
            loops.append(range(start + 1, end + 1))
    return loops


class Case:
    def __init__(self, seed):
        draw = random.Random(seed)
        kernel, settings, self.iterations = SUBJECTS[seed % len(SUBJECTS)]
        self.arch, self.loops = ARCHS[seed % len(ARCHS)], loops_of(kernel)
        self.config = {key: draw.choice(CHOICES[key]) for key in CHOICES if draw.random() < 0.5}
        self.config["num_warps"] = draw.choice((2, 4, 4, 8, 16))
        for key, choices in FOR_EACH_LOOP.items():
            if draw.random() < 0.5:
                self.config[key] = [draw.choice(each) for each in choices[: len(self.loops)]]
        self.is_persistent = self.config.get("pid_type", "").startswith("persistent")

        flags = [*source_flags(f"pipelines:{kernel}", self.config, settings), "--arch", self.arch]
        self.name = " ".join(map(str, flags))
        done = run_tilec("explain", *flags)
        self.text = done.stdout
        self.remarks = re.findall(r":(\d+): remark: (.*)", done.stderr)
        self.ir = tilec("compile", *flags, "--emit", "hlgpu")
        found = re.findall(r"^  \S+:(\d+): (\w+)(.*)((?:\n    .*)*)", self.text, re.MULTILINE)
        self.ops = [Op(int(line), *rest) for line, *rest in found]

    def number(self, pattern, default=0):
        return int(found[1]) if (found := re.search(pattern, self.text)) else default

    def entry(self, key, loop):
        return self.config[key][loop] if key in self.config else None

    def around(self, op):
        """The numbers of the loops around an op, innermost first. A grid must be persistent."""
        loops = [i for i, lines in enumerate(self.loops) if op.line in lines]
        return [i for i in reversed(loops) if i or self.is_persistent]

    def has_remark(self, lines, pattern):
        return any(int(line) in lines and re.search(pattern, text) for line, text in self.remarks)


# Each of these gives the requests that are not met: the key, and where and what the remark must be.
def unmet_stages(case):
    for load in case.ops:
        if load.kind not in ("load", "gather") or not (around := case.around(load)):
            continue
        loop = around[0]
        ring = re.search(r"(\d+) deep", load.text)
        depth = int(ring[1]) if ring else 1 + ("prefetched into registers" in load.reasons)
        assert depth > 1 or re.search("not prefetched: |1 deep, not .*: ", load.reasons), case.name
        # An index is loaded one iteration before the earliest load that needs it.
        if depth == 2 and "one iteration: another load's address" in load.reasons:
            continue
        own = case.entry("range_num_stages", loop)
        asked = own or case.config.get("num_stages", 1)
        if depth < min(asked, case.iterations.get(loop, math.inf)):
            key = "range_num_stages" if own else "num_stages"
            yield key, [load.line, case.loops[loop][0]], "prefetched|this loop has .* stage"
    if not case.is_persistent and (case.entry("range_num_stages", 0) or 0) > 1:
        yield "range_num_stages", case.loops[0][:1], "range_num_stages"


def unmet_forms(case):
    for op in case.ops:
        if op.kind == "dot" and "mma" in case.config:
            if f"{case.config['mma']} from" not in op.text:
                yield "mma", [op.line], "this dot uses"
        elif op.kind in ("load", "gather", "store") and "indexing" in case.config:
            tensor = op.text.split(",")[0].strip()
            if ("TMA" in op.text) != (case.config["indexing"] == "tensor_descriptor"):
                yield "indexing", [op.line], f"'{tensor}' does not use TMA"


def unmet_flags(case):
    for key, sign, remark in (
        ("range_warp_specializes", "in the role", "not warp specialised|no effect"),
        ("range_multi_buffers", "tensor memory, 2 deep", "one accumulator|no effect"),
    ):
        signed = [op for op in case.ops if sign in op.text]
        for op in signed:
            flags = [case.entry(key, loop) for loop in case.around(op)]
            assert next((flag for flag in flags if flag is not None), True), case.name
        for loop, lines in enumerate(case.loops):
            if case.entry(key, loop) and not any(loop in case.around(op) for op in signed):
                yield key, lines[:1], remark


def unmet_unrolls(case):
    def is_multiple(value, factor):
        constant = rf"%c{factor}_i64"
        return re.match(constant, value) or re.search(
            rf"{value} = arith.muli .*{constant}", case.ir
        )

    steps = re.findall(r"scf.for .* step (%\w+)", case.ir)
    for loop, lines in enumerate(case.loops):
        factor = case.entry("range_unroll_factors", loop)
        # A loop of no more iterations than that may be gone.
        if not factor or factor >= case.iterations.get(loop, math.inf):
            continue
        if not any(is_multiple(step, factor) for step in steps):
            yield "range_unroll_factors", lines[:1], "unrolled|no effect"


def unmet_grid(case):
    grid, multiplier = case.loops[0][:1], case.config.get("num_sm_multiplier")
    # A single tile gets one CTA, whatever is asked.
    if case.iterations.get(0) == 1:
        return
    sizes = re.search(r"hlgpu.launch .* grid\((.*?)\)", case.ir)[1].split(", ")
    has_two_axes = "auto [" in SOURCE[grid[0] - 1]
    is_flat = has_two_axes and sizes[1].startswith("%c1_")
    if case.is_persistent != ("hl.independent" in case.ir) or (
        case.config.get("pid_type") == "xyz" and is_flat
    ):
        yield "pid_type", grid, "pid_type is flat"
    if multiplier and not re.search(rf"sm_count[\s\S]*arith.muli .*%c{multiplier}_i64", case.ir):
        yield "num_sm_multiplier", grid, "num_sm_multiplier"


def unmet_resources(case):
    grid, ctas = case.loops[0][:1], case.config.get("occupancy", 1)
    threads, used = case.number(r"threads: (\d+)"), case.number(r"registers: (\d+)")
    if (
        ctas * threads > 2048
        or ctas * threads * used > 65536
        or ctas * (case.number(r"shared memory: (\d+)") + 1024) > SM_SHARED_BYTES[case.arch]
        or ctas * case.number(r"tensor memory: (\d+)") > 512
    ):
        yield "occupancy", grid, "occupancy of .* is out of reach"
    if asked := case.config.get("maxnreg"):
        granted = case.number(r"role compute: .* up to (\d+)", max(65536 // (ctas * threads), 32))
        if used > asked or granted < asked // 8 * 8:
            yield "maxnreg", grid, "maxnreg is"


def check(seed):
    """Gives the keys that were not met."""
    case, keys = Case(seed), set()
    for find in (
        unmet_stages,
        unmet_forms,
        unmet_flags,
        unmet_unrolls,
        unmet_grid,
        unmet_resources,
    ):
        for key, lines, pattern in find(case):
            assert case.has_remark(lines, pattern), f"{key} at line {lines[0]}: {case.name}"
            keys.add(key)
    return keys


def test_a_request_that_is_not_met_has_a_remark():
    # The numbers of subjects and targets are coprime, so these seeds try every pair.
    unmet = set().union(*map(check, range(len(SUBJECTS) * len(ARCHS))))
    assert unmet == CHOICES.keys() | FOR_EACH_LOOP.keys()
