"""Functions of each input that are orthonormal under its marginal."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayes_gsa.arrays import Floats, Ints
from bayes_gsa.fit import Problem
from bayes_gsa.inputs.law import Marginal
from bayes_gsa.jit import kernel
from bayes_gsa.runs.table import Column

MAX_DEGREE = 24
MAX_KNOTS = 4
MAX_FUNCTIONS = 64
# Of an unbounded input, higher powers have their variance beyond the runs, where nothing checks
# them. Its later functions are polynomials in a bounded coordinate.
UNBOUNDED_POWERS = 3
UNBOUNDED_WAVES = 13
SCORE_REACH = 6.0


class Family(ABC):
    """Orthonormal functions of one input. The first is the constant 1."""

    @property
    @abstractmethod
    def degrees(self) -> Ints:
        """(size,) how rough each function is: for a polynomial, its degree."""

    @abstractmethod
    def values(self, x: Floats, size: int) -> Floats:
        """The first `size` functions (size, n) at x (n,)."""

    @abstractmethod
    def describe(self, name: str) -> str:
        """What the functions are, for the legend of a formula."""


@dataclass(frozen=True)
class Levels(Family):
    """Contrasts between the levels of a discrete input: polynomials, where they are ordered."""

    levels: Floats
    table: Floats
    ordered: bool

    @classmethod
    def of(cls, marginal: Marginal, x: Floats, ordered: bool) -> "Levels":
        levels = np.union1d(x, marginal.ppf(np.linspace(1e-4, 1 - 1e-4, 257)))
        probabilities = np.maximum(np.diff(marginal.cdf(levels), prepend=0), 1e-12)
        probabilities /= probabilities.sum()
        if ordered:
            raw = legendre(_to_symmetric(levels, *levels[[0, -1]]), min(len(levels), MAX_FUNCTIONS))
        else:
            raw = np.vstack([np.ones(len(levels)), np.eye(len(levels))[1:]])
        return cls(levels, (orthonormalizer(raw, probabilities) @ raw)[:MAX_FUNCTIONS], ordered)

    @property
    def degrees(self) -> Ints:
        positions = np.arange(len(self.table))
        return positions if self.ordered else np.minimum(positions, 1)

    def values(self, x: Floats, size: int) -> Floats:
        nearest = np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, x)
        return self.table[:size].take(nearest, axis=1)

    def describe(self, name: str) -> str:
        return f"orthonormal contrasts between the {len(self.levels)} levels of {name}"


@dataclass(frozen=True)
class Polynomials(Family):
    """Polynomials in x or log x, with a kink and a step at each knot.

    They are Legendre's for a uniform or log-uniform input, and begin as Hermite's for a normal or
    log-normal one.
    """

    marginal: Marginal
    logarithmic: bool
    bounded: bool
    low: float
    high: float
    """The ends of the coordinate, or the quantiles at -2 and 2 normal scores if it has none."""
    knots: tuple[float, ...] = ()
    """Positions in the coordinate, on a scale from -1 to 1."""
    steps: tuple[bool, ...] = ()
    """For each knot, whether the step there matters more than the kink."""

    @classmethod
    def of(cls, marginal: Marginal) -> "Polynomials":
        scores = np.array([-SCORE_REACH, -4, -2, 0, 2, 4, SCORE_REACH])
        quantiles = np.asarray(marginal.ppf(special.ndtr(scores)), dtype=float)
        logarithmic = bool(quantiles[0] > 0) and (
            _lopsidedness(quantiles) > 0.2 + 2 * abs(_lopsidedness(np.log(quantiles)))
        )
        t = np.log(quantiles) if logarithmic else quantiles
        bounded = bool(t[-1] - t[0] < 1.05 * (t[-2] - t[1]))
        return cls(marginal, logarithmic, bounded, *(t[[0, -1]] if bounded else t[[2, -3]]))

    def with_knots(self, knots: tuple[float, ...], steps: tuple[bool, ...]) -> "Polynomials":
        return replace(self, knots=knots, steps=steps)

    def coordinate(self, x: Floats) -> Floats:
        """x on the scale where `low` is -1 and `high` is 1."""
        t = np.log(np.maximum(x, np.finfo(float).tiny)) if self.logarithmic else x
        return _to_symmetric(t, self.low, self.high)

    @cached_property
    def _mixing(self) -> Floats:
        """The matrix that makes the raw functions orthonormal."""
        edges = self.low + (self.high - self.low) * (np.array(self.knots) + 1) / 2
        breaks = (
            self.marginal.cdf(np.exp(edges) if self.logarithmic else edges) if self.knots else ()
        )
        u, weights = _quadrature(np.asarray(breaks))
        return orthonormalizer(self._raw(self.marginal.ppf(u), 1000), weights)

    @cached_property
    def _last_raw(self) -> Ints:
        """For each function, the last raw function that it is made of."""
        return self._mixing.shape[1] - 1 - np.argmax(self._mixing[:, ::-1] != 0, axis=1)

    @cached_property
    def degrees(self) -> Ints:
        count = len(self.knots)
        leading = [0, *[1] * sum(self.steps), 1, *[2] * (count - sum(self.steps)), *[3] * count]
        return np.array([*leading, *range(2, MAX_DEGREE + 1)])[self._last_raw]

    def _raw(self, x: Floats, size: int) -> Floats:
        """The first raw functions, in the order in which they are made orthonormal."""
        t = self.coordinate(x)
        if self.bounded:
            # Just beyond the ends, as under an estimated law, the polynomials are still tame.
            smooth = legendre(t.clip(-1.02, 1.02), min(max(size, 2), MAX_DEGREE + 1))
        else:
            smooth = legendre(t, UNBOUNDED_POWERS + 1)
            if size > len(smooth):
                waves = legendre(special.erf(t), UNBOUNDED_WAVES + UNBOUNDED_POWERS)
                smooth = np.vstack([smooth, waves[UNBOUNDED_POWERS:]])
        if not self.knots:
            return smooth[:size]
        beyond = t - np.array(self.knots)[:, None]
        jumps, kinks, steps = 1.0 * (beyond > 0), np.abs(beyond), np.array(self.steps)
        leading = [smooth[:1], jumps[steps], smooth[1:2], kinks[~steps]]
        return np.vstack([*leading, kinks[steps], jumps[~steps], smooth[2:]])[:size]

    def values(self, x: Floats, size: int) -> Floats:
        needed = self._last_raw[size - 1] + 1
        return self._mixing[:size, :needed] @ self._raw(x, needed)

    def describe(self, name: str) -> str:
        coordinate = f"log {name}" if self.logarithmic else name
        text = f"polynomials in {coordinate}, orthonormal under its distribution"
        if not self.bounded:
            text += f" (from P{UNBOUNDED_POWERS + 1} on, bounded in the tails)"
        if self.knots:
            places = self.low + (self.high - self.low) * (np.array(self.knots) + 1) / 2
            listed = ", ".join(f"{place:.4g}" for place in places)
            text = f"piecewise {text}, with knots at {coordinate} = {listed}"
        return text


@dataclass(frozen=True)
class Basis:
    """One family for each input. Function 0 of each is the constant."""

    families: tuple[Family, ...]

    @classmethod
    def of(cls, problem: Problem) -> "Basis":
        parts = zip(problem.runs.columns, problem.law.marginals, problem.runs.x.T, strict=True)
        return cls(tuple(_family(*part) for part in parts))

    @cached_property
    def degrees(self) -> Ints:
        """(d, MAX_FUNCTIONS) the degree of each function, or 0 where there is none."""
        degrees = np.zeros((len(self.families), MAX_FUNCTIONS), dtype=np.int64)
        for row, family in zip(degrees, self.families, strict=True):
            row[: len(family.degrees)] = family.degrees
        return degrees

    @cached_property
    def sizes(self) -> Ints:
        """(d,) the number of functions of each input, the constant included."""
        return np.array([len(family.degrees) for family in self.families])

    def values(self, j: int, x: Floats, size: int | None = None) -> Floats:
        """Functions 0 to size - 1 (size, n) of input j at x (n,); by default all."""
        return self.families[j].values(x, size or self.sizes[j])

    def replaced(self, j: int, family: Family) -> "Basis":
        return Basis((*self.families[:j], family, *self.families[j + 1 :]))


def _family(column: Column, marginal: Marginal, x: Floats) -> Family:
    if column.kind == "categorical":
        return Levels.of(marginal, x, ordered=False)
    # A column of few values may still have been given a continuous distribution.
    if column.kind == "discrete" and np.isin(marginal.ppf(np.array([0.4321, 0.789])), x).all():
        return Levels.of(marginal, x, ordered=True)
    return Polynomials.of(marginal)


@kernel
def legendre(t: Floats, size: int) -> Floats:
    """sqrt(2p + 1) P_p(t) for p below size, (size, n): orthonormal for t uniform on (-1, 1)."""
    values = np.ones((size, len(t)))
    for p in range(1, size):
        grow = np.sqrt(4.0 * p * p - 1) / p
        damp = (p - 1) / p * np.sqrt((2.0 * p + 1) / abs(2.0 * p - 3))
        new, last, before = values[p], values[p - 1], values[max(p - 2, 0)]
        for i in range(len(t)):
            new[i] = grow * t[i] * last[i] - damp * before[i]
    return values


def orthonormalizer(raw: Floats, weights: Floats) -> Floats:
    """M such that the rows of M @ raw (functions, nodes) are orthonormal under the weights.

    This is Gram-Schmidt in the given order. A function that the earlier ones all but span is left
    out, so M may have fewer rows than columns.
    """
    scaled = (raw * np.sqrt(weights)).T
    kept = np.arange(min(scaled.shape))
    while True:
        triangle = np.linalg.qr(scaled[:, kept], mode="r")
        new = np.abs(np.diag(triangle)) > 1e-5 * np.linalg.norm(triangle, axis=0)
        if new.all():
            break
        kept = np.delete(kept, np.argmin(new))
    triangle *= np.sign(np.diag(triangle))[:, None]
    mixing = np.zeros((len(kept), len(raw)))
    mixing[:, kept] = linalg.solve_triangular(triangle, np.eye(len(kept)), trans="T")
    return mixing


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def _quadrature(breaks: Floats) -> tuple[Floats, Floats]:
    """Probabilities and weights of a Gauss rule in the normal score, with panels cut at breaks."""
    panels = SCORE_REACH * np.sinh(np.linspace(-2, 2, 41)) / np.sinh(2)
    edges = np.union1d(panels, special.ndtri(breaks).clip(-SCORE_REACH, SCORE_REACH))
    half = np.diff(edges)[:, None] / 2
    scores = edges[:-1, None] + half * (_NODES + 1)
    weights = half * _WEIGHTS * np.exp(-(scores**2) / 2)
    return special.ndtr(scores.ravel()), weights.ravel() / weights.sum()


def _to_symmetric(t: Floats, low: float, high: float) -> Floats:
    return (t - low) * (2 / (high - low)) - 1


def _lopsidedness(quantiles: Floats) -> float:
    """From -1 to 1: how far the median is from the middle of the central 95%."""
    low, median, high = quantiles[2:5]
    return float((high + low - 2 * median) / (high - low)) if high > low else 0.0
