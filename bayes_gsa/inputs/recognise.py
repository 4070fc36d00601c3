"""Weigh the parametric families against the empirical law, for all inputs of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import log

import numpy as np
from scipy import special

from bayes_gsa.arrays import Floats
from bayes_gsa.inputs.families import Candidate, parametric_candidates
from bayes_gsa.inputs.marginals import Discrete, Marginal
from bayes_gsa.inputs.samples import Sample

PRIOR = {
    "uniform": 0.45,
    "log-uniform": 0.08,
    "normal": 0.15,
    "log-normal": 0.08,
    "triangular": 0.05,
    "Gumbel": 0.02,
    "Weibull": 0.02,
    "empirical": 0.15,
}
# The inputs of a table tend to share families. The prior above counts as this many more inputs.
PRIOR_INPUTS = 4
EQUAL_LEVELS = 0.7
_DEPTH = 7
_STIFFNESS = np.array([0.5, 4, 32, 256])[:, None]
_SMOOTH_SIZES = np.array([0.05, 0.2])[:, None]


@dataclass(frozen=True)
class Belief:
    """The posterior over laws of one input."""

    candidates: tuple[Candidate, ...]
    chances: Floats

    @property
    def likeliest(self) -> Candidate:
        return self.candidates[int(self.chances.argmax())]

    def draw(self, rng: np.random.Generator) -> Marginal:
        chosen = self.chances[:-1].cumsum().searchsorted(rng.random())
        return self.candidates[chosen].draw(rng)


def recognise(samples: Sequence[Sample]) -> list[Belief]:
    """A posterior for each input. Those that are continuous share a prior over the families."""
    options = [_levels(s) if s.discrete else _continuous(s) for s in samples]
    log_evidence = np.full((len(samples), len(PRIOR)), -np.inf)
    families = list(PRIOR)
    continuous = [j for j, sample in enumerate(samples) if not sample.discrete]
    for j in continuous:
        for candidate in options[j]:
            log_evidence[j, families.index(candidate.family)] = candidate.log_evidence
    pooled = dict(zip(continuous, _pooled_chances(log_evidence[continuous]), strict=True))
    beliefs = []
    for j, candidates in enumerate(options):
        if j in pooled:
            chances = pooled[j][[families.index(candidate.family) for candidate in candidates]]
        else:
            chances = special.softmax([candidate.log_evidence for candidate in candidates])
        keep = np.flatnonzero(chances > 1e-4)
        beliefs.append(Belief(tuple(candidates[k] for k in keep), chances[keep]))
    return beliefs


def _pooled_chances(log_evidence: Floats) -> Floats:
    """Posterior chances (d, families), where each input's prior counts the others' families."""
    prior = PRIOR_INPUTS * np.array(list(PRIOR.values()))
    chances = np.zeros_like(log_evidence)
    for _ in range(4 if len(log_evidence) else 0):
        others = np.maximum(chances.sum(axis=0) - chances, 0)
        chances = special.softmax(log_evidence + np.log(prior + others), axis=1)
    return chances


def _levels(sample: Sample) -> list[Candidate]:
    """Equally likely levels, against probabilities with a flat Dirichlet prior."""
    n, count = sample.size, len(sample.values)
    equal = Discrete(sample.values, np.full(count, 1 / count))
    log_free = special.gammaln([count, *(1 + n * sample.shares)]).sum() - special.gammaln(count + n)
    free = Discrete(sample.values, sample.shares)
    return [
        Candidate("discrete", log(EQUAL_LEVELS) - n * log(count), equal, partial(_same, equal)),
        Candidate(
            "discrete", log(1 - EQUAL_LEVELS) + log_free, free, partial(_draw_levels, sample)
        ),
    ]


def _same(marginal: Marginal, rng: np.random.Generator) -> Marginal:
    return marginal


def _draw_levels(sample: Sample, rng: np.random.Generator) -> Marginal:
    return Discrete(sample.values, rng.dirichlet(sample.size * sample.shares))


def _draw_empirical(sample: Sample, rng: np.random.Generator) -> Marginal:
    """The Bayesian bootstrap."""
    return sample.empirical(rng.standard_gamma(sample.size * sample.cell_shares))


def _continuous(sample: Sample) -> list[Candidate]:
    empirical = sample.empirical()
    candidates = [] if sample.spikes.any() else parametric_candidates(sample)
    log_evidence = 0.0
    if candidates:
        # The empirical law stands for all departures from the two families that fit best.
        leaders = sorted(candidates, key=lambda candidate: -candidate.log_evidence)[:2]
        log_evidence = max(
            leader.log_evidence + log_departure(leader.best, empirical, sample.size)
            for leader in leaders
            if leader is leaders[0] or leader.log_evidence > leaders[0].log_evidence - 20
        )
    draw = partial(_draw_empirical, sample)
    return [*candidates, Candidate("empirical", log_evidence, empirical, draw)]


def log_departure(law: Marginal, empirical: Marginal, size: float) -> float:
    """The log Bayes factor of departures from a law against the law itself.

    Half of the prior goes to Polya trees centred on the law, which see gaps, modes and steps, and
    half to smooth tilts by its first Legendre polynomials.
    """
    depth = int(np.clip(np.log2(size) - 1, 2, _DEPTH))
    inner, polynomials, levels, parents = _bins(depth)
    counts = size * np.diff(np.concatenate([[0], empirical.cdf(law.ppf(inner)), [1]]))
    left, right = (parents @ counts).reshape(2, -1)
    strength = _STIFFNESS * levels**2
    splits = special.betaln(strength + left, strength + right) - special.betaln(strength, strength)
    trees = splits.sum(axis=1) + size * depth * log(2)
    signal = size * _SMOOTH_SIZES**2
    terms = (polynomials @ counts) ** 2 / size * signal / (1 + signal) - np.log1p(signal)
    tilts = terms.cumsum(axis=1).ravel() / 2
    return float(np.logaddexp(_log_mean_exp(trees), _log_mean_exp(tilts)) - log(2))


def _log_mean_exp(values: Floats) -> float:
    return float(np.logaddexp.reduce(values)) - log(len(values))


@cache
def _bins(depth: int) -> tuple[Floats, Floats, Floats, Floats]:
    """For 2^depth equal bins: their inner edges, four orthonormal polynomials on them, the level of
    each split of the tree, and a 0/1 matrix of the bins left of each split, then right of each."""
    count = 2**depth
    centres = (2 * np.arange(count) + 1) / count - 1
    polynomials = np.linalg.qr(np.vander(centres, 5, increasing=True))[0].T[1:] * count**0.5
    halves = [np.repeat(np.eye(2**level), count >> level, axis=1) for level in range(1, depth + 1)]
    levels = np.repeat(np.arange(1.0, depth + 1), 2 ** np.arange(depth))
    nodes = np.vstack(halves)
    return np.arange(1, count) / count, polynomials, levels, np.vstack([nodes[::2], nodes[1::2]])
