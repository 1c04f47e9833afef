"""The stages of the pipeline, as tile-opt and `tilec compile` show them."""

import itertools
import re
from pathlib import Path

ARCHS = ("sm_80", "sm_90a", "sm_100a")
PERSISTENT = '{{"num_warps":4,"pid_type":"persistent_interleaved"}}'


def opt(tilec, command):
    return tilec(command, program="tile-opt").stdout


def documented_stages():
    """Each stage of the table in architecture.md, with our own passes that lead to it."""
    page = (Path(__file__).resolve().parents[2] / "docs/architecture.md").read_text()
    rows = re.findall(
        r"^\| `(\w+)` \|(.*?)\|", page.split("\n## Stages")[1].split("\n## ")[0], re.M
    )
    return {stage: re.findall(r"`(hl(?:gpu)?-[\w-]+)`", passes) for stage, passes in rows}


def test_any_pass_on_any_stage_succeeds_or_gives_a_diagnostic(tilec):
    stages = list(documented_stages())
    assert set(re.findall(r"--to-(\w+)", opt(tilec, "--help"))) == set(stages[1:])
    tilec("compile every_stage.cpp --emit hl -o .")
    texts = [Path("every_stage.mlir").read_text()]
    for arch, stage in itertools.product(ARCHS, stages[1:]):
        texts.append(opt(tilec, f"every_stage.mlir '--to-{stage}=arch={arch} config={PERSISTENT}'"))
    Path("all.mlir").write_text("// -----\n".join(texts))

    passes = re.findall(r"^  --([\w-]*\w)", opt(tilec, "--list-passes"), re.M)
    ours = set(itertools.chain(*documented_stages().values()))
    assert ours < set(passes)
    for name in passes:
        process = tilec.start(f"all.mlir --split-input-file --{name} -o out.mlir", "tile-opt")
        _, errors = process.communicate()
        assert process.returncode == ("error:" in errors), f"{name}: {errors}"
        if name in ours:
            # No kernel is left at the last stage, so there is nothing to refuse.
            refusals = re.findall(rf"error: {name} runs on .* '(\w+)', but .* '(\w+)'", errors)
            # One that ends a stage may also miss the work of the passes that it usually follows.
            incomplete = re.findall(r"error: 'hlgpu\.\w+' op ", errors)
            assert len(refusals) + len(incomplete) == errors.count("error:")
            (taken,) = {wanted for wanted, _ in refusals}
            assert {found for _, found in refusals} == set(stages[:-1]) - {taken}


def test_the_ir_is_printed_after_every_pass_in_the_documented_order(tilec):
    quiet = tilec("compile scale.mlir --emit ptx")
    result = tilec("compile scale.mlir --emit ptx --print-ir-after-all")
    assert (quiet.stdout, quiet.stderr) == (result.stdout, "")
    _, *parts = re.split(r"// -----// IR Dump After \w+ \(([\w-]+)\) //----- //\n", result.stderr)
    names, dumps = parts[::2], parts[1::2]
    assert [name for name in names if name.startswith("hl")] == [
        *itertools.chain(*documented_stages().values())
    ]

    Path("dump.mlir").write_text(dumps[names.index("hlgpu-assign-layouts")])
    assert "llvm.func @scale_0" in opt(tilec, "dump.mlir --to-llvm=from=distributed")
