"""Sparse linear least squares, built from blocks of rows."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from splatscout_ros.geometry.arrays import Floats, Ints

DRAWS = 12  # from the posterior, which say how well each unknown is known


class Problem:
    def __init__(self, size: int) -> None:
        self.size = size
        self._blocks: list[sparse.csr_array] = []
        self._residuals: list[Floats] = []

    def add(self, residuals: Floats, slopes: Floats, columns: Ints) -> None:
        """(B, R) residuals, with (B, R, C) slopes for the unknowns in (B, C) `columns`."""
        columns = np.broadcast_to(columns[:, None], slopes.shape)
        starts = np.arange(residuals.size + 1) * slopes.shape[2]
        self._blocks.append(sparse.csr_array((slopes.ravel(), columns.ravel(), starts), (residuals.size, self.size)))
        self._residuals.append(residuals.ravel())

    def solve(self) -> tuple[Floats, Floats]:
        """The (U,) step, and (DRAWS, U) errors that it might have."""
        slopes = sparse.vstack(self._blocks, format="csr")
        factors = splu((slopes.T @ slopes).tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        noise = np.random.default_rng(0).standard_normal((slopes.shape[0], DRAWS))
        step, *draws = factors.solve(slopes.T @ np.column_stack([-np.concatenate(self._residuals), noise])).T
        return step, np.array(draws)
