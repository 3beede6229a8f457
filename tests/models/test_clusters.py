"""The default mixture finds the clusters that are there, and no others."""

import hajipata_rs as hp
import numpy as np
import pytest
from gaps_reference import with_gaps
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from support import blobs, close

pytestmark = pytest.mark.filterwarnings("error")
SEEDS = range(3)


def sizes(X, **settings):
    return {hp.GaussianMixture("auto", random_state=seed, **settings).fit(X).n_components_ for seed in SEEDS}


def agreement(X, y):
    """The worst of some seeds."""
    mixtures = (hp.GaussianMixture(y.max() + 1, random_state=seed) for seed in SEEDS)
    return min(adjusted_rand_score(y, mixture.fit_predict(X)) for mixture in mixtures)


def grid_of_clouds(across, down, rows):
    cloud = np.arange(across * down * rows) % (across * down)
    return np.random.default_rng(0).normal(12 * np.c_[cloud % across, cloud // across])


def test_iris():
    X, y = load_iris(return_X_y=True)
    assert sizes(X) <= {2, 3}
    assert agreement(X, y) > 0.9


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("shape", [(100, 10), (100, 2), (20, 50)])
def test_noise_is_one_cluster(shape, kind):
    assert sizes(np.random.default_rng(0).standard_normal(shape), covariance_type=kind) == {1}


def test_noise_with_gaps_or_copies_is_one_cluster():
    X = np.random.default_rng(0).standard_normal((100, 5))
    assert sizes(with_gaps(X, 0.3), missing="use") == {1}
    assert hp.GaussianMixture(3).fit(X[:20].repeat(10, axis=0)).mahalanobis(X[20:]).min(1).max() < 20


@pytest.mark.parametrize(("across", "down"), [(5, 5), (7, 4)])
def test_many_clouds(across, down):
    model = hp.GaussianMixture("auto").fit(grid_of_clouds(across, down, 60))
    assert model.n_components_ == min(model.bic_, key=model.bic_.get) == across * down


def test_the_ceiling_is_not_met_in_silence():
    X = np.random.default_rng(0).normal(50 * (np.arange(1400) % 70))[:, None]
    with pytest.warns(hp.ConvergenceWarning, match="still falling at 64"):
        hp.GaussianMixture("auto", "tied").fit(X)


def test_a_narrow_band_of_whole_numbers_does_not_decide_the_clusters():
    rng, y = np.random.default_rng(0), np.arange(6000) % 3
    X = np.c_[rng.normal(100 + 12 * np.eye(3)[y], 3), rng.normal(130.3, 0.5, 6000)]
    assert agreement(np.rint(X).astype("u1"), y) > agreement(X, y) - 0.01
    assert sizes(np.rint(X)) == {3}


def test_rounding_adds_a_twelfth_of_the_squared_step_and_lowers_the_bound():
    X = np.rint(blobs(500, 2, 2)[0] / [0.5, 2]) * [0.5, 2]
    rounding = np.diag([0.25, 4]) / 12
    close(hp.GaussianMixture().fit(X).covariances_[0], np.cov(X.T, ddof=0) + rounding)
    model = hp.GaussianMixture(2, tol=1e-13).fit(X)
    logs = [
        np.log(weight)
        + multivariate_normal(mean, own).logpdf(X)
        - np.trace(np.linalg.solve(own, rounding)) / 2
        for weight, mean, own in zip(model.weights_, model.means_, model.covariances_, strict=True)
    ]
    close(model.lower_bound_, logsumexp(logs, axis=0).mean())


@pytest.mark.parametrize(("count", "width", "rows"), [(2, 2, 600), (3, 2, 600), (2, 5, 600), (2, 2, 300_000)])
def test_long_clouds_side_by_side(count, width, rows):
    rng, y = np.random.default_rng(0), np.arange(rows) % count
    X = np.c_[rng.normal(10 * y), rng.normal(0, 20, (rows, width - 1))]
    assert agreement(X @ np.linalg.qr(rng.standard_normal((width, width)))[0], y) > 0.99


def test_clusters_in_one_column_of_many_and_a_wild_cell_there():
    y = np.arange(1200) % 4
    X = np.random.default_rng(0).normal(8 * np.eye(10)[0] * y[:, None])
    assert agreement(X, y) > 0.99
    X[0, 0], y[0] = 9999, 4
    assert agreement(X, y) > 0.99


def test_a_few_far_rows_among_very_many_get_a_component():
    y = (np.arange(60_000) < 30).astype(int)
    assert agreement(np.random.default_rng(0).normal(100 * y[:, None], 1, (len(y), 32)), y) == 1


def test_the_rounds_cross_a_plateau():
    X = np.random.default_rng(0).normal(3 * (np.arange(20_000) % 10 == 0))[:, None]
    close(hp.GaussianMixture(2).fit(X).weights_.min(), 0.1, 0.02)


def test_a_large_fit_ends_on_all_its_rows():
    X = blobs(100_000, 3, 2, gap=3)[0]
    model, calls = hp.GaussianMixture("auto", tol=1e-8), []
    model.fit(X, progress=lambda done, total: calls.append(done / total))
    assert calls == sorted(calls)
    close(model.weights_ @ model.means_, X.mean(0))
    close(model.bic_[2], model.bic(X))
    close(model.lower_bound_, model.score(X), 1e-7)
