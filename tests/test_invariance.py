"""Row order, column order, units and names do not change the indices."""

from functools import cache

import numpy as np
import pandas as pd
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import bayes_gsa as gsa

N = 300
NAMES = ["depth", "Q (m³/s)", "-k", "=a+b", "<b>", "x 1", "$n$", "温度", "a/b", "y"]

# A factor, and an offset as a multiple of it.
units = st.tuples(
    st.sampled_from([1e-30, -1e-3, 1.0, -7.0, 1e30]), st.sampled_from([0.0, 273.15, -1e9])
)


@cache
def reference():
    rng = np.random.default_rng(0)
    x = np.c_[rng.random((N, 3)), rng.integers(3, size=N)]
    y = np.sin(3 * x[:, 0]) + 2 * x[:, 0] * x[:, 1] + 0.4 * (x[:, 3] == 1) + rng.normal(0, 0.05, N)
    return x, y, gsa.analyze(x, y, rng=0).summary()


@settings(derandomize=True, deadline=None, max_examples=6, phases=[Phase.explicit, Phase.generate])
@given(
    seed=st.integers(0, 1000),
    order=st.permutations(range(4)),
    names=st.permutations(NAMES),
    unit=st.lists(units, min_size=5, max_size=5),
)
@example(seed=1, order=[3, 2, 1, 0], names=NAMES, unit=[(1e-30, 0.0)] * 5)
@example(seed=2, order=[1, 0, 3, 2], names=NAMES, unit=[(1.0, 1e12)] * 5)
def test_the_indices_belong_to_the_runs_and_not_to_their_layout(seed, order, names, unit):
    x, y, expected = reference()
    factor, offset = np.transpose(unit)
    table = pd.DataFrame(factor * (np.c_[x[:, order], y] + offset), columns=names[:5])
    table = table.sample(frac=1, random_state=seed)
    found = gsa.analyze(table.iloc[:, :4], table.iloc[:, 4], rng=0).summary()
    assert list(found.index) == [(names[4], name) for name in names[:4]]
    expected = expected.iloc[list(order)]
    for index in "S1", "ST":
        half_width = (expected[f"{index}_high"] - expected[f"{index}_low"]).to_numpy() / 2
        change = np.abs(found[index].to_numpy() - expected[index].to_numpy())
        assert (change <= half_width + 0.002).all()
