"""How many points each model gets, so that the estimator's error is small beside the spread.

The central model is integrated closely. Every other model, and every plausible law, only adds its
difference from that one on common points, and the error of a difference shrinks with it.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat

import numpy as np

from bayes_gsa.arrays import Floats
from bayes_gsa.fit import Models
from bayes_gsa.inputs.law import InputLaw
from bayes_gsa.parallel import parallel_map
from bayes_gsa.sobol.closed_forms import orthogonal_parts
from bayes_gsa.sobol.monte_carlo import monte_carlo_parts
from bayes_gsa.sobol.points import PointPairs
from bayes_gsa.sobol.product import Product
from bayes_gsa.sobol.questions import Parts, Questions, per_model

BATCHES = 8
POINTS = 1024
CLOSE_POINTS = 4096
# The central model gets at most this many points, times the number of factors.
CLOSE_BUDGET = 2**20
MAX_CLOSE_REPLICATES = 24
# Integration stops when its error is below this share of the spread, or this absolute error.
RELATIVE_ERROR = 0.25
ABSOLUTE_ERROR = 2e-4
# If totals differ by this much between batches, the tails are heavy, and all draws get more points.
HEAVY_TAIL_ERROR = 0.015
VISIBLE_SPREAD = 0.001
LAWS = 72
DEPENDENT_LAWS = 48
# Resampling does not see how far a mixture is from a law with edges, so its spread is raised.
COPULA_WIDENING = 1.2
LAW_POINTS = 512
LAWS_ON_COMMON_POINTS = 12


@dataclass(frozen=True)
class Integrator:
    """Turns models into shares: `Parts` with each index divided by the explained variance."""

    law: InputLaw
    questions: Questions
    points: PointPairs

    @classmethod
    def of(cls, law: InputLaw, questions: Questions) -> "Integrator":
        if questions.importance is None:
            return cls(law, questions, PointPairs.even(law.dimension))
        importance = np.zeros(law.dimension)
        for factor, total in zip(questions.factors, questions.importance, strict=True):
            importance[list(factor)] = total / len(factor)
        # Totals are low among dependent inputs, which also share a number that picks a component.
        for pick, cluster in enumerate(law.clusters, len(law.marginals)):
            tied = [*cluster, pick]
            importance[tied] = np.maximum(importance[tied], 1 / law.dimension)
        return cls(law, questions, PointPairs(importance))

    def parts(self, models: Models, n: int, rng: np.random.Generator) -> Parts:
        """Partial variances from n points."""
        return monte_carlo_parts(models, self.law, self.questions, self.points.draw(n, rng), rng)

    def model_shares(
        self, models: Models, rng: np.random.Generator, widening: float = 1.0
    ) -> Parts:
        """The shares of a central model and its draws, with the error of integration in these.

        The spread among the models is widened, and that error is not.
        """
        batches = np.array_split(1 + rng.permutation(len(models) - 1), BATCHES)
        seeds = rng.integers(2**63, size=BATCHES).tolist()
        subsets = [models.take(np.append(0, batch)) for batch in batches]
        for n in (POINTS, CLOSE_POINTS):
            measured = list(parallel_map(self._replicate, zip(subsets, repeat(n), seeds)))
            replicates = _joined([{name: v[:1] for name, v in parts.items()} for parts in measured])
            differences = _joined([_less_first(to_shares(parts)) for parts in measured])
            if (
                not _needs_more_points(replicates, differences)
                or self._affordable < MAX_CLOSE_REPLICATES
            ):
                break
        order = np.argsort(np.concatenate(batches))
        differences = {name: widened(v[order], widening) for name, v in differences.items()}

        spreads: Parts = {
            name: differences[name].std(axis=0)
            for name in ("S1", "ST", "Shapley")
            if name in differences
        }
        floor = max(ABSOLUTE_ERROR, RELATIVE_ERROR * float(spreads["ST"].max()) / 4)
        tolerance = {name: np.maximum(RELATIVE_ERROR * sd, floor) for name, sd in spreads.items()}
        centre, error = self._integrate_closely(
            models.take(np.arange(1)), replicates, n, seeds, tolerance, rng
        )
        shares = {}
        for name, difference in differences.items():
            draws = centre[name] + difference + error[name] * rng.standard_normal(difference.shape)
            shares[name] = np.concatenate([centre[name], draws])
        return shares

    def law_shifts(self, models: Models, rng: np.random.Generator) -> Parts:
        """How the models' shares move (laws, models, ...) among plausible laws of the inputs."""
        streams = rng.spawn(
            (DEPENDENT_LAWS if self.law.clusters else LAWS) // LAWS_ON_COMMON_POINTS
        )
        return _joined(list(parallel_map(partial(self._shifts_on_common_points, models), streams)))

    @property
    def _affordable(self) -> int:
        """How many replicates of the larger size the budget holds."""
        return CLOSE_BUDGET // (CLOSE_POINTS * len(self.questions.factors))

    def _replicate(self, task: tuple[Models, int, int]) -> Parts:
        """Partial variances of some models, from so many points, which a seed decides."""
        models, n, seed = task
        return self.parts(models, n, np.random.default_rng(seed))

    def _less_control(
        self, control: Product | None, replicates: Parts, n: int, seeds: list[int]
    ) -> Parts:
        """Replicates, less the error that their points make on the control."""
        if control is None:
            return replicates
        on_cube, exact = replace(self, law=control.law), control.exact_parts(self.questions)
        measured = _joined([on_cube._replicate((control, n, seed)) for seed in seeds])
        return {name: values - measured[name] + exact[name] for name, values in replicates.items()}

    def _integrate_closely(
        self,
        central: Models,
        replicates: Parts,
        n: int,
        seeds: list[int],
        tolerance: Parts,
        rng: np.random.Generator,
    ) -> tuple[Parts, Parts]:
        """The central model's shares and their standard errors, each (1, ...)."""
        sizes, control = [n] * BATCHES, None

        def excess(replicates: Parts) -> float:
            """The worst error, as a multiple of its tolerance."""
            errors = _pooled(replicates, sizes)[1]
            return max(np.max(errors[name] / allowed) for name, allowed in tolerance.items())

        if excess(replicates) > 1 and not self.law.clusters:
            product = Product.near(central, self.law, self.points.draw(POINTS, rng)[0])
            controlled = self._less_control(product, replicates, n, seeds)
            if excess(controlled) < 0.7 * excess(replicates):
                control, replicates = product, controlled
        limit = BATCHES + min(max(self._affordable, 2), MAX_CLOSE_REPLICATES)
        while excess(replicates) > 1 and len(sizes) < limit:
            seeds = rng.integers(2**63, size=min(4, limit - len(sizes))).tolist()
            more = parallel_map(self._replicate, [(central, CLOSE_POINTS, seed) for seed in seeds])
            more_replicates = self._less_control(control, _joined(list(more)), CLOSE_POINTS, seeds)
            replicates = _joined([replicates, more_replicates])
            sizes += [CLOSE_POINTS] * len(seeds)
        return _pooled(replicates, sizes)

    def _shifts_on_common_points(self, models: Models, rng: np.random.Generator) -> Parts:
        # Under dependence a small change of law can move a point far, so differences are noisier.
        n = POINTS if self.law.clusters else LAW_POINTS
        seed = int(rng.integers(2**63))
        measured = []
        for _ in range(LAWS_ON_COMMON_POINTS):
            plausible = replace(self, law=self.law.plausible(rng))
            shares = to_shares(plausible._replicate((models, n, seed)))
            measured.append({name: values[None] for name, values in shares.items()})
        joined = _joined(measured)
        if self.law.clusters:
            # A bootstrap repeats the bias of the fit it starts from, so only its spread counts.
            return {
                name: COPULA_WIDENING * (values - values.mean(axis=0))
                for name, values in joined.items()
            }
        # The posterior of the marginals often has a spike at the best law, which must stay there.
        best = to_shares(self._replicate((models, n, seed)))
        return {name: values - best[name] for name, values in joined.items()}


def exact_shares(models: Models, law: InputLaw, questions: Questions) -> Parts | None:
    """The shares in closed form, where the models have one and the inputs are independent."""
    components = None if law.clusters else models.components()
    return components and to_shares(orthogonal_parts(*components, questions))


def widened(draws: Floats, factor: float) -> Floats:
    """Draws (draws, ...) so many times as far from their median.

    Shares are never over 1 from it. The log variance of a model that explains nothing is, and
    moves no further than they can.
    """
    return draws + (factor - 1) * (draws - np.median(draws, axis=0)).clip(-1, 1)


def _needs_more_points(replicates: Parts, differences: Parts) -> bool:
    """Whether heavy tails blur the differences between models that are large enough to see."""
    explained = np.exp(to_shares(replicates)["explained"]).mean()
    scatter = (replicates["ST"] / explained).std(axis=0).max()
    return bool(scatter > HEAVY_TAIL_ERROR and differences["ST"].std(axis=0).max() > VISIBLE_SPREAD)


def to_shares(parts: Parts) -> Parts:
    """Indices as shares of the explained variance, and that variance as its logarithm."""
    explained = np.maximum(parts["explained"], np.finfo(float).tiny)
    shares = {name: values / per_model(explained, values) for name, values in parts.items()}
    return shares | {"explained": np.log(explained)}


def _joined(pieces: list[Parts]) -> Parts:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _less_first(shares: Parts) -> Parts:
    return {name: values[1:] - values[0] for name, values in shares.items()}


def _pooled(replicates: Parts, sizes: list[int]) -> tuple[Parts, Parts]:
    """Shares from the weighted mean of replicates, and their errors by the delta method."""
    weights = np.divide(sizes, sum(sizes))
    mean = {name: np.tensordot(weights, values, 1)[None] for name, values in replicates.items()}
    centre = to_shares(mean)
    scale = np.exp(centre["explained"])
    relative = replicates["explained"] / scale
    error = {}
    for name, values in replicates.items():
        influence = values / scale - centre[name] * per_model(relative, values)
        if name == "explained":
            influence = relative - weights @ relative
        variance = np.tensordot(weights**2, influence**2, 1) / (1 - weights @ weights)
        error[name] = np.sqrt(variance)[None]
    return centre, error
