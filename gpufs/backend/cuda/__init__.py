"""NVIDIA GPUs: their driver, CuPy, and the compiler of kernels."""
