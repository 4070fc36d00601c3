"""Answers for all the outputs of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_gsa.analysis.auto import Auto
from bayes_gsa.analysis.settling import Request, checked, settled_answer
from bayes_gsa.fit import Fit, Problem
from bayes_gsa.hdmr.method import HDMR
from bayes_gsa.hdmr.shared import central_models, shared_fits
from bayes_gsa.parallel import parallel_map
from bayes_gsa.results.answer import Answer
from bayes_gsa.sobol.indices import index_draws, law_shifts, ranked_questions
from bayes_gsa.sobol.questions import Parts, Questions

# Takes what is being done, and the fraction of the work that is finished.
type Progress = Callable[[str, float], None]

# Up to this many outputs of the same runs are each fitted alone.
MOST_SEPARATE_OUTPUTS = 24


def answer_all(
    request: Request,
    problems: Sequence[Problem | None],
    rng: np.random.Generator,
    progress: Progress,
) -> list[Answer | None]:
    """The answer for each output, or None for a constant one."""
    varying = {i: problem for i, problem in enumerate(problems) if problem is not None}
    answers: list[Answer | None] = [None] * len(problems)
    progress("Fitting", 0.1)
    for done, (i, answer) in enumerate(_answers(request, varying, rng), start=1):
        answers[i] = answer
        progress("Fitting", 0.1 + 0.9 * done / len(varying))
    return answers


def _answers(
    request: Request, problems: dict[int, Problem], rng: np.random.Generator
) -> Iterator[tuple[int, Answer]]:
    """Each output's position and answer: first those that share a fit, then the others."""
    alone = dict(
        zip(problems, zip(problems.values(), rng.spawn(len(problems)), strict=True), strict=True)
    )
    by_runs: dict[int, dict[int, Problem]] = {}
    for i, problem in problems.items():
        by_runs.setdefault(id(problem.law), {})[i] = problem
    for related in by_runs.values():
        if len(related) > MOST_SEPARATE_OUTPUTS and isinstance(request.method, Auto):
            for i, answer in _shared_answers(request, related, rng):
                del alone[i]
                yield i, answer
    yield from zip(alone, parallel_map(partial(_own_answer, request), alone.values()), strict=True)


def _own_answer(request: Request, task: tuple[Problem, np.random.Generator]) -> Answer:
    return settled_answer(request, *task)


def _shared_answers(
    request: Request, problems: dict[int, Problem], rng: np.random.Generator
) -> Iterator[tuple[int, Answer]]:
    """The answers of those outputs of the same runs that a few principal components describe."""
    found = zip(problems, shared_fits(HDMR(), list(problems.values()), rng), strict=True)
    fits = {i: fit for i, fit in found if fit is not None}
    if not fits:
        return
    first = problems[next(iter(fits))]
    questions = Questions(first.factors, request.second_order, request.shapley)
    shifts = law_shifts(central_models(list(fits.values())), first.law, questions, rng)
    tasks = zip(fits.values(), map(problems.get, fits), shifts, rng.spawn(len(fits)), strict=True)
    for i, indices in zip(fits, parallel_map(partial(_indices, request), tasks), strict=True):
        yield i, checked(Answer(problems[i], fits[i], indices))


def _indices(request: Request, task: tuple[Fit, Problem, Parts, np.random.Generator]) -> Parts:
    fit, problem, shifts, rng = task
    fit = replace(fit, models=fit.models.take(np.arange(len(fit.models))))
    questions = ranked_questions(fit, problem, rng, request.second_order, request.shapley)
    if shifts:
        # The shifts were measured before this output's own ranking was known.
        ranked = np.cumsum(shifts["ST"][:, questions.ascending], axis=1)
        shifts = shifts | {"ST_joint": questions.in_factor_order(ranked)}
    return index_draws(fit, problem, questions, shifts, rng)
