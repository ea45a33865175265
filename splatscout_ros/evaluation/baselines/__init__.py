"""The oracles and baselines that the product is compared with."""
