"""GMDH-HDMR: a sparse expansion chosen by the group method of data handling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import xarray as xr

from bayes_gsa.arrays import Floats, Ints
from bayes_gsa.errors import InputError
from bayes_gsa.fit import Fit, Problem
from bayes_gsa.hdmr.basis import Basis
from bayes_gsa.hdmr.expansion import Expansion
from bayes_gsa.hdmr.gmdh_network import RIDGE, Network, Neuron, Synthetic
from bayes_gsa.hdmr.terms import Design, Term, Terms
from bayes_gsa.parallel import parallel_map
from bayes_gsa.resampling import held_out_folds, open_residual, require_count, some_rows
from bayes_gsa.transforms import transform_named

# The terms are chosen on at most this many runs, or values of synthetic parameters. Their
# coefficients come from all runs.
MOST_SEARCH_RUNS = 8192
MOST_SEARCH_VALUES = 25_000_000
HELD_OUT_RUNS = 400
CHUNK = 4096


@dataclass(frozen=True, kw_only=True)
class GMDH:
    """The method of Lambert et al. (2016), for independent inputs.

    Orthonormal polynomials of each input feed layers of bilinear neurons. The best by
    leave-one-out error go on to the next layer, until a layer brings no gain. The indices are sums
    of the squared coefficients of the last neuron, expanded.

    Attributes:
        degree: The highest degree of a polynomial in one input.
        order: The most inputs in one term.
        survivors: The neurons that go on from each layer.
        resamples: The number of resamples behind the intervals.
    """

    name: ClassVar[str] = "gmdh"

    degree: int = 12
    order: int = 2
    survivors: int = 3
    resamples: int = 400

    def __post_init__(self) -> None:
        for option, least in {"degree": 1, "order": 1, "survivors": 1, "resamples": 20}.items():
            require_count("GMDH", option, getattr(self, option), least)

    def fit(self, problem: Problem, rng: np.random.Generator) -> Fit:
        """Grow the network on all runs and on folds of them, and resample each one's terms."""
        _require_independent(problem)
        x, basis = problem.runs.x, Basis.of(problem)
        transform = transform_named("identity", problem.runs.y)
        y = transform.forward(problem.runs.y)
        rows, synthetic = _synthetic(basis, self.degree, x, rng)
        folds = held_out_folds(len(rows), HELD_OUT_RUNS, rng)
        grown = list(parallel_map(partial(self._grow, synthetic, y[rows]), [rows[:0], *folds]))
        leaders = grown[0]
        structures = [_terms(synthetic, layers[-1]) for layers in grown]

        held_out = np.full(len(y), np.nan)
        for fold, structure in zip(folds, structures[1:], strict=True):
            design, seen = Design(basis, Terms.of(structure)), np.delete(rows, fold)
            unseen = rows[fold]
            held_out[unseen] = _solve(design, x[seen], y[seen])[1] @ design(x[unseen])

        near_misses, sizes = _near_misses(synthetic, leaders[-1], self.resamples, rng)
        terms = sorted(set(near_misses).union(*structures))
        place = {term: i for i, term in enumerate(terms)}
        coefficients = np.zeros((1 + self.resamples, len(terms)))
        variance = np.empty(1 + self.resamples)
        # Half of the resamples keep the best fit's terms, and the rest take those of a fold.
        positions = 1 + rng.permutation(self.resamples)
        shared = np.array_split(positions[1::2], len(folds))
        for structure, own in zip(structures, [np.append(0, positions[::2]), *shared], strict=True):
            design, columns = Design(basis, Terms.of(structure)), [place[t] for t in structure]
            coefficients[np.ix_(own, columns)], variance[own] = _resample(design, x, y, own, rng)
        _admit(coefficients[1:], variance[1:], [place[term] for term in near_misses], sizes)

        listed = Terms.of(terms[1:])
        models = Expansion(
            basis, listed, coefficients[:, 0], coefficients[:, 1:], transform, np.sqrt(variance)
        )
        importance = coefficients[0, 1:] ** 2 @ listed.incidence(x.shape[1])
        return Fit(
            method=self.name,
            models=models,
            residual=open_residual(variance * problem.runs.y.var(), importance, rng),
            chains=1,
            held_out=transform.inverse(held_out),
            resampled=True,
            groups={"network": _history(leaders)},
            notes=(
                f"GMDH stopped after layer {len(leaders) - 1}, with {len(structures[0]) - 1} terms "
                f"and a leave-one-out error of {leaders[-1].loo_error:.2%} of the variance.",
            ),
        )

    def _grow(self, synthetic: Synthetic, y: Floats, left_out: Ints) -> list[Neuron]:
        seen = replace(synthetic, values=np.delete(synthetic.values, left_out, axis=1))
        return Network(seen, np.delete(y, left_out), self.order, self.survivors).grow()


def _require_independent(problem: Problem) -> None:
    if problem.law.clusters:
        names = ", ".join(repr(problem.runs.columns[j].name) for j in problem.law.clusters[0])
        raise InputError(
            f"method='gmdh' needs independent inputs, and {names} depend on each other in these "
            "runs. Use method='auto', 'mixture' or 'em', which model the dependence."
        )


def _synthetic(
    basis: Basis, degree: int, x: Floats, rng: np.random.Generator
) -> tuple[Ints, Synthetic]:
    """The runs on which terms are chosen, and the synthetic parameters there (Eq 16)."""
    degrees = [family.degrees[family.degrees <= degree][1:] for family in basis.families]
    inputs = np.repeat(np.arange(len(degrees)), [len(own) for own in degrees])
    functions = np.concatenate([1 + np.arange(len(own)) for own in degrees])
    rows = some_rows(len(x), min(MOST_SEARCH_RUNS, MOST_SEARCH_VALUES // len(inputs)), rng)
    values = np.vstack(
        [basis.values(j, x[rows, j], 1 + len(own))[1:] for j, own in enumerate(degrees)]
    )
    order = np.argsort(np.concatenate(degrees), kind="stable")
    return rows, Synthetic(values[order], inputs[order], functions[order])


def _terms(synthetic: Synthetic, neuron: Neuron) -> list[Term]:
    """The constant, then the neuron's products as terms."""
    factors = list(zip(synthetic.inputs.tolist(), synthetic.functions.tolist(), strict=True))
    return sorted(tuple(sorted(factors[s] for s in product)) for product in {(), *neuron.products})


def _chunks(design: Design, x: Floats, y: Floats) -> Iterator[tuple[Floats, Floats]]:
    for start in range(0, len(y), CHUNK):
        yield design(x[start : start + CHUNK]), y[start : start + CHUNK]


def _solve(design: Design, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """(X'X)^-1 and the least-squares coefficients."""
    gram, moments = RIDGE * len(y) * np.eye(len(design.rows)), np.zeros(len(design.rows))
    for columns, outputs in _chunks(design, x, y):
        gram += columns @ columns.T
        moments += columns @ outputs
    inverse = np.linalg.inv(gram)
    return inverse, inverse @ moments


def _resample(
    design: Design, x: Floats, y: Floats, models: Ints, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Coefficients (models, t) and residual variances (models,). Model 0 is the best fit.

    A resample gives run i a random weight w_i of mean and variance 1. To first order, that moves
    the coefficients by (X'X)^-1 sum_i (w_i - 1) x_i e_i, where e is the leave-one-out error.
    """
    inverse, best = _solve(design, x, y)
    shifts = np.zeros((len(models), len(best)))
    squares, totals = np.zeros((2, len(models)))
    for columns, outputs in _chunks(design, x, y):
        influence = inverse @ columns
        residuals = outputs - best @ columns
        errors = residuals / np.maximum(1 - np.einsum("tn,tn->n", influence, columns), 0.05)
        weights = rng.standard_exponential((len(models), len(outputs)))
        weights[models == 0] = 1
        shifts += (weights - 1) @ (influence * errors).T
        squares += weights @ (errors * residuals)
        totals += weights.sum(axis=1)
    return best + shifts, squares / totals


def _near_misses(
    synthetic: Synthetic, neuron: Neuron, count: int, rng: np.random.Generator
) -> tuple[list[Term], Floats]:
    """Each input's best main-effect term outside the neuron, and its coefficients (count, d).

    An input that the network passed over may still matter as much as the runs allow. So each
    resample admits some of these terms, at about the size that the residual suggests.
    """
    n = len(neuron.residuals)
    estimates = synthetic.values @ neuron.residuals / n
    error = np.sqrt(neuron.loo_error / n)
    merit = (estimates / (error + 1e-300)) ** 2 - 4 * np.log(synthetic.functions)
    merit[[product[0] for product in neuron.products if len(product) == 1]] = -np.inf
    ranked = np.argsort(-merit, kind="stable")
    chosen = ranked[np.unique(synthetic.inputs[ranked], return_index=True)[1]]
    sizes = estimates[chosen] + error * rng.standard_normal((count, len(chosen)))
    sizes *= rng.random(sizes.shape) < np.clip(5 / len(chosen), 0.15, 0.5)
    return [((int(synthetic.inputs[s]), int(synthetic.functions[s])),) for s in chosen], sizes


def _admit(coefficients: Floats, variance: Floats, columns: list[int], sizes: Floats) -> None:
    """Give the terms in these columns their sizes where they are absent, out of the residual."""
    sizes = sizes * (coefficients[:, columns] == 0)
    claimed = (sizes**2).sum(axis=1)
    granted = np.minimum(claimed, variance)
    coefficients[:, columns] += sizes * np.sqrt(granted / (claimed + 1e-300))[:, None]
    variance -= granted


def _history(leaders: list[Neuron]) -> xr.Dataset:
    """The best neuron of each layer. Layer 0 is the constant."""
    return xr.Dataset(
        {
            "loo_error": ("layer", [neuron.loo_error for neuron in leaders]),
            "terms": ("layer", [len(neuron.products) for neuron in leaders]),
        },
        coords={"layer": np.arange(len(leaders))},
    )
