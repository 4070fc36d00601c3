import numpy as np
import pytest
from scipy import stats


@pytest.fixture
def fitted(em):
    """The mixture of the output and `a`, from the heaviest component down."""
    fit = em.tree["copula"].to_dataset().sel(fit="a")
    return fit.isel(component=np.argsort(-fit.weights.dropna("component").to_numpy()))


def test_scores_are_those_that_the_fit_saw(em, fitted, readable):
    clouds = [ax.lines[0].get_xydata() for ax in readable(em.plot("scores")).axes[6:]]
    np.testing.assert_array_equal(clouds[0], fitted["values"][:, ::-1])
    np.testing.assert_allclose(clouds[1][:, 0], clouds[0][:, 0], atol=1e-6)
    np.testing.assert_array_equal(clouds[2], fitted.scores[:, ::-1])


def test_other_methods_get_scores_from_ranks(marked_up):
    values, _, scores = (ax.lines[0].get_xydata() for ax in marked_up.plot("scores").axes[6:])
    np.testing.assert_array_equal(values.argsort(axis=0), scores.argsort(axis=0))
    np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.02)


def test_ellipses_lie_at_two_standard_deviations(em, fitted, readable):
    (ax,) = readable(em.plot("mixture_components")).axes
    assert len(ax.patches) == fitted.sizes["component"] > 1
    circle = np.column_stack([np.cos(np.arange(6)), np.sin(np.arange(6))])
    for k, ellipse in enumerate(ax.patches):
        gaps = ellipse.get_patch_transform().transform(circle)[:, ::-1] - fitted.means[k].to_numpy()
        np.testing.assert_allclose(
            np.vecdot(gaps @ np.linalg.inv(fitted.covariances[k].data), gaps), 4
        )


def test_the_fitted_density_is_the_mixture_s(em, fitted, readable):
    cells = readable(em.plot("mixture_density")).axes[0].collections[0]
    corners = cells.get_coordinates()
    centres = (corners[1:, 1:] + corners[:-1, :-1])[..., ::-1] / 2
    parts = zip(
        *(fitted[name].to_numpy() for name in ("weights", "means", "covariances")), strict=True
    )
    exact = sum(w * stats.multivariate_normal(mean, cov).pdf(centres) for w, mean, cov in parts)
    np.testing.assert_allclose(cells.get_array(), exact, atol=1e-9)


def test_bic_rings_the_count_that_was_chosen(em, fitted, readable):
    axes = readable(em.plot("bic")).axes
    assert [ax.get_title() for ax in axes] == ["a", "b", "inputs together"]
    assert axes[0].lines[1].get_xdata() == [fitted.sizes["component"]]


def test_parameters_are_a_mean_beside_a_covariance(em, fitted, readable):
    cells = em.plot("mixture_parameters", joint=False).axes[0].images[0].get_array()
    np.testing.assert_array_equal(cells, np.column_stack([fitted.means[0], fitted.covariances[0]]))
    assert readable(em.plot("mixture_parameters", top=3)).axes[0].images[0].get_size() == (3, 4)
