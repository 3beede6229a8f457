"""EM beside scikit-learn and oneDAL, and MDA beside a random forest."""

import hajipata_rs as hp
import numpy as np
import pytest
from jobs import WORKLOADS, generate
from sklearn.mixture import GaussianMixture
from support import extra_megabytes, real_data
from timing import best_time

pytestmark = pytest.mark.filterwarnings("ignore:.*converge")


@pytest.mark.parametrize(("workload", "target"), [("pixels", 3.5), ("sensors", 3), ("spectra", 2.2)])
def bench_em(race, note, workload, target):
    """Four rounds from one start, on a third of the workload's rows."""
    daal4py = pytest.importorskip("daal4py")
    n, d, k = WORKLOADS[workload]
    X, y = generate(n // 3, d, k)
    weights, means = np.full(k, 1 / k), hp.NearestMean().fit(X, y).means_
    identities = np.tile(np.eye(d), (k, 1, 1))
    start = {"weights_init": weights, "means_init": means, "precisions_init": identities}
    settings = {"n_components": k, "max_iter": 4, "tol": 0, "reg_covar": 0, **start}
    onedal = daal4py.em_gmm(k, maxIterations=4, accuracyThreshold=0)
    race(
        lambda: hp.GaussianMixture(**settings).fit(X),
        {"oneDAL": lambda: onedal.compute(X, weights[None].copy(), means.copy(), list(identities.copy()))},
        target,
    )
    seconds = best_time(lambda: GaussianMixture(init_params="random_from_data", **settings).fit(X))
    note(f"{seconds * 1e3:10.0f} ms for scikit-learn")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("n", "d", "k"), [(300, 4, 3), (30_000, 20, 10)])
def bench_whole_fit(race, n, d, k, kind):
    X, _ = generate(n, d, k)
    race(
        lambda: hp.GaussianMixture(k, kind).fit(X),
        {"sklearn": lambda: GaussianMixture(k, covariance_type=kind, random_state=0).fit(X)},
        2,
    )


def bench_mda_over_seeds(note):
    X, y, is_training = real_data("satellite")
    training, test = (X[is_training], y[is_training]), X[~is_training]
    errors = [
        np.count_nonzero(hp.MDA(random_state=seed).fit(*training).predict(test) != y[~is_training])
        for seed in range(10)
    ]
    note(f"MDA with ten seeds: {min(errors)} to {max(errors)} errors, {np.mean(errors):.0f} on average")


def bench_ten_million_rows(race, note):
    X = np.tile(generate(1_000_000, 8, 16)[0].astype(np.float32), (10, 1))
    model = hp.GaussianMixture(16, tol=0, max_iter=5)
    race(lambda: model.fit(X), {"a tenth of the job": lambda: model.fit(X[:1_000_000])}, target=1 / 11)
    setup = "X = np.random.default_rng(0).standard_normal((10_000_000, 8), 'f4')"
    note(f"{extra_megabytes(setup, 'hp.GaussianMixture(16).fit(X)'):.0f} MB extra (target 64)")
