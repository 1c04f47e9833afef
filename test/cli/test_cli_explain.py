"""`tilec explain`."""

from pathlib import Path

MATMUL = Path(__file__).resolve().parents[2] / "kernels/examples/matmul.cpp"


def test_it_says_what_a_launch_uses_and_why(tilec):
    before = tilec.files()
    config = '{"block_sizes": [128, 128, 64], "num_warps": 8, "indexing": {"c": "pointer"}}'
    text = tilec(f"explain '{MATMUL}' --set bias=true --config '{config}'").stdout
    assert tilec.files() == before
    for line in (
        "matmul for sm_100a",
        "assumes: K % 8 == 0",
        "threads: 384\n  registers: 168 a thread",
        "role compute: 8 warps, up to 232 registers a thread",
        "role mma: 1 warp, up to 40 registers a thread",
        "tensor memory: 128 columns",
        "21: load a, 128x64 bf16: TMA in boxes of 128x64, swizzled over 128 bytes, 4 deep",
        "128x64 bf16 by 64x128: tcgen05 from shared memory and shared memory into tensor memory",
        "matmul.cpp:24: change of layout, 128x128 bf16: through shared memory, from 8x1 warps",
        "16 bytes at a time (8x1 warps, 2x16 lanes, 8x8 a thread)\n    as indexing asks",
    ):
        assert line in text


def test_it_says_what_stood_in_the_way(tilec):
    flags = """--arch sm_90 --set K=100 --config '{"block_sizes": [32, 64, 32]}'"""
    text = tilec(f"explain '{MATMUL}' {flags}").stdout
    assert "load a, 32x32 bf16: cp.async, 8 bytes at a time, 4 deep" in text
    assert (
        "it does not use TMA: its tensor's rows are not known to be multiples of 16 bytes" in text
    )
    assert "wgmma needs at least 64 rows and 8 columns, and it has 32 and 64" in text


def test_it_explains_what_compile_falls_back_on(tilec):
    config = '{"block_sizes": [64, 64, 64], "num_warps": 4, "maxnreg": 64}'
    source = MATMUL.with_name("attention.cpp")
    done = tilec(f"explain '{source}' --arch sm_90 --set H=2,S=333,D=64 --config '{config}'")
    assert "this dot uses mma.sync: ptxas found too few registers" in done.stderr
    assert "mma.sync from registers" in done.stdout
    assert "wgmma from" not in done.stdout
    flags = f"'{source}' --arch sm_90 --set H=2,S=333,D=64 --config '{config}'"
    tilec(f"compile {flags} -o out")
    (shipped,) = Path("out").glob("*.ptx")
    emitted = tilec(f"compile {flags} --emit ptx").stdout
    assert "mma.sync" in emitted and shipped.read_text().startswith(emitted)
