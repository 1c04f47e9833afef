"""What a launch and a cache hit cost the host. Needs a GPU, PyTorch and CuPy."""
