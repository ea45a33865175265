"""Benchmarks, their measures, and the oracles and baselines that the product is compared with."""
