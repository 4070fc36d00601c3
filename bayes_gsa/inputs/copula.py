"""The joint law of one cluster of dependent inputs, as a Gaussian mixture copula.

A mixture in a latent space z ties the continuous inputs together. Its own marginals G_j are never
quite standard normal, so input j is F_j^-1(G_j(z_j)), which has exactly the marginal F_j. Each
component also has its own chances for the levels of the discrete inputs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayes_gsa.arrays import Bools, Floats, InputSet
from bayes_gsa.gaussians import algebra
from bayes_gsa.inputs.enforcement import Relations
from bayes_gsa.inputs.marginals import TINY, Marginal, at_scores, normal_scores

_AXIS_SCORES = np.concatenate([[-7, -5, -4], np.linspace(-3, 3, 13), [4, 5, 7]])


@dataclass(frozen=True)
class Factor:
    """Some discrete inputs of a cluster, and the combinations of their values that occur."""

    columns: InputSet
    levels: Floats
    """(levels, len(columns))"""

    def matches(self, x: Floats, known: Bools) -> Bools:
        """(n, levels) the combinations that agree with the known columns of x (n, m)."""
        agree = np.ones((len(x), len(self.levels)), dtype=bool)
        for j, values in zip(self.columns, self.levels.T, strict=True):
            if known[j]:
                agree &= x[:, j, None] == values
        return agree


@dataclass(frozen=True)
class Copula:
    """The law of m inputs. All positions count within the cluster."""

    marginals: tuple[Marginal, ...]
    latent: InputSet
    """The inputs that are coordinates of the mixture."""
    mixture: algebra.Gaussians
    factors: tuple[Factor, ...]
    chances: tuple[Floats, ...]
    """For each factor, (components, levels)."""
    relations: Relations

    def redraw(self, x: Floats, free: Bools, u: Floats, pick: Floats) -> Floats:
        """x (n, m) with its free columns drawn given the others, from u (n, m) and pick (n,)."""
        x = np.array(x, dtype=float, order="F")
        known = self.relations.deduce(x, ~free)
        if known.all():
            return x
        given = [k for k, j in enumerate(self.latent) if known[j]]
        drawn = [k for k, j in enumerate(self.latent) if not known[j]]
        z: Floats = np.empty((len(given), len(x)))
        for row, k in zip(z, given, strict=True):
            row[:] = self._to_latent(k, x[:, self.latent[k]])
        law = algebra.condition(self.mixture, drawn, given, z.T)

        # A combination that never occurred tells nothing, and leaves every level possible.
        matches = [factor.matches(x, known) + 1e-30 for factor in self.factors]
        weights = law.weights
        for match, chances in zip(matches, self.chances, strict=True):
            weights = _normalised(weights * (match @ chances.T))
        components = algebra.choose(weights, pick)
        for factor, match, chances in zip(self.factors, matches, self.chances, strict=True):
            if unknown := [i for i, j in enumerate(factor.columns) if not known[j]]:
                columns = [factor.columns[i] for i in unknown]
                levels = algebra.choose(_normalised(match * chances[components]), u[:, columns[0]])
                x[:, columns] = factor.levels[np.ix_(levels, unknown)]

        law = algebra.Conditional(weights, law.means, law.covariances)
        z = algebra.sample_conditional(law, pick, u[:, [self.latent[k] for k in drawn]])
        for k, values in zip(drawn, z.T, strict=True):
            x[:, self.latent[k]] = self._from_latent(k, values)
        self.relations.enforce(x, ~known)
        return x

    @cached_property
    def _axes(self) -> list[tuple[Floats, Floats]]:
        """For each coordinate, values of z and their normal scores under the mixture."""
        axes = []
        for k in range(len(self.latent)):
            sd = np.sqrt(self.mixture.covariances[:, k, k, None])
            scores = _AXIS_SCORES if len(sd) > 1 else _AXIS_SCORES[[0, -1]]
            z = np.sort((self.mixture.means[:, k, None] + sd * scores).ravel())
            u = np.maximum.accumulate(algebra.marginal_cdf(self.mixture, k, z))
            axes.append((z, special.ndtri(u.clip(TINY, 1 - TINY))))
        return axes

    def _to_latent(self, k: int, x: Floats) -> Floats:
        z, scores = self._axes[k]
        return np.interp(normal_scores(self.marginals[self.latent[k]], x), scores, z)

    def _from_latent(self, k: int, z: Floats) -> Floats:
        return at_scores(self.marginals[self.latent[k]], np.interp(z, *self._axes[k]))


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
