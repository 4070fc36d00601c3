"""Faults that users of other tools have reported, each with its exact answer, at the defaults."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import bayes_gsa as gsa
from bayes_gsa.cli import app

ISHIGAMI = gsa.functions.ishigami()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def analyze(x, y, **options):
    return gsa.analyze(x, y, rng=0, **options)


def assert_indices(result, tolerance=0.04, **exact):
    table = result if isinstance(result, pd.DataFrame) else result.summary()
    for name, values in exact.items():
        np.testing.assert_allclose(table[name], values, atol=tolerance, err_msg=name)


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def widths(result):
    table = result.summary()
    return np.r_[table.S1_high - table.S1_low, table.ST_high - table.ST_low]


def test_any_sample_in_any_order(rng):
    x = np.pi * (2 * stats.qmc.LatinHypercube(3, rng=rng).random(500) - 1)
    results = [analyze(rows, ISHIGAMI(rows)) for rows in (x, rng.permutation(x))]
    for result in results:
        assert result.fit_quality().runs.item() == 500
        assert_indices(result, 0.02, S1=ISHIGAMI.S1, ST=ISHIGAMI.ST)
    assert_indices(results[1], 0.01, **results[0].summary()[["S1", "ST"]])


def test_pure_interaction(rng):
    x = rng.uniform(-1, 1, (1000, 3))
    assert_indices(analyze(x, x[:, 0] * x[:, 1]), 0.01, S1=[0, 0, 0], ST=[1, 1, 0])


def test_no_index_is_negative(rng):
    x = rng.random((200, 10))
    table = analyze(x, x[:, 0] + 2 * x[:, 1]).summary()
    assert_indices(table, S1=[0.2, 0.8] + [0] * 8, ST=[0.2, 0.8] + [0] * 8)
    limits = table.filter(regex="^S[1T]")
    assert ((limits >= 0) & (limits <= 1)).all(axis=None)


def test_correlation_puts_first_order_above_total(rng):
    x = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 1000)
    result = analyze(x, x.sum(axis=1))
    assert_indices(result, 0.03, S1=[0.9, 0.9], ST=[0.1, 0.1])
    assert noted(result, "depend")


def test_dependence_that_correlation_misses(rng):
    # x2 = x1 u with u on (-1, 1), so E[x2^2 | x1] = x1^2 / 3 and S1 = (4/405) / (56/2025) = 5/14.
    x1 = rng.random(2000)
    x2 = x1 * rng.uniform(-1, 1, 2000)
    result = analyze(np.c_[x1, x2], x2**2)
    assert result.fit_quality().dependent.item()
    assert_indices(result, 0.05, S1=[5 / 14, 1], ST=[0, 9 / 14])


def test_failed_runs(rng):
    x = rng.random((1000, 2))
    y = x.sum(axis=1)
    y[rng.choice(1000, 100, replace=False)] = np.nan
    result = analyze(x, y)
    assert_indices(result, S1=[0.5, 0.5], ST=[0.5, 0.5])
    assert noted(result, "100 failed runs")
    assert not noted(result, "Failure depends")


def test_failures_that_depend_on_the_inputs(rng):
    x = rng.random((2000, 2))
    result = analyze(x, np.where(x[:, 0] > x[:, 1], np.nan, x.sum(axis=1)))
    assert_indices(result, 0.03, S1=[0.75, 0.75], ST=[0.25, 0.25])
    assert noted(result, "Failure depends on the inputs", "runs that remain")


def test_crash_codes(rng):
    x = rng.random((1000, 2))
    y = x @ [1, 2]
    y[rng.choice(1000, 30, replace=False)] = -9999
    result = analyze(x, y)
    assert_indices(result, 0.02, S1=[0.2, 0.8], ST=[0.2, 0.8])
    assert noted(result, "30 failed runs", "-9999")


def test_one_wild_output(rng):
    x, y = ISHIGAMI.sample(10_000, rng)
    y[4321] = 1e10
    with pytest.warns(gsa.FitWarning, match="row 4321"):
        result = analyze(x, y)
    assert_indices(result, 0.02, S1=ISHIGAMI.S1, ST=ISHIGAMI.ST)


def test_constant_output(rng):
    x = rng.random((1000, 2))
    result = analyze(x, {"flat": np.full(1000, 192.53), "flow": x @ [1, 2]})
    table = result.summary()
    assert table.loc["flat"].isna().all(axis=None)
    assert noted(result, "Constant", "'flat'")
    assert_indices(table.loc["flow"], 0.02, S1=[0.2, 0.8], ST=[0.2, 0.8])


def test_constant_input(rng):
    x = np.c_[rng.random((500, 2)), np.full(500, 10)]
    table = analyze(x, x @ [1, 2, 0]).summary()
    assert_indices(table, S1=[0.2, 0.8, 0])
    assert (table.loc["y", "x3"] == 0).all()


def test_a_switch_with_many_exact_zeros(rng):
    x = np.c_[rng.integers(2, size=1000), rng.random(1000)]
    assert_indices(analyze(x, x.prod(axis=1)), S1=[0.6, 0.2], ST=[0.8, 0.4])


@pytest.mark.parametrize("labels", [list("abcde"), [1, 2, 3, 4, 5]])
def test_categories(rng, labels):
    level, z = rng.integers(5, size=1000), rng.normal(size=1000)
    x = pd.DataFrame({"label": np.array(labels)[level], "z": z})
    y = np.array([0, 3, 1, 4, 2])[level] + z
    assert_indices(analyze(x, y), S1=[2 / 3, 1 / 3], ST=[2 / 3, 1 / 3])


def test_time_series(rng):
    x, t = rng.random((500, 2)), np.arange(3)
    result = analyze(x, {"y": x[:, :1] * t + x[:, 1:] * t**2})
    assert_indices(result, S1=[np.nan, np.nan, 0.5, 0.5, 0.2, 0.8])
    assert_indices(result.overall(), S1=[5 / 22, 17 / 22])


def test_groups(rng):
    table = analyze(*ISHIGAMI.sample(500, rng), groups={"rest": ["x2", "x3"]}).summary()
    assert_indices(table.loc["y"].loc[["rest"]], 0.02, S1=[0.442], ST=[0.686])


def test_the_bounds_of_a_normal_are_its_mean_and_deviation(rng):
    problem = {"num_vars": 2, "names": ["a", "b"], "bounds": [[10, 2], [0, 12]]}
    x = np.c_[rng.normal(10, 2, 200), rng.uniform(0, 12, 200)]
    result = analyze(x, x.sum(axis=1), inputs=problem | {"dists": ["norm", "unif"]})
    assert result.inputs == ["a", "b"]
    assert_indices(result, 0.005, S1=[0.25, 0.75])


def test_distributions_that_do_not_fit(rng):
    x = rng.random((200, 2)) * [1, 5]
    with pytest.raises(gsa.InputError, match="'x2'"):
        analyze(x, x.sum(axis=1), inputs=[stats.uniform()] * 2)


def test_memory_grows_as_the_table_does(rng):
    x = rng.random((130_000, 50))
    y = x[:, 0] + 2 * x[:, 1]
    analyze(x[:200, :3], y[:200])  # Imports and compiles, which is slow under tracing.
    tracemalloc.start()
    try:
        result = analyze(x, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 15 * x.nbytes
    assert_indices(result, 0.01, ST=[0.2, 0.8] + [0] * 48)


def test_same_data_same_answer(rng):
    x = rng.random((300, 3)).round(1)
    y = (x[:, 0] + x[:, 1] * x[:, 2]).round(1)
    state = repr(np.random.get_state())  # noqa: NPY002
    pd.testing.assert_frame_equal(analyze(x, y).summary(), analyze(x, y).summary(), rtol=0, atol=0)
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_repeated_rows_do_not_narrow_the_intervals(rng):
    x = rng.random((100, 3))
    y = x @ [1, 2, 0] + rng.normal(0, 0.3, 100)
    rows = np.repeat(np.arange(100), 20)
    assert widths(analyze(x[rows], y[rows])).sum() > 0.85 * widths(analyze(x, y)).sum()


@pytest.mark.parametrize("settle", [[], ["-x", "[ab]"], ["--ignore", "NSE", "--ignore", "RMSE"]])
def test_other_outputs_among_the_columns(rng, tmp_path, settle):
    runs = pd.DataFrame(rng.random((200, 2)), columns=["a", "b"])
    runs = runs.assign(NSE=1 - runs.a**2, KGE=runs.a + 2 * runs.b, RMSE=runs.a * runs.b)
    runs.to_csv(tmp_path / "runs.csv", index=False)
    arguments = ["analyze", str(tmp_path / "runs.csv"), "-y", "KGE", "--format", "csv", *settle]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert ("'NSE' and 'RMSE'" in done.stderr) == (not settle)
    assert_indices(pd.read_csv(io.StringIO(done.stdout)), S1=[0.2, 0.8])


def test_a_few_terrible_runs(rng):
    # The loss is a product, so its indices follow from the two moments of each factor.
    factors = [lambda u: 0.3 + 250 * u**40, lambda u: 1 + u]
    grid = (np.arange(100_000) + 0.5) / 100_000
    spread = np.array([f(grid).var() / f(grid).mean() ** 2 for f in factors])
    first = spread / (np.prod(1 + spread) - 1)
    x = rng.random((3000, 3))
    nse = 1 - factors[0](x[:, 0]) * factors[1](x[:, 1])
    assert np.mean(nse > 0) > 0.75
    assert nse.min() < -400
    result = analyze(x, nse)
    assert_indices(result, 0.03, S1=[*first, 0], ST=[*(1 - first[::-1]), 0])
    assert noted(result, "few runs hold", "--scale", "--where")


@pytest.mark.parametrize("seed", range(3))
def test_too_few_runs(seed):
    with pytest.raises(gsa.InputError, match="Too few runs"):
        analyze(*ISHIGAMI.sample(8, np.random.default_rng(seed)))
