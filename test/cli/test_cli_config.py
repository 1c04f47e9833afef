"""`--config`, and the table that applies without it."""

import json
from pathlib import Path


def threads(tilec, options=""):
    ptx = tilec(f"compile scale.mlir --emit ptx {options}").stdout
    return int(ptx.split(".reqntid")[1].split()[0])


def write_table(*rows, version=1):
    Path("scale.configs.json").write_text(json.dumps({"version": version, "rows": rows}))


def test_a_config_is_json_or_a_file(tilec):
    Path("my config.json").write_bytes(b'\xef\xbb\xbf{\r\n  "num_warps": 2 // tuned\r\n}\r\n')
    assert threads(tilec, "--config 'my config.json'") == 64
    assert threads(tilec, """--config ' {"num_warps": 8}'""") == 256


def test_the_manifest_records_the_completed_config(tilec):
    tilec("""compile scale.mlir --set M=2,N=8 --config '{"maxnreg": 40}' -o out""")
    (variant,) = tilec.variants()
    assert variant["config"]["maxnreg"] == 40
    assert len(variant["config"]["block_sizes"]) == 2
    assert ".maxnreg 40" in next(Path("out").glob("*.ptx")).read_text()


def test_a_config_saved_by_helion_loads_without_a_word(tilec):
    config = {
        "block_sizes": [4, 64],
        "indexing": ["pointer", "pointer", "block_ptr"],
        "l2_groupings": [1],
        "load_eviction_policies": ["", "last", ""],
        "loop_orders": [[1, 0]],
        "num_stages": 1,
        "num_warps": 2,
        "pid_type": "flat",
        "range_flattens": [None],
        "range_multi_buffers": [None],
        "range_num_stages": [0],
        "range_unroll_factors": [0],
        "range_warp_specializes": [],
    }
    result = tilec(f"compile scale.mlir --emit ptx --config '{json.dumps(config)}'")
    assert "evict_last" in result.stdout
    assert result.stderr == ""


def test_a_remark_comes_once_with_its_source_line(tilec):
    result = tilec("""compile scale.cpp --config '{"range_flattens": [true]}' -o out""")
    assert result.stderr.splitlines() == [
        "scale.cpp:4: remark: config key 'range_flattens' is accepted, but has no effect",
        "    4 | HL_KERNEL(scale) {",
    ]


def test_a_remark_about_the_general_variant_alone_says_so(tilec):
    config = {
        "indexing": {"x": "tensor_descriptor"},
        "pid_type": "persistent_blocked",
        "range_warp_specializes": [True],
        "num_stages": 1,
    }
    result = tilec(f"compile scale.mlir --config '{json.dumps(config)}' -o out")
    (remark,) = (line for line in result.stderr.splitlines() if "remark:" in line)
    assert "is not warp specialised" in remark
    assert remark.endswith(", in the variant for unaligned arguments")


def test_spills_get_a_remark(tilec):
    config = '{"block_sizes": [8, 256], "num_warps": 1, "maxnreg": 24}'
    result = tilec(f"compile scale.mlir --set M=8,N=256 --config '{config}' -o out")
    assert "remark: scale_0 spills " in result.stderr


def test_the_table_goes_by_target_sizes_and_options(tilec):
    write_table(
        {"config": {"num_warps": 1}},
        {"arch": "sm_90", "config": {"num_warps": 2}},
        {"set": {"N": 64.0, "dtype": "f32"}, "config": {"num_warps": 8}},
        {"kernel": "other", "set": {"N": 32}, "config": {"num_warps": 16}},
    )
    assert threads(tilec, "--set N=32") == 32
    assert threads(tilec, "--arch sm_90a") == 64
    assert threads(tilec, "--arch sm_90a --set N=64") == 256
    assert threads(tilec, """--set N=64 --config '{"num_warps": 32}'""") == 1024


def test_a_row_that_can_never_apply_gets_a_remark(tilec):
    write_table(
        {"set": {"n": 64}, "config": {}},
        {"set": {"N": "n/a"}, "config": {}},
        {"set": {"N": 64, "dtype": "f16"}, "config": {}},
        {"kernel": "other", "set": {"K": 64}, "config": {}},
    )
    remarks = tilec("compile scale.mlir --emit hlgpu").stderr
    assert "row 1 of the config table is for n=64, which no size or option" in remarks
    assert "row 2 of the config table is for N=n/a" in remarks
    assert remarks.count("remark:") == 2


def test_a_row_may_have_a_range_of_an_option(tilec):
    source = Path("scale.cpp")
    source.write_text(
        source.read_text().replace("  for (", '  hl::option("parts", 0);\n  for (', 1)
    )
    write_table({"set": {"parts": [1, None]}, "config": {"num_warps": 2}}, version=2)
    assert tilec("compile scale.cpp --set parts=3,M=8,N=8 --arch sm_80 -o out").stderr == ""
    assert tilec.variants()[0]["config"]["num_warps"] == 2


def test_a_fault_in_any_row_is_an_error(tilec):
    write_table({"config": {}}, {"arch": "sm_80", "config": {"num_warps": 3}})
    tilec.refuses("compile scale.mlir -o out", "scale.configs.json: row 2: config key 'num_warps'")


def test_a_controls_file_goes_to_a_ptxas_that_takes_one(tilec, wrap_ptxas):
    """The stand-in for ptxas notes its arguments, and knows the option only when told to."""
    toolkit = wrap_ptxas("""
        if [ "${@: -2:1}" = --apply-controls ]; then
          [ -n "$KNOWS" ] || { echo "ptxas fatal   : Unknown option '-apply-controls'"; exit 1; }
          cp "${@: -1}" "$CUDA_HOME/seen"
          set -- "${@:1:$#-2}"
        fi""")
    command = """compile scale.mlir --config '{"advanced_controls_file": "my.acf"}' -o out"""
    assert "has no effect: there is no file my.acf" in tilec(command).stderr
    Path("my.acf").write_text("controls")
    assert "this ptxas is too old to take one" in tilec(command, CUDA_HOME=str(toolkit)).stderr
    assert tilec(command, CUDA_HOME=str(toolkit), KNOWS="1").stderr == ""
    assert (toolkit / "seen").read_text() == "controls"
