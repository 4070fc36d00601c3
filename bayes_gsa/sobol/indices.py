"""From a fit to draws of its indices."""

import numpy as np

from bayes_gsa.fit import Fit, Models, Problem
from bayes_gsa.inputs.law import InputLaw
from bayes_gsa.sobol.closed_forms import residual_shares
from bayes_gsa.sobol.integration import Integrator, exact_shares, to_shares, widened
from bayes_gsa.sobol.monte_carlo import paired_factors
from bayes_gsa.sobol.questions import Parts, Questions, per_model
from bayes_gsa.sobol.separate import reconcile

PILOT_POINTS = 256


def index_draws(
    fit: Fit, problem: Problem, questions: Questions, shifts: Parts, rng: np.random.Generator
) -> Parts:
    """Each model's indices and ``unexplained``, as shares of its ``output_variance``.

    The first row belongs to the central model. The others also carry the `shifts` that stand for
    the doubt about the law of the inputs, the error of integration, and a share of the residual.
    """
    law = problem.law
    exact = exact_shares(fit.models, law, questions)
    for values in (exact or {}).values():
        values[1:] = widened(values[1:], fit.widening)
    shares = exact or Integrator.of(law, questions).model_shares(fit.models, rng, fit.widening)
    order = rng.permutation(len(fit.models) - 1)
    for name, values in shifts.items():
        shares[name][1:] += values[order % len(values)]

    indices = _with_residual(within_bounds(shares, independent=not law.clusters), fit, questions)
    if fit.separate is not None:
        indices = reconcile(indices, fit, problem, questions, rng)
    if questions.second_order and not exact:
        unmeasured = np.setdiff1d(questions.ascending, paired_factors(questions))
        indices["S2"][:, unmeasured] = indices["S2"][:, :, unmeasured] = np.nan
    return indices


def law_shifts(
    models: Models, law: InputLaw, questions: Questions, rng: np.random.Generator
) -> list[Parts]:
    """For each model, how its shares move among plausible laws: not at all, if the law is given."""
    shifts = Integrator.of(law, questions).law_shifts(models, rng) if law.estimated else {}
    return [{name: values[:, i] for name, values in shifts.items()} for i in range(len(models))]


def within_bounds(shares: Parts, independent: bool) -> Parts:
    """Shares with the error of integration kept from breaking what holds for any function.

    Indices lie in [0, 1], and Shapley effects sum to 1. For independent inputs also
    S1_u <= ST_u <= 1 - the sum of the other S1, and 0 <= S2_uv <= ST_u - S1_u.
    """
    total = shares["ST"].clip(0, 1)
    first = shares["S1"].clip(0, total if independent else 1)
    if independent:
        first /= np.maximum(first.sum(axis=1, keepdims=True), 1)
        total = np.minimum(total, first + np.maximum(1 - first.sum(axis=1, keepdims=True), 0))
    bounded = shares | {"S1": first, "ST": total, "ST_joint": shares["ST_joint"].clip(total, 1)}
    if "Shapley" in shares:
        effects = shares["Shapley"].clip(*((first, total) if independent else (0, 1)))
        bounded["Shapley"] = effects / np.maximum(effects.sum(axis=1, keepdims=True), 1e-300)
    if "S2" in shares:
        second = (shares["S2"] + shares["S2"].transpose(0, 2, 1)) / 2
        room = np.minimum((total - first)[:, :, None], (total - first)[:, None, :])
        bounded["S2"] = second.clip(0, room) if independent else second
    return bounded


def ranked_questions(
    fit: Fit, problem: Problem, rng: np.random.Generator, second_order: bool, shapley: bool
) -> Questions:
    """The questions, with a first look at how much each factor matters."""
    law, basic = problem.law, Questions(problem.factors)
    some = np.linspace(0, len(fit.models) - 1, 5).astype(int)
    pilot = fit.models.take(some)
    shares = exact_shares(pilot, law, basic) or to_shares(
        Integrator.of(law, basic).parts(pilot, PILOT_POINTS, rng)
    )
    resolved = np.exp(shares["explained"]).mean()
    unresolved = np.mean(fit.residual.variance * fit.residual.structure)
    totals = resolved * shares["ST"].mean(axis=0)
    totals += unresolved * residual_shares(fit.residual.involvement, basic)["ST"].mean(axis=0)
    return Questions(
        problem.factors, second_order, shapley, totals / (resolved + fit.residual.variance.mean())
    )


def _with_residual(shares: Parts, fit: Fit, questions: Questions) -> Parts:
    """Shares of the explained variance, turned into shares of Var(y)."""
    explained = np.exp(shares["explained"])
    resolved = explained / (explained + fit.residual.variance)
    unresolved = (1 - resolved) * fit.residual.structure
    indices = {
        name: shares[name] * per_model(resolved, values) + values * per_model(unresolved, values)
        for name, values in residual_shares(fit.residual.involvement, questions).items()
    }
    unexplained = np.maximum(1 - resolved - unresolved, 0)
    return indices | {
        "unexplained": unexplained,
        "output_variance": explained + fit.residual.variance,
    }
