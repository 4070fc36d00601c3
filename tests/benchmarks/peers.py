"""Other tools, run on the same tables. Install them with `pip install ".[peers]"`."""

import numpy as np

# Larger bases take minutes for each table.
MOST_TERMS = 500


def openturns(x, y, inputs):
    """S1 and ST (2, d) from polynomial chaos by LARS, its degree chosen by leave-one-out."""
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    d = x.shape[1]
    cube = np.column_stack(
        [2 * law.cdf(column) - 1 for law, column in zip(inputs, x.T, strict=True)]
    )
    fits = []
    for norm in (0.5, 0.75, 1.0):
        order = ot.HyperbolicAnisotropicEnumerateFunction(d, norm)
        basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * d, order)
        errors = []
        for degree in range(2, 16):
            size = _terms_within(d, degree**norm, norm)
            # Stop once two higher degrees have not helped.
            if size > MOST_TERMS or (errors and np.argmin(errors) < len(errors) - 2):
                break
            lars = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
            search = ot.FunctionalChaosAlgorithm(
                cube,
                y[:, None],
                ot.JointDistribution([ot.Uniform()] * d),
                ot.FixedStrategy(basis, size),
                ot.LeastSquaresStrategy(lars),
            )
            search.run()
            errors.append(min(search.getResult().getErrorHistory()))
            fits.append((errors[-1], search.getResult()))
    indices = ot.FunctionalChaosSobolIndices(min(fits, key=lambda fit: fit[0])[1])
    return np.array([[indices.getSobolIndex(j), indices.getSobolTotalIndex(j)] for j in range(d)]).T


def _terms_within(d, radius, norm):
    """The number of degree vectors p in d inputs with sum(p^norm) <= radius."""
    counts = {0.0: 1}
    for _ in range(d):
        grown = {}
        for used, count in counts.items():
            for degree in range(int((max(radius - used, 0) + 1e-6) ** (1 / norm)) + 1):
                key = round(used + degree**norm, 7)
                grown[key] = grown.get(key, 0) + count
        counts = grown
    return sum(counts.values())


def pyviscous_one_index(x, y):
    """The first input's first-order index. A full answer takes 2 d such calls."""
    from pyviscous import viscous

    return viscous(x, y[:, None], 0, "first")[0]
