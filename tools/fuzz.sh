#!/usr/bin/env bash
# tools/fuzz.sh [SECONDS [READER...]]: runs libFuzzer, under ASan and UBSan, on the readers of .npy
# files, configs, manifests and PTX. Needs tools/test.sh to have run, and libclang-rt-22-dev.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1-600}
readers=("${@:2}")
((${#readers[@]})) || readers=(npy config manifest ptx)

cmake --preset default -B build-fuzz -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only" \
  -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
cmake --build build-fuzz --target "${readers[@]/#/fuzz_}"

corpus=build-fuzz/corpus
mkdir -p $corpus/{npy,config,manifest,ptx}
for source in kernels/*.cpp; do
  # Each op fixes some of these sizes, and refuses the names of the others.
  for sizes in W=4 G=16 K=16,V=16; do
    build/bin/tilec compile "$source" --set $sizes --arch sm_90a,sm_100a -o $corpus/compiled \
      2>/dev/null && break
  done
done
cp $corpus/compiled/*.ptx test/execution/stored/packed/*.ptx $corpus/ptx
cp $corpus/compiled/*.json test/execution/stored/packed/*.json $corpus/manifest
.venv/bin/python - $corpus <<'PYTHON'
import json, pathlib, sys
import numpy as np

corpus = pathlib.Path(sys.argv[1])
for index, dtype in enumerate(["<f4", ">f8", "<f2", ">i2", "<i8", "u1", "?"]):
    with open(corpus / f"npy/{index}", "wb") as file:
        array = np.arange(6).reshape(2, 3).astype(dtype, order="CF"[index % 2])
        np.lib.format.write_array(file, array, (1 + index % 3, 0))
for manifest in corpus.glob("compiled/*.json"):
    for variant in json.loads(manifest.read_text())["variants"]:
        (corpus / "config" / variant["name"]).write_text(json.dumps(variant["config"]))
PYTHON

for reader in "${readers[@]}"; do
  "build-fuzz/bin/fuzz_$reader" -max_total_time="$seconds" -max_len=16384 -timeout=20 \
    -artifact_prefix="build-fuzz/$reader-" "$corpus/$reader"
done
