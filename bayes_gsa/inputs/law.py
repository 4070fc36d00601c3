"""The joint law of the inputs, as the estimator and the methods use it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayes_gsa.arrays import Floats, InputSet


class Marginal(Protocol):
    """The law of one input. A frozen SciPy distribution is one."""

    def cdf(self, x: Floats) -> Floats: ...

    def ppf(self, u: Floats) -> Floats: ...


@dataclass(frozen=True)
class InputLaw:
    """A law of d inputs."""

    marginals: tuple[Marginal, ...]
    notes: tuple[str, ...] = ()

    @property
    def clusters(self) -> tuple[InputSet, ...]:
        """Disjoint sets of inputs that depend on each other. Empty for independent inputs."""
        return ()

    @property
    def estimated(self) -> bool:
        """Whether any part was estimated from the runs, so that `plausible` laws differ."""
        return False

    @property
    def dimension(self) -> int:
        """The number of uniform numbers that one point takes. The first d belong to the inputs."""
        return len(self.marginals)

    def plausible(self, rng: np.random.Generator) -> "InputLaw":
        """One draw of the law, given the runs. The same uniform numbers give nearby points."""
        return self

    def sample(self, u: Floats) -> Floats:
        """Points (n, d) from uniform numbers (n, dimension)."""
        return np.array([marginal.ppf(u[:, j]) for j, marginal in enumerate(self.marginals)]).T

    def redraw(self, x: Floats, free: InputSet, u: Floats) -> Floats:
        """New values (n, len(free)) of the free inputs, given the other columns of x (n, d).

        Where a whole cluster, or an independent input, is free, its values are those of
        ``sample(u)``.
        """
        return np.array([self.marginals[j].ppf(u[:, j]) for j in free]).T
