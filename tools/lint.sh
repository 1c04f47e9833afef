#!/usr/bin/env bash
# Checks the format and style of all code. Run tools/test.sh first, for the build and the tools.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.c' '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
.venv/bin/ruff format --check
.venv/bin/ruff check
.venv/bin/mypy

cmake --preset lint --log-level=WARNING
run-clang-tidy-22 -quiet -hide-progress -p build/lint
# Kernels are not part of the build, so they get the flags that tilec compiles them with.
git ls-files -z kernels test tools | grep -z '\.cpp$' | xargs -0 grep -lZ '^HL_KERNEL' |
  xargs -0 -P "$(nproc)" -I {} clang-tidy-22 --quiet {} -- -std=c++2b -Iinclude
