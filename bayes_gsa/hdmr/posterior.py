"""From states of the chains to a fit."""

import numpy as np
import xarray as xr
from scipy import special

from bayes_gsa.arrays import Floats
from bayes_gsa.fit import Fit, Problem, Residual
from bayes_gsa.hdmr.expansion import Expansion
from bayes_gsa.hdmr.gibbs import State
from bayes_gsa.hdmr.search import Search
from bayes_gsa.residuals import FINE, involvement_of, residual_variances, structure_shares
from bayes_gsa.transforms import notes_on

HELD_OUT_STATES = 8
STATES_WITH_OWN_TAIL = 50


def posterior_fit(
    problem: Problem, search: Search, chains: list[list[State]], rng: np.random.Generator
) -> Fit:
    """The fit whose draws are these states, after a central model at their mean."""
    states = [state for chain in chains for state in chain]
    coefficients = np.array([state.coefficients for state in states])
    noise_sd = np.sqrt([state.scales[0] for state in states])
    models = search.expansion(
        np.vstack([coefficients.mean(axis=0), coefficients]), np.append(noise_sd.mean(), noise_sd)
    )
    # The intercept was integrated out of the chain.
    models.intercepts[1:] += noise_sd * rng.standard_normal(len(states)) / np.sqrt(len(search.y))

    runs, chosen = problem.runs, problem.pointwise_runs
    some = [states[i] for i in np.linspace(0, len(states) - 1, HELD_OUT_STATES).astype(int)]
    held_out = np.full(len(runs.y), np.nan)
    left_out = search.regression.held_out(some, search.threshold, chosen)
    held_out[chosen] = search.transform.mean(
        search.regression.h[chosen] - left_out, noise_sd.mean()
    )

    predictor = models.predictor(runs.x[chosen])
    means = search.transform.mean(predictor, models.noise_sd[:, None])
    structure, involvement = _unresolved(search, states, rng)
    variance = residual_variances(problem, models, means, rng)
    groups = _groups(problem, search, chains, models, predictor[1:])
    residual = Residual(variance, structure, involvement)
    return Fit(
        "hdmr",
        models,
        residual,
        len(chains),
        held_out,
        groups=groups,
        notes=notes_on(search.transform),
    )


def _unresolved(
    search: Search, states: list[State], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The share of the residual that is structure, and its involvement, for each model.

    The prior expects the terms below the threshold to hold a certain variance, and says which
    inputs they involve. With many runs, the finest active terms tell the same.
    """
    some = rng.integers(len(states), size=STATES_WITH_OWN_TAIL)
    expected = np.array([states[i].expected for i in some])
    noise, spread = np.array([states[i].scales for i in some]).T[..., None]
    inactive = np.array([states[i].coefficients == 0 for i in some])
    below = special.log_ndtr((search.threshold - expected) / spread)
    log_variances = expected + spread * special.ndtri_exp(below - rng.exponential(size=below.shape))
    tail = np.exp(log_variances) * rng.chisquare(1, below.shape) * np.where(inactive, 1, 1e-9)
    squares = np.array([states[i].coefficients ** 2 for i in some])
    tail += np.where(squares < FINE * noise, squares, 0)
    total = tail.sum(axis=1, keepdims=True) + 1e-300
    shares = tail @ search.regression.terms.incidence(search.regression.x.shape[1]) / total
    which = rng.integers(len(some), size=1 + len(states))
    return structure_shares((total / noise)[which, 0], rng), involvement_of(shares)[which]


def _groups(
    problem: Problem,
    search: Search,
    chains: list[list[State]],
    models: Expansion,
    predictor: Floats,
) -> dict[str, xr.Dataset]:
    """The parameters, under their names in the PyMC model, and the log densities."""
    regression, chosen, sample = search.regression, problem.pointwise_runs, ("chain", "draw")
    prior, names = regression.effects.prior, problem.names
    effects = np.array([[state.effects for state in chain] for chain in chains])
    noise, spread = np.array([[state.scales for state in chain] for chain in chains]).transpose(
        2, 0, 1
    )
    means, sds = regression.effects.moments(regression.loadings[0])

    variance = noise[..., None] / regression.weights[chosen]
    log_likelihood = _log_normal(regression.h[chosen], predictor.reshape(variance.shape), variance)
    log_likelihood += search.transform.log_slope(search.y[chosen])
    posterior = {
        "intercept": (sample, models.intercepts[1:].reshape(noise.shape)),
        "coefficient": ((*sample, "term"), models.coefficients[1:].reshape(*noise.shape, -1)),
        "effect": ((*sample, "prior_effect"), effects),
        "spread": (sample, spread),
        "noise_variance": (sample, noise),
    }
    log_prior = {
        "effect": (sample, _log_normal(effects, means, sds**2).sum(axis=-1)),
        "spread": (
            sample,
            _log_normal(np.log(spread), prior.log_spread.mean, prior.log_spread.sd**2)
            - np.log(spread),
        ),
    }
    coords = {
        "term": np.array(models.terms.labels(names), dtype=str),
        "prior_effect": np.array(
            regression.effects.labels(regression.loadings[0], names), dtype=str
        ),
    }
    return {
        "posterior": xr.Dataset(posterior, coords),
        "log_likelihood": xr.Dataset({"y": ((*sample, "run"), log_likelihood)}),
        "log_prior": xr.Dataset(log_prior),
    }


def _log_normal(value: Floats, mean: Floats | float, variance: Floats | float) -> Floats:
    return -((value - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
