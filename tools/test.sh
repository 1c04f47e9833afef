#!/usr/bin/env bash
# Builds tilec and runs every test. None needs a GPU, and those that can use one do.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --build-only
.venv/bin/pip install --quiet --requirement test/requirements.txt
# The emulator's tests also need a newer Triton than PyTorch allows in the environment.
[[ -d .venv/triton-3.9 ]] ||
  .venv/bin/pip install --quiet --no-deps --target .venv/triton-3.9 triton==3.9.0

for program in build/bin/*_test; do
  seq 0 $(($(nproc) - 1)) | GTEST_TOTAL_SHARDS=$(nproc) xargs -P 0 -I {} \
    env GTEST_SHARD_INDEX={} "$program" --gtest_brief=1
done
/usr/lib/llvm-22/bin/lit --succinct --verbose test
.venv/bin/pytest --quiet --numprocesses auto --dist worksteal
