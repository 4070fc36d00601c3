"""Parallel work through joblib, with results that do not depend on the number of workers."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache

import joblib
import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller finds it.
from threadpoolctl import ThreadpoolController

_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


@cache
def thread_pools() -> ThreadpoolController:
    """The native thread pools, found once because the search takes milliseconds."""
    return ThreadpoolController()


def parallel_map[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield ``work(item)`` for each item, in order.

    Work runs on threads, one per core, unless ``joblib.parallel_config`` names another backend or
    number of workers. Each item must carry its own random generator, and ``work`` must return what
    it changes, since a process or cluster backend works on a copy. Only the outermost call with
    several items is parallel, and BLAS keeps to one thread, so cores are never oversubscribed.
    """
    items = list(items)
    if len(items) < 2 or _in_worker.get():
        yield from map(work, items)
        return
    _, configured = joblib.parallel.get_active_backend()
    run = joblib.Parallel(n_jobs=configured or -1, prefer="threads", return_as="generator")
    with thread_pools().limit(limits=1):
        yield from run(joblib.delayed(_as_worker)(work, item) for item in items)


def _as_worker[T, R](work: Callable[[T], R], item: T) -> R:
    token = _in_worker.set(True)
    try:
        with thread_pools().limit(limits=1):
            return work(item)
    finally:
        _in_worker.reset(token)
