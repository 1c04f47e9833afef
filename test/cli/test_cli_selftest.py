"""tilec selftest."""

import json
import re

import pytest
from execution.devices import BUILD_ONCE, KERNELS, SHIPPED, run_tilec


@pytest.mark.parametrize(
    "arch", ["sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_100f", "sm_120", "sm_120f"]
)
def test_every_target_passes_on_the_emulator(tilec, arch):
    report = tilec(f"selftest --device emulator --arch {arch} --timeout 300", **BUILD_ONCE).stdout
    assert re.match(rf"tilec .*\ndevice: .*emulator\ntarget: {arch}\nptxas: \d+\.\d+", report)
    assert re.search(r"\n\d\d cases, 0 failed\n$", report)


EVERYWHERE = (
    "mma.sync.*f16 mma.sync.*bf16 mma.sync.*tf32 ldmatrix.*trans stmatrix.*trans movmatrix shfl "
    "cp.async.cg cp.async.bulk.tensor cp.reduce.async.bulk multicast L2::cache_hint setmaxnreg "
    "barrier.cluster ld.shared::cluster atom.acq_rel ld.acquire red.global.add.noftz.v"
)
OWN = {
    "sm_90a": "wgmma.*f16 wgmma.*bf16 wgmma.*tf32 wgmma.*e4m3 wgmma.*s32 bar.arrive",
    "sm_100a": "kind::f16 kind::tf32 kind::f8f6f4 kind::i8 kind::mxf8f6f4 kind::mxf4.b "
    "kind::mxf4nvf4 mma.cta_group::2 tcgen05.st e2m1x2",
}


@pytest.mark.parametrize("arch", OWN)
def test_the_cases_still_reach_the_instructions_that_they_are_for(arch):
    ptx, folder = "", SHIPPED / "selftest"
    for case in json.loads((folder / "cases.json").read_text()):
        flags = [f"--{key}={case[key]}" for key in ("kernel", "set") if key in case]
        flags += [f"--config={json.dumps(case['config'])}"] if "config" in case else []
        if "time" not in case:
            ptx += run_tilec(
                "compile", folder / case["file"], *flags, "--arch", arch, "--emit=ptx"
            ).stdout
    assert [x for x in f"{EVERYWHERE} {OWN[arch]}".split() if not re.search(x, ptx)] == []


def test_a_case_that_fails_or_hangs_does_not_stop_the_rest(tilec):
    tilec(f"compile {KERNELS}/handovers.cpp --kernel wavefront --set flaw=3 --emit hl -o .")
    (tilec.folder / "endless.cpp").write_text(
        "#include <tilec/hl.h>\nHL_KERNEL(endless) {\n"
        '  auto y = hl::output("y", hl::i64, {1}, hl::zeroed);\n'
        "  for (auto i : hl::grid(1))\n"
        "    for (auto step : hl::grid(int64_t{1} << 40))\n"
        "      y[i] += step;\n}\n"
    )
    tilec("compile endless.cpp --emit hl -o .")
    settings = {"wavefront": "M=2,N=2", "endless": "", "scale": "M=4"}
    cases = [{"name": name, "file": f"{name}.mlir", "set": x} for name, x in settings.items()]
    (tilec.folder / "cases.json").write_text(json.dumps(cases))
    report = tilec("selftest --device emulator --cases cases.json --timeout 4", status=1).stdout
    assert re.search(r"FAILED  wavefront\n  \$ .*'check'.*\n.*this wait can never end", report)
    assert re.search(r"HUNG    endless\n(.*\n)*ok      scale\n\n3 cases, 2 failed", report)


def test_a_damaged_list_is_refused(tilec):
    (tilec.folder / "cases.json").write_text('[{"name": "nameless"}]')
    tilec.refuses("selftest --cases cases.json", "cases.json is not a list of cases")
