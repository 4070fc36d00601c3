"""The exact indices of the test functions, against brute force and published values."""

import itertools

import numpy as np
import pytest

from bayes_gsa import functions
from bayes_gsa.errors import InputError

SMALL = {
    "ishigami": functions.ishigami(),
    "ishigami-other": functions.ishigami(a=2, b=0.5),
    "rosenbrock": functions.rosenbrock(),
    "rosenbrock-4": functions.rosenbrock(4, (-0.5, 1.5)),
    "g": functions.g_function([0, 1, 4.5, 0.2]),
    "g-type-a": functions.g_type("A", 4),
    "k": functions.k_function(4),
}


def on_a_grid(function):
    """The function at Gauss-Legendre nodes on each side of the centre, and the nodes' weights."""
    nodes, weights = np.polynomial.legendre.leggauss(10)
    low, high = function.bounds
    axis = low + (high - low) * np.concatenate([nodes + 1, nodes + 3]) / 4
    points = np.stack(np.meshgrid(*[axis] * function.dimension, indexing="ij"), axis=-1)
    values = function(points.reshape(-1, function.dimension))
    return values.reshape(points.shape[:-1]), np.tile(weights, 2) / 4


@pytest.mark.parametrize("function", SMALL.values(), ids=SMALL)
def test_indices_match_tensor_quadrature(function):
    values, weights = on_a_grid(function)
    inputs = set(range(function.dimension))

    def average(array, axes):
        for axis in axes:
            array = np.average(array, axis, weights, keepdims=True) * np.ones_like(values)
        return array

    def explained(given):
        deviation = average(values, inputs - given) - average(values, inputs)
        return average(deviation**2, inputs).flat[0]

    variance = explained(inputs)
    assert function.variance == pytest.approx(variance)
    for i in inputs:
        assert function.S1[i] == pytest.approx(explained({i}) / variance, abs=1e-8)
        assert function.ST[i] == pytest.approx(1 - explained(inputs - {i}) / variance, abs=1e-8)
        assert function.S2[i, i] == 0
    for i, j in itertools.permutations(inputs, 2):
        pair = explained({i, j}) - explained({i}) - explained({j})
        assert function.S2[i, j] == pytest.approx(pair / variance, abs=1e-8)


@pytest.mark.parametrize(
    ("found", "published", "tolerance"),
    [
        (functions.g_type("B").S1, [0.0974] * 10, 1e-4),
        (functions.g_type("B").ST, [0.1027] * 10, 1e-4),
        (functions.g_type("C").ST, [0.2649] * 10, 1e-4),
        (functions.g_200().S1[:4], [0.225, 0.141, 0.100, 0.073], 5e-3),
        (functions.k_function().ST[:4], [0.75, 0.25, 0.08, 0.03], 5e-3),
        (functions.rosenbrock(10, (0, 1)).ST, [0.085, *[0.177] * 8, 0.1], 1e-3),
    ],
)
def test_indices_match_the_papers(found, published, tolerance):
    np.testing.assert_allclose(found, published, atol=tolerance)


@pytest.mark.parametrize("design", ["random", "sobol"])
def test_samples_follow_the_inputs_and_the_seed(design):
    function = functions.rosenbrock(3, (-1, 3))
    x, y = function.sample(3000, 1, design)
    assert x.shape == (3000, 3)
    np.testing.assert_array_equal(y, function.sample(3000, 1, design)[1])
    for column, marginal in zip(x.T, function.inputs, strict=True):
        assert np.abs(np.sort(marginal.cdf(column)) - np.linspace(0, 1, 3000)).max() < 0.04


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: functions.ishigami()(np.zeros((5, 2))), r"\(n, 3\)"),
        (lambda: functions.ishigami().sample(5, design="grid"), "'sobol'"),
        (lambda: functions.g_type("D"), "'A', 'B' or 'C'"),
        (lambda: functions.g_function([1, -1]), "a >= 0"),
        (lambda: functions.rosenbrock(1), "at least 2"),
        (lambda: functions.k_function(0), "at least 1"),
    ],
)
def test_bad_arguments_name_the_remedy(call, message):
    with pytest.raises(InputError, match=message):
        call()
