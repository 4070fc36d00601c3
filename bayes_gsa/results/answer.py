"""What an analysis found for one output, before it is labelled."""

from dataclasses import dataclass

import numpy as np

from bayes_gsa.arrays import Floats
from bayes_gsa.fit import Fit, Problem
from bayes_gsa.sobol.questions import Parts


@dataclass(frozen=True)
class Answer:
    """A fit, and the indices of each of its models."""

    problem: Problem
    fit: Fit
    indices: Parts
    r_hat: float = np.nan
    """The worst over the indices that matter."""
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def by_chain(self, values: Floats) -> Floats:
        """Values (models, ...) without the central model's, as (chain, draw, ...)."""
        return values[1:].reshape(self.fit.chains, -1, *values.shape[1:])
