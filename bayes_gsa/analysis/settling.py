"""Fit one output, and go on sampling until its indices settle."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_gsa.fit import Fit, Method, Problem
from bayes_gsa.results.advice import LEAST_EXPLAINED
from bayes_gsa.results.answer import Answer
from bayes_gsa.sobol.convergence import r_hat
from bayes_gsa.sobol.indices import index_draws
from bayes_gsa.sobol.questions import Parts

SETTLED_R_HAT = 1.05
DOUBTFUL_R_HAT = 1.1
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
    answer = answer_of(request.method.fit(problem, rng), request, problem, rng)
    for _ in range(MAX_EXTENSIONS):
        if not answer.r_hat > SETTLED_R_HAT or answer.fit.extend is None:
            break
        answer = answer_of(answer.fit.extend(), request, problem, rng)
    # The sampler's state is large, and is not needed again.
    return replace(answer, fit=replace(answer.fit, extend=None))


def answer_of(
    fit: Fit,
    request: Request,
    problem: Problem,
    rng: np.random.Generator,
    law_shifts: Parts | None = None,
) -> Answer:
    """A fit's indices, with doubts if it explains nothing or its chains disagree."""
    indices = index_draws(
        fit,
        problem,
        rng,
        second_order=request.second_order,
        shapley=request.shapley,
        law_shifts=law_shifts,
    )
    answer = Answer(problem, fit, indices)
    worst = _worst_r_hat(answer)
    doubts = []
    if fit.held_out_r2(problem.runs.y) < LEAST_EXPLAINED:
        doubts.append(
            "Nothing is explained: the fit predicts runs that it has not seen hardly better than "
            "their mean does. The output is noise, or there are too few runs to find its structure."
        )
    elif worst > DOUBTFUL_R_HAT:
        doubts.append(
            f"The chains disagree on an index (R-hat {worst:.2f}), so its interval spans them all. "
            "More runs, or more draws in the method's settings, would settle it."
        )
    return replace(answer, r_hat=worst, doubts=tuple(doubts))


def _worst_r_hat(answer: Answer) -> float:
    draws = answer.by_chain(np.hstack([answer.indices["S1"], answer.indices["ST"]]))
    if answer.fit.resampled or answer.fit.chains < 2 or draws.shape[1] < 4:
        return np.nan
    matters = np.median(draws, axis=(0, 1)) > SMALLEST_CHECKED_INDEX
    matters &= np.ptp(draws.mean(axis=1), axis=0) > NEGLIGIBLE_DISAGREEMENT
    return float(r_hat(draws[..., matters]).max()) if matters.any() else 1.0
