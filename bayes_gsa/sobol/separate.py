"""First-order indices from a separate fit for each factor, reconciled with the joint fit."""

import numpy as np

from bayes_gsa.fit import Fit, Problem
from bayes_gsa.sobol.monte_carlo import set_variances
from bayes_gsa.sobol.points import PointPairs
from bayes_gsa.sobol.questions import Parts


def reconcile(indices: Parts, fit: Fit, problem: Problem, rng: np.random.Generator) -> Parts:
    """The joint fit's indices, with S1 taken from the separate fits."""
    assert fit.separate is not None
    points = PointPairs(np.arange(problem.law.dimension), rng).draw(1024, rng)
    variances = [set_variances(models, problem.law, [], [], points)[0] for models in fit.separate]
    return indices | {"S1": np.array(variances).T / problem.runs.y.var()}
