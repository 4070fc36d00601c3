"""The Gaussian process method."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import xarray as xr
from scipy import special

from bayes_gsa.errors import check_counts
from bayes_gsa.fit import Fit, Problem, Residual
from bayes_gsa.gp.covariance import Scales, most_probable_scales
from bayes_gsa.gp.process import Coordinates, KernelModels
from bayes_gsa.gp.smoother import Features, Smoother
from bayes_gsa.hdmr.basis import Basis
from bayes_gsa.residuals import FINE, evidence_of_signal, structure_shares
from bayes_gsa.transforms import Transform, handicap, notes_on, transforms_to_try

SCALE_RUNS = 400
MOST_RUNS = 20_000


@dataclass(frozen=True)
class GP:
    """A Gaussian process with a Matern 5/2 covariance and a length scale for each input.

    The length scales are the most probable ones. Draws are Gaussian about the posterior mean, with
    each run's error as large as its leave-one-out residual, since a simulator's misfit is uneven.

    Parameters
    ----------
    transform
        As for `HDMR`. By default it is chosen by leave-one-out error on the scale of y.
    chains, draws
        The draws are independent, and are only arranged in chains.
    """

    name: ClassVar[str] = "gp"

    transform: str | None = None
    chains: int = 4
    draws: int = 100

    def __post_init__(self) -> None:
        check_counts(chains=(self.chains, 1), draws=(self.draws, 8))

    def fit(self, problem: Problem, rng: np.random.Generator) -> Fit:
        return self.sample(problem, self.warm_up(problem, rng), rng)

    def warm_up(self, problem: Problem, rng: np.random.Generator) -> Smoother:
        """The best transform, with its length scales."""
        y, coordinates = problem.runs.y, Coordinates(Basis.of(problem))
        order = problem.random_order(rng)[:MOST_RUNS]
        u, some = coordinates.of(problem.runs.x[order]), slice(SCALE_RUNS)

        def tuned(transform: Transform, start: Scales | None) -> Smoother:
            h = transform.forward(y[order][some])
            scales = most_probable_scales(u[some], coordinates.owners, h, start)
            return Smoother(Features(coordinates, scales, u[some]), order[some], y, transform)

        transforms = transforms_to_try(self.transform, y)
        best = tuned(transforms[0], None)
        # Length scales differ little between transforms, so only the best other one gets its own.
        others = [replace(best, transform=transform) for transform in transforms[1:]]
        rival = min(others, key=lambda smoother: smoother.error, default=None)
        if rival is not None and rival.error < 1.5 * best.error:
            rival = tuned(rival.transform, best.features.scales)
            best = rival if rival.error * handicap(rival.transform) < best.error else best
        if len(order) > SCALE_RUNS:
            return replace(best, features=replace(best.features, u=u), runs=order)
        return best

    def sample(self, problem: Problem, smoother: Smoother, rng: np.random.Generator) -> Fit:
        features, y, count = smoother.features, problem.runs.y, self.chains * self.draws
        values, nugget = features.eigenvalues, smoother.nugget
        # Where residuals are even, these have the posterior's covariance.
        shocks = (
            features.values
            @ (smoother.residuals * rng.standard_normal((count, len(smoother.runs)))).T
        )
        shocks /= np.sqrt(values * (values + nugget))[:, None]
        coefficients = smoother.coefficients + np.vstack([np.zeros(len(values)), shocks.T])

        noise_share = 1 - smoother.leverages
        models = KernelModels(
            features.coordinates,
            features.stretch,
            features.centres,
            coefficients @ features.rotation,
            smoother.transform,
            float(np.sqrt(np.mean(smoother.residuals**2 * noise_share))),
        )
        held_out = np.full(len(y), np.nan)
        held_out[smoother.runs] = smoother.held_out
        # The draws hold the rest of the leave-one-out error.
        squares = (y[smoother.runs] - smoother.held_out) ** 2 * noise_share
        variance = squares.mean() * np.exp(
            rng.normal(0, squares.std() / squares.mean() / np.sqrt(len(squares)), 1 + count)
        )
        energies = smoother.coefficients**2 * values / len(squares)
        fine = energies[energies < FINE * models.noise_sd**2].sum() / models.noise_sd**2
        structure = structure_shares(np.full(1 + count, fine + smoother.leverages.mean() / 2), rng)
        # The length scales are fitted, and can find a pattern in noise, so some draws see none.
        signal = special.expit(evidence_of_signal(smoother.error, len(squares)))
        blind = np.append(False, rng.random(count) > signal)
        models.weights[blind] *= 1e-6
        variance[blind] = y.var()
        rates = np.exp(features.scales.log_rates)
        involvement = np.tile(rates / (rates + rates.max()), (1 + count, 1))

        scales = xr.Dataset(
            {"length_scale": ("column", np.sqrt(5 / rates))}, {"column": problem.names}
        )
        residual = Residual(variance, structure, involvement)
        return Fit(
            self.name,
            models,
            residual,
            self.chains,
            held_out,
            groups={"kernel": scales},
            notes=notes_on(smoother.transform),
        )
