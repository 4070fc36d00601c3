"""A batch of fitted expansions in orthonormal terms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_gsa.arrays import Bools, Floats, Ints
from bayes_gsa.fit import Change, Models
from bayes_gsa.hdmr.basis import Basis
from bayes_gsa.hdmr.terms import Design, Terms, products
from bayes_gsa.transforms import Identity, Transform

# Points evaluated at once, so that the terms stay in the processor's cache.
CHUNK = 2048


@dataclass(frozen=True)
class Expansion(Models):
    """h(y) = intercept + sum_t coefficient_t * term_t(x) + noise, for each model of a batch."""

    basis: Basis
    terms: Terms
    intercepts: Floats
    """(models,)"""
    coefficients: Floats
    """(models, t)"""
    transform: Transform
    noise_sd: Floats
    """(models,) on the scale of h. It shifts E[y | x] only where the transform is curved."""

    def __len__(self) -> int:
        return len(self.intercepts)

    def take(self, positions: Ints) -> "Expansion":
        coefficients = self.coefficients[positions]
        used = np.flatnonzero(coefficients.any(axis=0))
        return replace(
            self,
            terms=self.terms[used],
            intercepts=self.intercepts[positions],
            coefficients=coefficients[:, used],
            noise_sd=self.noise_sd[positions],
        )

    @cached_property
    def _design(self) -> Design:
        return Design(self.basis, self.terms)

    @cached_property
    def _involves(self) -> Bools:
        return self.terms.incidence(len(self.basis.families)).T.astype(bool, order="C")

    def _to_output(self, h: Floats) -> Floats:
        return self.transform.mean(h, self.noise_sd[:, None])

    def predictor(self, x: Floats) -> Floats:
        """E[h(y) | x] (models, n) at x (n, d)."""
        chunks = (self._design(x[start : start + CHUNK]) for start in range(0, len(x), CHUNK))
        return self.intercepts[:, None] + np.hstack([self.coefficients @ c for c in chunks])

    def mean(self, x: Floats) -> Floats:
        return self._to_output(self.predictor(x))

    def changed_means(self, x: Floats, changes: Iterable[Change]) -> Iterator[Floats]:
        design = self._design
        table = design.table(x)
        original, values = table.copy(), products(table, design.rows)
        h = self.intercepts[:, None] + self.coefficients @ values
        unchanged = self._to_output(h)
        yield unchanged
        for columns, new in changes:
            touched = np.flatnonzero(self._involves[list(columns)].any(axis=0))
            if not len(touched):
                yield unchanged
                continue
            used = [
                (j, column) for j, column in zip(columns, new.T, strict=True) if j in design.spans
            ]
            for j, column in used:
                design.fill(table, j, column)
            difference = products(table, design.rows[touched])
            difference -= values[touched]
            for j, _ in used:
                table[design.spans[j]] = original[design.spans[j]]
            yield self._to_output(h + self.coefficients[:, touched] @ difference)

    def components(self) -> tuple[Floats, Floats] | None:
        if not isinstance(self.transform, Identity) or self.terms.knotted(self.basis).any():
            return None
        variances = (self.transform.scale * self.coefficients) ** 2
        return variances, self.terms.incidence(len(self.basis.families))
