"""What the methods without a posterior share: folds, resamples, and the doubt about a residual."""

import numpy as np

from bayes_gsa.arrays import Floats, Ints
from bayes_gsa.errors import InputError
from bayes_gsa.fit import Residual


def require_count(owner: str, name: str, value: object, least: int) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{owner}({name}={value!r}) must be a whole number, {least} or more.")


def some_rows(n: int, most: int, rng: np.random.Generator) -> Ints:
    """All n rows, or a random subset of `most`, in order."""
    return np.arange(n) if n <= most else np.sort(rng.choice(n, most, replace=False))


def held_out_folds(n: int, enough: int, rng: np.random.Generator) -> list[Ints]:
    """Disjoint sets of rows to hold out in turn: fifths, but only until `enough` rows are held."""
    folds: list[Ints] = list(np.array_split(rng.permutation(n), min(n, 5)))
    return folds[: -(-enough // len(folds[0]))]


def bootstrap_weights(n: int, rng: np.random.Generator) -> Floats:
    """Weights (n,) of mean 1 for one resample: the Bayesian bootstrap, which drops no run."""
    weights = rng.standard_exponential(n)
    return weights / weights.mean()


def open_residual(variance: Floats, importance: Floats, rng: np.random.Generator) -> Residual:
    """A residual that may be anything from noise to an interaction that the fit has missed.

    The best fit, which comes first in `variance` (models,), claims none of it. Each resample takes
    a random share, now and then none or all, for an interaction of two inputs and maybe more.
    Inputs are the likelier to take part, the larger their `importance` (d,) in the best fit.
    """
    models, d = len(variance), len(importance)
    structure = rng.uniform(-0.25, 1.5, models).clip(0, 1) * (d > 1)
    structure[0] = 0

    weight = np.sqrt(importance / max(importance.sum(), np.finfo(float).tiny))
    weight += 0.2 * max(weight.sum(), 1) / d
    weight /= weight.sum()
    involvement = rng.random((models, d)) ** (1 / (2 * weight))
    pair = np.argsort(rng.standard_exponential((models, d)) / weight, axis=1)[:, :2]
    np.put_along_axis(involvement, pair, 1.0, axis=1)
    return Residual(variance, structure, involvement)
