#!/usr/bin/env bash
# Installs what is missing on Debian 12, builds tilec, compiles the five ops and checks each.
# With --build-only it stops after the build.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  ccache clang-22 clang-format-22 clang-tidy-22 cmake g++ libdlpack-dev libgmock-dev libgtest-dev
  libmlir-22-dev lld-22 llvm-22-dev llvm-22-tools make mlir-22-tools ninja-build nlohmann-json3-dev
  python3-dev python3-venv zlib1g-dev
)
missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
fi
[[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
.venv/bin/pip install --quiet nanobind==3.1.0

cmake --preset default -DTILEC_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
cmake --build --preset default

# Where no toolkit can assemble a kernel, NVIDIA's own packages go where tilec looks next.
tilec=build/bin/tilec
if ! $tilec compile kernels/gdn_chunk_fwd_h.cpp --set K=16,V=16 -o build/probe &>/dev/null; then
  .venv/bin/pip install --quiet --upgrade --no-deps --target build/nvidia-packages \
    nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88
  ln -sfn nvidia-packages/nvidia/cu13 build/cuda
fi
rm -rf build/probe
[[ ${1-} != --build-only ]] || exit 0

# The sizes after --set are compiled in. The others stay dynamic, and are checked at those given.
while read -r op fixed sampled; do
  $tilec compile "kernels/$op.cpp" --arch sm_100a --set "$fixed" -o build/kernels
  $tilec check "kernels/$op.cpp" --set "$fixed" --sample "$sampled"
done <<'OPS'
causal_conv1d      W=4        B=2,D=128,S=128
fp8_quant          G=128      T=8,H=4096
gdn_recompute_w_u  K=64,V=64  B=2,T=200,H=4
gdn_chunk_fwd_h    K=64,V=64  B=2,T=200,H=4
gdn_chunk_fwd_o    K=64,V=64  B=2,T=200,H=4
OPS
