"""Runs `tilec check` on the shipped kernels, with random sizes, options and configs."""

import argparse
import json
import os
import random
import shlex
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from benchmark.compiler import KERNELS
from random_kernels.case import ARCH_WEIGHTS, ARCHS, FLOATS
from random_kernels.draft import PID_TYPES
from random_kernels.trial import BUILD, Verdict, run_step, tally

Settings = Mapping[str, Sequence[object]]


@dataclass(frozen=True)
class Subject:
    # Each is fixed or left dynamic, by chance.
    sizes: Settings
    # The options, and the sizes that a compile must fix.
    fixed: Settings = field(default_factory=dict)
    blocks: Sequence[int] = (8, 16, 24, 32, 64, 128)


EITHER, HALVES = ("false", "true"), ("bf16", "f16")
FEW, RAGGED, LONG = (1, 2, 3), (1, 24, 64, 65, 136, 200), (1, 100, 512, 1031, 2056)
# With more than 64 x 64 in one warp, ptxas can take minutes.
ANY_BLOCK = (1, 2, 3, 4, 8, 16, 32, 40, 64)
HEAD = {"K": (32, 64, 64, 72, 128), "V": (16, 32, 64, 72, 128)}
CHUNKED = Subject({"B": (1,), "T": (*RAGGED, 400), "H": (1, 2)}, HEAD)
DELTA_RULE = {**HEAD, "dtype": HALVES, "l2norm": EITHER, "H": (1,)}
PACKED = {"T": (70, 200, 333), "N": FEW, "HV": (1, 2)}
TRAINING = DELTA_RULE | {"K": (32, 64), "V": (16, 32)}
CONV = {"W": (2, 3, 4), "dtype": FLOATS} | dict.fromkeys(("silu", "channel_last"), EITHER)
PRODUCT = dict.fromkeys("MNK", RAGGED)
SCALED = PRODUCT | {"K": (32, 160, 384)}
ROWS = Subject({"M": (1, 7, 40)}, {"N": LONG}, ANY_BLOCK)
SUBJECTS = {
    "causal_conv1d": Subject(
        {"B": FEW, "D": RAGGED, "S": RAGGED},
        CONV | dict.fromkeys(("strided", "has_initial_state", "has_final_state"), EITHER),
        ANY_BLOCK,
    ),
    "causal_conv1d_update": Subject(
        {"B": FEW, "D": (8, 72, 520)},
        CONV | {"L": (3, 4), "dense_state": EITHER, "has_bias": EITHER},
        # Each request has hundreds of channels.
        ANY_BLOCK[:5],
    ),
    "causal_conv1d_states": Subject({"T": RAGGED, "D": RAGGED, "N": FEW, "L": FEW}, {}, ANY_BLOCK),
    "rms_norm_gated": Subject({"M": (1, 7, 40), "G": FEW}, {"N": (64, 100, 192)}, ANY_BLOCK),
    "fp8_quant": Subject(
        {"T": (1, 7, 40), "H": (256, 768)},
        {"G": (32, 64, 128), "dtype": FLOATS, "out_dtype": ("f32", "e4m3")}
        | dict.fromkeys(("strided", "ue8m0", "column_major_scales"), EITHER),
        ANY_BLOCK,
    ),
    "gdn_recompute_w_u": CHUNKED,
    "gdn_chunk_fwd_h": Subject(CHUNKED.sizes, HEAD | {"pieces": (1, 1, 3)}),
    "gdn_chunk_fwd_o": CHUNKED,
    "gated_delta_rule": Subject(PACKED, DELTA_RULE),
    "gated_delta_rule_step": Subject({"B": FEW, "N": (3, 5), "HV": (1, 2)}, DELTA_RULE),
    "examples/attention": Subject({"H": (1, 2), "S": RAGGED}, {"D": (32, 64, 128)}),
    "examples/matmul": Subject(PRODUCT, {"dtype": HALVES, "bias": EITHER}),
    "examples/fp8_matmul": Subject(PRODUCT),
    "examples/int8_matmul": Subject(PRODUCT),
    "examples/mxfp8_matmul": Subject(SCALED, {"dtype": ("e4m3", "e2m1"), "blocked": EITHER}),
    "examples/nvfp4_matmul": Subject(SCALED, {"blocked": EITHER}),
    "examples/grouped_gemm": Subject({"T": RAGGED, "N": RAGGED, "K": RAGGED, "G": FEW}),
    "examples/split_k_matmul": Subject(PRODUCT),
    "examples/cumsum": ROWS,
    "examples/layer_norm": ROWS,
    "examples/rms_norm_backward": ROWS,
    "examples/softmax": ROWS,
    "causal_conv1d_backward": Subject(
        {"B": FEW, "D": (1, 24), "S": RAGGED},
        CONV | dict.fromkeys(("has_initial_state", "has_final_state"), EITHER),
        ANY_BLOCK[:5],
    ),
    "rms_norm_gated_backward": Subject(
        {"M": (1, 40), "G": FEW}, {"N": (64, 100), "shares_weight": EITHER}, (16, 32)
    ),
    "gated_delta_rule_backward": Subject(PACKED, TRAINING | {"pieces": (0, 0, 2)}, (16, 32)),
    "gated_delta_rule_summary": Subject(PACKED, TRAINING | {"backward": EITHER}, (16, 32)),
}


def draw_config(rng: random.Random, subject: Subject) -> dict[str, Any]:
    """The compiler trims each list to what the kernel has."""
    pick, flags = rng.choice, (None, None, True, False)

    def several(options: Sequence[object]) -> list[object]:
        return rng.choices(options, k=6)

    modes = ("tensor_descriptor", "pointer")
    options: Settings = {
        "block_sizes": [several(subject.blocks)],
        "num_warps": (1, 2, 4, 4, 4, 8, 8, 16),
        "num_stages": (1, 2, 3, 4),
        "mma": (None, "sync", "wgmma", "tcgen05"),
        "indexing": (None, *modes, several(modes) + several(modes)),
        "num_ctas": (None, None, 2, 2, 4),
        "cluster_reductions": (None, True, False),
        "atomic_indexing": (None, *modes),
        "epilogue_subtile": (None, None, 2, 4, 8),
        "pid_type": (None, None, *PID_TYPES),
        "occupancy": (None, None, None, 2, 4),
        "reduction_loops": (None, None, [256]),
        "range_warp_specializes": (None, several(flags)),
        "range_multi_buffers": (None, several(flags)),
        "range_unroll_factors": (None, several((0, 0, 2, 3))),
    }
    return {key: value for key in options if (value := pick(options[key])) is not None}


def draw_command(seed: int, names: Sequence[str], archs: Sequence[str]) -> list[str]:
    rng, name = random.Random(seed), names[seed % len(names)]
    subject = SUBJECTS[name]
    (arch,) = rng.choices(archs, [ARCH_WEIGHTS[each] for each in archs])
    command = [str(BUILD / "bin/tilec"), "check", str(KERNELS / f"{name}.cpp")]
    command += ["--arch", arch, "--seed", str(seed)]
    for setting, values in {**subject.sizes, **subject.fixed}.items():
        flag = "--set" if setting in subject.fixed or rng.random() < 0.5 else "--sample"
        command += [flag, f"{setting}={rng.choice(values)}"]
    return [*command, "--config", json.dumps(draw_config(rng, subject))]


def main() -> int:
    parser = argparse.ArgumentParser("random_configs", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the first case's; each later case takes the next")
    add("--count", type=int, default=100)
    add("--jobs", type=int, default=os.cpu_count())
    add("--kernel", nargs="+", choices=SUBJECTS, default=list(SUBJECTS), metavar="NAME")
    add("--arch", nargs="+", choices=ARCHS, default=ARCHS, help="a GPU runs those that it can")
    options = parser.parse_args()

    def attempt(seed: int) -> Verdict:
        command = draw_command(seed, options.kernel, options.arch)
        verdict = run_step("check", command)
        if verdict.failed:
            lines = (f"Seed {seed}: {verdict.outcome}", verdict.message, shlex.join(command), "")
            print("\n".join(lines), flush=True)
        return verdict

    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(attempt, range(options.seed, options.seed + options.count)))
    print(tally(verdicts))
    return 1 if any(v.failed for v in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
