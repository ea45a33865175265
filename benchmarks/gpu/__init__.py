"""The GPU table of docs/gpu.md: python -m benchmarks.gpu"""
