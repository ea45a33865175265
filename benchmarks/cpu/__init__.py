"""The tables of docs/performance.md: python -m benchmarks.cpu"""
