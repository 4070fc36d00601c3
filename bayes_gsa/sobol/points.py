"""Scrambled Sobol points."""

import numpy as np

from bayes_gsa.arrays import Floats, Ints

BITS = 30


class PointPairs:
    """Independent randomisations of a scrambled Sobol net, split into two samples."""

    def __init__(self, priority: Ints, rng: np.random.Generator) -> None:
        """The columns named first in `priority` get the net's first, most even, dimensions."""
        from scipy.stats import qmc

        self._engine = qmc.Sobol(2 * len(priority), bits=BITS, rng=rng)
        self._dimensions = 2 * np.argsort(priority)
        self._digits = np.empty((2 * len(priority), 0), dtype=np.uint32)

    def reserve(self, n: int) -> None:
        """Make n points available, where n is a power of 2. Call this before sharing the net."""
        if n > self._digits.shape[1]:
            points = self._engine.reset().random(n)
            self._digits = (points.T * 2**BITS).astype(np.uint32, order="C")

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Two samples (n, columns) of uniform numbers, by a random digital shift of the net."""
        self.reserve(n)
        shift = rng.integers(2**BITS, size=(len(self._digits), 1), dtype=np.uint32)
        points = ((self._digits[:, :n] ^ shift) + 0.5) / 2**BITS
        return points[self._dimensions].T, points[self._dimensions + 1].T
