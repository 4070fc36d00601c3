"""Chooses the transform and how far to grow, by the error on runs that the fit has not seen.

A fifth of the runs are kept back, because leave-one-out residuals are blind to a sharp gate that
has threaded its way between the runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_gsa.arrays import Floats, Ints
from bayes_gsa.mixture.anchors import AnchorFit, Target, fit_anchors
from bayes_gsa.mixture.blocks import Block, Layout
from bayes_gsa.mixture.clues import Clues
from bayes_gsa.mixture.growth import MAX_PARAMETERS, STEPS, Freedom, Growth
from bayes_gsa.parallel import parallel_map
from bayes_gsa.transforms import Transform

# Transforms are compared on the first number of runs, and the anchors are learned on the second.
RACE_RUNS, ANCHOR_RUNS = 2500, 10_000
MAX_KEPT_BACK = 4000
# Each step takes time as the square of the parameters.
RACE_PARAMETERS, ANCHOR_PARAMETERS = 500, 900
MAX_ROUNDS = 16
# Growth stops when this share of the variance of y is left.
CLOSE_ENOUGH = 1e-4
# After each of these rounds, transforms with more than so many times the least error drop out.
HEATS = (np.inf, 8.0, 4.0, 3.0, 2.0, 2.0, 1.5, 1.5)
# An earlier transform is simpler, and a later one must beat it by this factor.
PREFERENCE = 1.05


@dataclass(frozen=True)
class Found:
    """What the search settled on, for the n runs of a table."""

    transform: Transform
    blocks: tuple[Block, ...]
    optimism: Floats
    """(n,) a run's fitted h, less what a fit without that run would predict."""
    hidden_error: float
    """The mean squared error in y that the runs kept back showed, and `optimism` does not."""


@dataclass
class _Entrant:
    """One transform's growth, and its best fit so far."""

    transform: Transform
    growth: Growth
    y: Floats
    kept_back: tuple[Floats, Floats]

    def __post_init__(self) -> None:
        self.best, self.error = self.growth.fit, self._error(self.growth.fit)
        self.setbacks, self.finished = 0, False

    def advance(self) -> "_Entrant":
        """Grow for one round, unless nothing helps any more."""
        if self.finished or self.error < CLOSE_ENOUGH or not self.growth.advance():
            self.finished = True
            return self
        error = self._error(self.growth.fit)
        self.setbacks = 0 if error < self.error else self.setbacks + 1
        self.finished = self.setbacks == 3
        if error < 1.1 * self.error:
            self.best, self.error = self.growth.fit, min(error, self.error)
        return self

    def _error(self, fit: AnchorFit) -> float:
        z, y = self.kept_back
        left_out = _to_y(
            self.transform, self.growth.target.h - fit.left_out, fit, self.growth.target.h
        )
        unseen = _to_y(self.transform, _predict(fit, z), fit, self.growth.target.h)
        seen_error = np.mean((self.y - left_out) ** 2)
        unseen_error = np.mean((y - unseen) ** 2) if len(y) else seen_error
        return float((2 * seen_error + unseen_error) / 3 / (self.y.var() + 1e-300))


def search(
    z: Floats,
    y: Floats,
    transforms: Sequence[Transform],
    freedom: Freedom,
    rng: np.random.Generator,
) -> Found:
    """The transform and the anchored blocks for the runs z (d, n) and y (n,)."""
    kept, rest = np.split(rng.permutation(len(y)), [min(len(y) // 5, MAX_KEPT_BACK)])

    def entrant(
        transform: Transform, rows: Ints, clues: Clues, limit: int, start: AnchorFit | None = None
    ) -> _Entrant:
        limit = MAX_PARAMETERS if freedom.components else min(limit, len(rows) + 20)
        allowed = replace(freedom, max_parameters=limit)
        growth = Growth(clues, Target.of(z[:, rows], y[rows], transform), allowed, start)
        return _Entrant(transform, growth, y[rows], (z[:, kept], y[kept]))

    rows = rest[:RACE_RUNS]
    clues = Clues.of(z[:, rows])
    winner = _race([entrant(transform, rows, clues, RACE_PARAMETERS) for transform in transforms])
    transform = winner.transform

    rows = rest[:ANCHOR_RUNS]
    clues = Clues.of(z[:, rows]) if len(rows) > RACE_RUNS else clues
    winner = entrant(transform, rows, clues, ANCHOR_PARAMETERS, winner.best)
    for _ in range(MAX_ROUNDS):
        winner.advance()

    h = transform.forward(y)
    unseen = _to_y(transform, _predict(winner.best, z[:, kept]), winner.best, h)
    rows = np.append(kept, rows)
    last = fit_anchors(
        winner.best.blocks, Target.of(z[:, rows], y[rows], transform), STEPS, winner.best.noise
    )
    left_out = _to_y(transform, h[rows] - last.left_out, last, h)[: len(kept)]
    hidden = np.sum((y[kept] - unseen) ** 2 - (y[kept] - left_out) ** 2) / max(len(kept), 1)
    optimism = np.zeros(len(y))
    optimism[rows] = last.left_out - last.residuals
    blocks = sorted((b.settled(z[:, rows]).ordered() for b in last.blocks), key=lambda b: b.inputs)
    return Found(transform, tuple(blocks), optimism, max(float(hidden), 0.0))


def _race(entrants: list[_Entrant]) -> _Entrant:
    """Grow the transforms side by side until one is left."""
    for allowed in HEATS:
        if len(entrants) > 1:
            entrants = list(parallel_map(_Entrant.advance, entrants))
            least = min(entrant.error for entrant in entrants)
            entrants = [e for e in entrants if not e.error > allowed * max(least, CLOSE_ENOUGH)]
    errors = [max(entrant.error, CLOSE_ENOUGH) for entrant in entrants]
    return entrants[int(np.argmin(errors * PREFERENCE ** np.arange(len(errors))))]


def _predict(fit: AnchorFit, z: Floats) -> Floats:
    return fit.coefficients @ Layout(fit.blocks).design(z)


def _to_y(transform: Transform, predicted: Floats, fit: AnchorFit, h: Floats) -> Floats:
    return transform.mean(predicted.clip(h.min(), h.max()), np.array(fit.noise))
