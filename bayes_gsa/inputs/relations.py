"""Exact relations among inputs: linear constraints, and inputs that are functions of another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayes_gsa.arrays import Bools, Floats, InputSet

# Shares of an input's variance: a residual below the first is exact, and one below the second is
# exact if rounding explains it.
EXACT = 1e-6
MOST_ROUNDING = 0.02
_SMOOTH_RESIDUAL = 2e-5
_TIED_RESIDUAL = 3e-4
_SCREENING_ROWS = 400
# A value within this many deviations of what a relation gives is taken to satisfy it.
_CLOSE = 0.03


@dataclass(frozen=True)
class Constraint:
    """sum_j coefficients[j] x[members[j]] = total, to within the tolerance."""

    members: InputSet
    coefficients: Floats
    total: float
    tolerance: float


@dataclass(frozen=True)
class Function:
    """The follower is a function of the leader, known at the leader's values in the runs."""

    leader: int
    follower: int
    arguments: Floats
    values: Floats
    stepped: bool
    invertible: bool

    def __call__(self, x: Floats) -> Floats:
        if self.stepped:
            return self.values[np.searchsorted((self.arguments[1:] + self.arguments[:-1]) / 2, x)]
        return np.interp(x, self.arguments, self.values)

    def inverse(self, y: Floats) -> Floats:
        way = 1 if self.values[-1] > self.values[0] else -1
        return np.interp(y, self.values[::way], self.arguments[::way])


def linear_constraints(x: Floats, discrete: Bools, size: float) -> list[Constraint]:
    """The linear constraints on rows x (n, d), each over as few inputs as possible."""
    n, d = x.shape
    if d < 2 or min(n, 4 * size) < 1.2 * d + 5:
        return []
    centre, unit = x.mean(axis=0), np.ptp(x, axis=0)
    unit[unit == 0] = 1
    z = (x - centre) / unit
    sd = z.std(axis=0)
    correlations = z.T @ z / n / np.maximum(np.outer(sd, sd), 1e-300)
    correlations[np.diag_indices(d)] = 1
    values, vectors = linalg.eigh(correlations, subset_by_value=(-np.inf, MOST_ROUNDING))
    if len(values) == 0:
        return []
    sd = np.where(sd > 0, sd * unit, 1)
    steps = np.array([0 if discrete[j] else _rounding_step(x[:, j]) for j in range(d)])
    null = vectors[:, values < EXACT + 2 * (steps / sd) ** 2 / 12 @ vectors**2].T
    if len(null) == 0:
        return []
    pivots = linalg.qr(null, mode="r", pivoting=True)[1][: len(null)]
    constraints = []
    for row in np.linalg.solve(null[:, pivots], null):
        # An input belongs if the others pin it down, to within a quarter of its deviation.
        members = np.flatnonzero(row**2 > 16 * max(row @ correlations @ row, 1e-13))
        if len(members) > 1:
            residuals, directions = np.linalg.eigh(correlations[np.ix_(members, members)])
            coefficients = directions[:, 0] / sd[members]
            tolerance = 5 * max(residuals[0], 1e-14) ** 0.5
            total = float(coefficients @ centre[members])
            constraints.append(Constraint(tuple(members.tolist()), coefficients, total, tolerance))
    return constraints


def _rounding_step(column: Floats) -> float:
    """The last decimal place of the largest values, or 0 if they have many."""
    largest = np.sort(np.abs(column))[-max(len(column) // 10, 10) :]
    for step in 10 ** (np.floor(np.log10(largest[-1] or 1)) - np.arange(7)):
        if np.abs(largest / step - np.round(largest / step)).max() < 1e-2:
            return float(step)
    return 0.0


def functions_among(x: Floats, discrete: Bools, constrained: Bools) -> list[Function]:
    """The columns of x (n, d) that a continuous one determines. No leader is also a follower."""
    some = x[:: 1 + len(x) // _SCREENING_ROWS]
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in some.T])
    spreads = np.abs(ranks - ranks.mean(axis=0)).mean(axis=0)
    found = []
    for i in np.flatnonzero(~discrete):
        roughness = np.abs(np.diff(ranks[np.argsort(some[:, i])], axis=0)).mean(axis=0)
        for j in np.flatnonzero((roughness < 0.3 * spreads) & ~constrained):
            table = None if i == j else _table(x[:, i], x[:, j], bool(discrete[j]))
            if table is not None:
                monotone = _turns(table[1]) == 0 and not discrete[j]
                invertible = monotone and _table(x[:, j], x[:, i], False) is not None
                found.append(Function(int(i), int(j), *table, bool(discrete[j]), invertible))
    # An input that determines most others leads, and then one that is in a constraint.
    leads = np.bincount([function.leader for function in found], minlength=x.shape[1])
    found.sort(key=lambda f: (-leads[f.leader], not constrained[f.leader], f.leader))
    kept: list[Function] = []
    for function in found:
        if all(f.follower != function.leader for f in kept) and all(
            function.follower not in (f.leader, f.follower) for f in kept
        ):
            kept.append(function)
    return kept


def _table(x: Floats, y: Floats, stepped: bool) -> tuple[Floats, Floats] | None:
    """The distinct x and the y at each, if y is a monotone, smooth or step function of x."""
    arguments, first, which, counts = np.unique(
        x, return_index=True, return_inverse=True, return_counts=True
    )
    if len(arguments) < 12:
        return None
    if stepped:
        values = y[first]
        few_steps = np.count_nonzero(np.diff(values)) < min(2 * len(np.unique(y)), len(first) / 8)
        return (arguments, values) if few_steps and np.mean(values[which] != y) < 0.01 else None
    z = (y - y.min()) / np.ptp(y)
    means = np.bincount(which, z - z[first][which]) / counts + z[first]
    if np.var(z - means[which]) > _TIED_RESIDUAL * z.var():
        return None
    along = (arguments[1:-1] - arguments[:-2]) / (arguments[2:] - arguments[:-2])
    residuals = means[1:-1] - means[:-2] - along * (means[2:] - means[:-2])
    if _turns(means) > 0 and np.mean(residuals**2) > _SMOOTH_RESIDUAL * z.var():
        return None
    return arguments, y.min() + np.ptp(y) * means


def _turns(values: Floats) -> int:
    steps = np.diff(values)
    return min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))


@dataclass(frozen=True)
class Relations:
    """The exact relations within one cluster of m inputs: matrix @ x = totals, and functions."""

    matrix: Floats
    """(c, m)"""
    totals: Floats
    tolerances: Floats
    functions: tuple[Function, ...]
    deviations: Floats
    """(m,)"""
    bounds: Floats
    """(2, m) the range of each input. A discrete one, which cannot be nudged, has NaN."""

    @classmethod
    def of(
        cls,
        constraints: Sequence[Constraint],
        functions: Sequence[Function],
        deviations: Floats,
        bounds: Floats,
    ) -> "Relations":
        matrix = np.zeros((len(constraints), len(deviations)))
        for row, constraint in zip(matrix, constraints, strict=True):
            row[list(constraint.members)] = constraint.coefficients
        totals = np.array([constraint.total for constraint in constraints])
        tolerances = np.array([constraint.tolerance for constraint in constraints])
        return cls(matrix, totals, tolerances, tuple(functions), deviations, bounds)

    def deduce(self, x: Floats, known: Bools) -> Bools:
        """Set the columns of x (n, m) that the known ones determine, and return all now known.

        A row that already satisfies the relations keeps its values.
        """
        known = known.copy()
        for f in self.functions:
            if f.invertible and known[f.follower] and not known[f.leader]:
                off = ~self._holds(f, x)
                x[off, f.leader] = f.inverse(x[off, f.follower])
                known[f.leader] = True
        free = np.flatnonzero(~known)
        rows = np.flatnonzero(self.matrix[:, free].any(axis=1))
        if len(rows):
            active = self.matrix[np.ix_(rows, free)] * self.deviations[free]
            norms = np.linalg.norm(active, axis=1)
            inverse = np.linalg.pinv(active / norms[:, None], rtol=0.02)
            fixed = np.einsum("fc,cf->f", inverse, active / norms[:, None]) > 1 - 1e-6
            misses = self.totals[rows] - x @ self.matrix[rows].T
            misses[np.abs(misses) < self.tolerances[rows]] = 0
            x[:, free[fixed]] += (misses / norms) @ inverse[fixed].T * self.deviations[free[fixed]]
            known[free[fixed]] = True
        for f in self.functions:
            if known[f.leader] and not known[f.follower]:
                off = ~self._holds(f, x)
                x[off, f.follower] = f(x[off, f.leader])
                known[f.follower] = True
        return known

    def _holds(self, f: Function, x: Floats) -> Bools:
        return np.abs(f(x[:, f.leader]) - x[:, f.follower]) <= _CLOSE * self.deviations[f.follower]

    def enforce(self, x: Floats, free: Bools) -> None:
        """Move the free columns of x (n, m), which nearly satisfy the relations, onto them.

        Each input moves in proportion to its distance from its bounds. So fractions are rescaled,
        and stay positive.
        """
        movable = np.flatnonzero(free & self.matrix.any(axis=0) & np.isfinite(self.bounds[0]))
        rows = np.flatnonzero(self.matrix[:, movable].any(axis=1))
        if len(rows):
            active = self.matrix[np.ix_(rows, movable)]
            low, high = self.bounds[:, movable]
            for _ in range(4):
                x[:, movable] = values = np.clip(x[:, movable], low, high)
                room = (values - low) / (high - low) * (high - values)
                room = (room + 1e-7 * self.deviations[movable]) / np.abs(active).max(axis=0)
                moves = room[:, None] * active
                gram = moves @ active.T
                gram *= 1 + 1e-13 * np.eye(len(rows))
                misses = self.totals[rows] - x @ self.matrix[rows].T
                values += (np.linalg.solve(gram, misses[..., None]) * moves).sum(axis=1)
                x[:, movable] = values
                if ((low <= values) & (values <= high)).all():
                    break
        for f in self.functions:
            if free[f.follower]:
                x[:, f.follower] = f(x[:, f.leader])
