"""Dask collections, on a real cluster of worker processes."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import SCORE_METHODS, STREAMING, TRANSFORMS, blobs, close, linux_only, same

X, Y = blobs(gap=1)
X, Y = X[np.argsort(Y, kind="stable")] + 1e6, np.sort(Y)
RAGGED = (0, 1, 150, 0, 49, 7, 300, 93, 0)
LAZY = da.from_array(X, chunks=(RAGGED, (1, 3)))
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(["elm", "fir", "oak"])[Y])


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "processes": True,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("kind", STREAMING)
def test_fitting_gives_the_in_memory_model(kind):
    weights = np.arange(600) % 3
    expected = kind().fit(X, Y, weights).discriminants(X)
    close(kind().fit(LAZY, da.from_array(Y, 77), weights).discriminants(X), expected, 1e-10)
    streamed = kind().partial_fit(X[:99], Y[:99], sample_weight=weights[:99])
    close(
        streamed.partial_fit(LAZY[99:], Y[99:], sample_weight=da.from_array(weights[99:])).discriminants(X),
        expected,
        1e-10,
    )


def test_statistics_and_transforms():
    close(hp.mean(LAZY), hp.mean(X), 1e-10)
    close(hp.covariance(LAZY), hp.covariance(X), 1e-10)
    close(hp.correlation(LAZY), hp.correlation(X), 1e-10)
    gaussian = hp.Gaussian.fit(LAZY)
    close(gaussian.pdf(LAZY).compute(), hp.Gaussian.fit(X).pdf(X))
    close(gaussian.log_likelihood(LAZY), gaussian.log_likelihood(X))
    close(hp.Gaussian.fit(LAZY[:, 0]).logpdf(LAZY[:, 0]).compute(), hp.Gaussian.fit(X[:, 0]).logpdf(X[:, 0]))
    for kind in TRANSFORMS:
        transform = kind().fit(LAZY)
        close(transform.transform(LAZY).compute(), kind().fit_transform(X))
        close(transform.inverse_transform(transform.transform(LAZY)).compute(), X)


def test_predictions_are_lazy():
    def fail(block):
        raise RuntimeError("computed too early")

    model = hp.LDA().fit(X, FRAME["y"])
    for method in ("predict", *SCORE_METHODS, "transform"):
        assert isinstance(getattr(model, method)(LAZY.map_blocks(fail, meta=X[:0])), da.Array)
        lazy = getattr(model, method)(LAZY)
        assert lazy.shape == getattr(model, method)(X).shape
        same(lazy.compute(), getattr(model, method)(X))
    assert model.score(LAZY, FRAME["y"]) == model.score(X, FRAME["y"])
    close(model.boundary("elm", "oak")(LAZY).compute(), model.boundary("elm", "oak")(X))
    curve = hp.PolynomialRegression().fit(X[:, 0], X[:, 1])
    same(curve.predict(LAZY[:, 0]).compute(), curve.predict(X[:, 0]))
    lazy, expected = model.predict(LAZY), model.predict(X)
    model.fit(X[::-1], FRAME["y"])
    same(lazy.compute(), expected)


def test_frames_and_unknown_row_counts():
    frame, kept = dd.from_pandas(FRAME, 7), FRAME[FRAME["y"] != "fir"]
    frame, expected = frame[frame["y"] != "fir"], hp.QDA().fit(kept[list("abcd")], kept["y"])
    features = frame[list("abcd")]
    for rows, labels in [
        (features, frame["y"]),
        (features, kept["y"].to_numpy()),
        (features.to_dask_array(), frame["y"]),
        (LAZY[da.from_array(Y != 1, (RAGGED,))], kept["y"]),
    ]:
        close(hp.QDA().fit(rows, labels).covariances_, expected.covariances_, 1e-10)
    assert hp.QDA().fit(features, frame["y"]).feature_names_in_.tolist() == list("abcd")
    assert expected.predict(frame).compute().tolist() == expected.predict(kept).tolist()
    close(expected.predict_proba(frame).compute(), expected.predict_proba(kept))
    close(expected.predict_proba(features.to_dask_array()).compute(), expected.predict_proba(kept))
    same(expected.classify(frame).distance.compute(), expected.classify(kept).distance)


def test_scenes():
    cube, labels = X.T.reshape(4, 20, 30).copy(), (Y + 1).reshape(20, 30) * (np.arange(30) > 3)
    cube[2, 5, 7] = -1
    lazy, options = da.from_array(cube, (2, 7, 11)), {"axis": 0, "nodata": -1}
    model = hp.QDA().fit(lazy, labels, unlabeled=0, **options)
    close(model.covariances_, hp.QDA().fit(cube, labels, unlabeled=0, **options).covariances_, 1e-10)
    result, expected = (model.classify(each, max_distance=3, **options) for each in (lazy, cube))
    same(result.labels(0).compute(), expected.labels(0))
    same(result.probability.compute(), expected.probability)


def test_errors_count_rows_from_the_start():
    bad = X.copy()
    bad[345, 2] = np.nan
    for call in (hp.covariance, lambda rows: hp.QDA().fit(X, Y).predict(rows).compute()):
        with pytest.raises(ValueError, match="row 345, column 2"):
            call(da.from_array(bad, 100))
    with pytest.raises(ValueError, match=r"\(599,\).*\(600,\)"):
        hp.QDA().fit(LAZY, Y[1:])


def test_what_cannot_run_in_blocks_says_so():
    model = hp.QDA().fit(X, Y)
    calls = [
        model.out_of_fold,
        model.leave_one_out,
        model.distance_threshold,
        hp.PolynomialRegression().fit,
        lambda rows, _: model.fit(X, rows[:, 0]),
    ]
    for call in calls:
        with pytest.raises(TypeError, match=r"Dask.*compute"):
            call(LAZY, Y)


@linux_only
def test_a_worker_killed_half_way(tmp_path):
    marker = tmp_path / "killed"

    def read(rows, is_fatal):
        if is_fatal and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    pieces = enumerate(np.split(X, np.cumsum(RAGGED)[:-1]))
    lazy = da.concatenate(
        [da.from_delayed(dask.delayed(read)(rows, index == 5), rows.shape, float) for index, rows in pieces]
    )
    close(hp.QDA().fit(lazy, Y).discriminants(X), hp.QDA().fit(X, Y).discriminants(X), 1e-10)
    assert marker.exists()


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_mixture_is_the_in_memory_one(kind):
    weights = np.arange(600) % 3
    for start in ({}, {"means_init": X[::200]}):
        settings = {"n_components": 3, "covariance_type": kind, "max_iter": 2, **start}
        expected = hp.GaussianMixture(**settings).fit(X, sample_weight=weights)
        model = hp.GaussianMixture(**settings).fit(LAZY, sample_weight=weights)
        close(model.covariances_, expected.covariances_, 1e-8)
    close(model.predict_proba(LAZY).compute(), expected.predict_proba(X), 1e-7)
    close(model.bic(LAZY), expected.bic(X))
