"""The CUDA back end, on gsplat and Triton."""
