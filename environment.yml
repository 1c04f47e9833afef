# All that building and using tilec needs, for a machine without Debian's packages or root.
name: tilec
channels:
  - conda-forge
dependencies:
  - mlir=22.1
  - llvmdev=22.1
  - cuda-nvcc-tools=13.0
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - dlpack
  - nlohmann_json
  - zlib
  - zstd
  - python>=3.11
  - pip
  - numpy
