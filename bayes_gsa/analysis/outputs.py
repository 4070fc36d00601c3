"""Answers for all the outputs of a table."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bayes_gsa.analysis.settling import Request, settled_answer
from bayes_gsa.fit import Problem
from bayes_gsa.parallel import parallel_map
from bayes_gsa.results.answer import Answer

# Takes what is being done, and the fraction of the work that is finished.
type Progress = Callable[[str, float], None]


def answer_all(
    request: Request,
    problems: Sequence[Problem | None],
    rng: np.random.Generator,
    progress: Progress,
) -> list[Answer | None]:
    """The answer for each output, or None for a constant one."""
    streams = rng.spawn(len(problems))
    todo = {i: problem for i, problem in enumerate(problems) if problem is not None}
    answers: list[Answer | None] = [None] * len(problems)
    tasks = [(problem, streams[i]) for i, problem in todo.items()]
    progress("Fitting", 0.1)
    finished = parallel_map(partial(_answer, request), tasks)
    for done, (i, answer) in enumerate(zip(todo, finished, strict=True), start=1):
        answers[i] = answer
        progress("Fitting", 0.1 + 0.9 * done / len(todo))
    return answers


def _answer(request: Request, task: tuple[Problem, np.random.Generator]) -> Answer:
    return settled_answer(request, *task)
