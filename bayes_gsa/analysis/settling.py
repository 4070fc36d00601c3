"""Fit one output, and go on sampling until its indices settle."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_gsa.fit import Method, Problem
from bayes_gsa.results.answer import Answer
from bayes_gsa.sobol.convergence import r_hat
from bayes_gsa.sobol.indices import index_draws, law_shifts, ranked_questions
from bayes_gsa.sobol.questions import Parts

# Each extension doubles the sampling.
MAX_EXTENSIONS = 2
SMALLEST_CHECKED_INDEX = 0.01
# Chains whose means are this close agree to the last digit that is shown.
NEGLIGIBLE_DISAGREEMENT = 5e-4


@dataclass(frozen=True)
class Request:
    """The method, and the indices that are wanted beside S1 and ST."""

    method: Method
    second_order: bool = False
    shapley: bool = False


def settled_answer(request: Request, problem: Problem, rng: np.random.Generator) -> Answer:
    """The method's answer, after more sampling if its chains disagreed on an index."""
    fit = request.method.fit(problem, rng)
    questions = ranked_questions(fit, problem, rng, request.second_order, request.shapley)
    shifts = law_shifts(fit.models.take(np.arange(1)), problem.law, questions, rng)[0]
    rival = fit.rival and index_draws(fit.rival[0], problem, questions, shifts, rng)
    for extensions in range(MAX_EXTENSIONS + 1):
        indices = index_draws(fit, problem, questions, shifts, rng)
        if fit.rival and rival:
            indices = _pooled(indices, rival, fit.rival[1], rng)
        answer = checked(Answer(problem, fit, indices))
        if (
            extensions == MAX_EXTENSIONS
            or fit.extend is None
            or not answer.r_hat > fit.settled_r_hat
        ):
            break
        fit = fit.extend()
    # The sampler's state is large, and is not needed again.
    return replace(answer, fit=replace(fit, extend=None))


def checked(answer: Answer) -> Answer:
    """The answer with its R-hat, and a doubt if it explains nothing or its chains disagree."""
    fit, worst, doubts = answer.fit, _worst_r_hat(answer), []
    if not answer.explained:
        doubts.append(
            "Nothing is explained: the fit predicts runs that it has not seen hardly better than "
            "their mean does. The output is noise, or there are too few runs to find its structure."
        )
    elif worst - 1 > 2 * (fit.settled_r_hat - 1):
        doubts.append(
            "The chains disagree on an index, so its interval spans them all; fit_quality() has "
            "the R-hat. More runs, or more draws in the method's settings, would settle it."
        )
    return replace(answer, r_hat=worst, doubts=tuple(doubts))


def _pooled(indices: Parts, rival: Parts, share: float, rng: np.random.Generator) -> Parts:
    """The indices with a random share of their draws replaced by the rival's."""
    draws = len(indices["S1"]) - 1
    rows = 1 + rng.choice(draws, round(share * draws), replace=False)
    for name, values in indices.items():
        values[rows] = rival[name][rows]
    return indices


def _worst_r_hat(answer: Answer) -> float:
    draws = answer.by_chain(np.hstack([answer.indices["S1"], answer.indices["ST"]]))
    if answer.fit.resampled or answer.fit.chains < 2 or draws.shape[1] < 4:
        return np.nan
    matters = np.median(draws, axis=(0, 1)) > SMALLEST_CHECKED_INDEX
    matters &= np.ptp(draws.mean(axis=1), axis=0) > NEGLIGIBLE_DISAGREEMENT
    return float(r_hat(draws[..., matters]).max()) if matters.any() else 1.0
