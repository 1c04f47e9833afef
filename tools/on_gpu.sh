#!/usr/bin/env bash
# Checks and times everything on this machine's GPU. The benchmarks need a python3 that has PyTorch,
# the last three of them fla-core, and that of training flash-qla too.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=tools:build/python

tools/test.sh
.venv/bin/python -m random_kernels --count 500 --device both
python3 -m benchmark --peers floor torch_compile --json build/benchmark.json
python3 -m benchmark.products --json build/products.json
python3 -m benchmark.libraries --configs tools/benchmark/libraries.configs.json
python3 -m benchmark.examples
python3 -m benchmark.serving
python3 -m benchmark.training
python3 -m benchmark.delta_rule --json build/delta_rule.json
python3 -m benchmark.delta_rule_errors
