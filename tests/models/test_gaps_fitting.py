"""A fit with gaps finds the maximum likelihood."""

import pickle
import warnings

import dask.array as da
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from gaps_reference import component_terms, expected_moments, fit_classes, with_gaps
from scipy.special import logsumexp, softmax
from support import CLASSIFIERS, blobs, close, real_data, same

CONSTRAINTS = {
    hp.QDA: lambda own, shares: own,
    hp.LDA: lambda own, shares: np.broadcast_to(np.tensordot(shares, own, 1), own.shape),
    hp.NaiveBayes: lambda own, shares: own * np.eye(own.shape[1]),
    hp.NearestMean: lambda own, shares: np.broadcast_to(
        np.eye(own.shape[1]) * np.trace(np.tensordot(shares, own, 1)) / own.shape[1], own.shape
    ),
}


def covariances(model):
    return np.array([model.gaussian(label).covariance for label in model.classes_])


@pytest.mark.parametrize("offset", [0, 1e9])
def test_monotone_gaps_give_the_closed_form(offset, simd):
    X = (blobs(600, 4, 1)[0] + offset) - offset
    X[200:, 2:] = np.nan
    mean, covariance = X[:, :2].mean(0), np.cov(X[:, :2].T, ddof=0)
    complete_mean, complete = X[:200].mean(0), np.cov(X[:200].T, ddof=0)
    slopes = np.linalg.solve(complete[:2, :2], complete[:2, 2:]).T
    rest = complete[2:, 2:] + slopes @ (covariance - complete[:2, :2]) @ slopes.T
    gaussian = hp.Gaussian.fit(X + offset, missing="use")
    close(gaussian.mean - offset, [*mean, *complete_mean[2:] + slopes @ (mean - complete_mean[:2])], 1e-6)
    close(
        gaussian.covariance,
        np.block([[covariance, covariance @ slopes.T], [slopes @ covariance, rest]]),
        1e-6,
    )


@pytest.mark.parametrize("kind", CONSTRAINTS)
def test_classifiers_match_a_plain_em(kind):
    X, y = blobs(80, 3, 2)
    X, weights = with_gaps(X, 0.15), np.random.default_rng(0).uniform(0.5, 2, len(X))
    kept = ~np.isnan(X).all(1)
    means, expected = fit_classes(X[kept], y[kept], CONSTRAINTS[kind], weights[kept], rounds=40)
    model = kind(missing="use").fit(X, y, weights)
    close(model.means_, means, 1e-7)
    close(covariances(model), expected, 1e-7)
    close(model.counts_, np.bincount(y[kept], weights[kept]))
    same(kind().fit(X, y, weights, missing="use").means_, model.means_)
    same(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_a_mixture_matches_a_plain_em():
    X = with_gaps(blobs(60, 4, 2, gap=2)[0], 0.15)
    weights, means, spreads = (
        np.array([0.5, 0.5]),
        np.nanquantile(X, [0.3, 0.7], axis=0),
        np.array([np.eye(4)] * 2),
    )
    start = {"weights_init": weights, "means_init": means, "precisions_init": spreads}
    with pytest.warns(hp.ConvergenceWarning):
        mixture = hp.GaussianMixture(2, max_iter=5, tol=0, missing="use", **start).fit(X)
    for bound in mixture.lower_bounds_:
        _, scores = component_terms(X, weights, means, spreads)
        close(bound, np.mean(logsumexp(-scores / 2, axis=1) - (~np.isnan(X)).sum(1) / 2 * np.log(2 * np.pi)))
        shares = softmax(-scores / 2, axis=1).T
        found = [expected_moments(X, *own) for own in zip(shares, means, spreads, strict=True)]
        weights, (means, spreads) = shares.mean(1), map(np.array, zip(*found, strict=True))
    close(mixture.means_, means)
    close(mixture.covariances_, spreads)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_mixture_finds_clusters_without_one_complete_row(kind):
    X, y = blobs(300, 5, gap=10)
    X[np.arange(len(X)), np.arange(len(X)) % 5] = np.nan
    found = hp.GaussianMixture(3, kind, missing="use").fit_predict(X + 1e6)
    assert pd.crosstab(y, found).max(axis=1).sum() > 0.99 * len(X)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
def test_complete_rows_give_the_usual_model(kind):
    X, y = blobs(60)
    same(kind(missing="use").fit(X, y).discriminants(X), kind().fit(X, y).discriminants(X))


@pytest.mark.parametrize("rows_with_it", [0, 2])
def test_a_class_borrows_a_feature_that_it_lacks(rows_with_it):
    X, y = blobs(400, 3)
    X[np.flatnonzero(y == 2)[rows_with_it:], 2] = np.nan
    own = hp.QDA(missing="use").fit(X, y).gaussian(2)
    close(own.marginal([0, 1]).covariance, np.cov(X[y == 2, :2].T, ddof=0))
    others = hp.Gaussian.fit(X[y != 2])
    for point in X[:3, :2]:
        close(own.conditional([0, 1], point).mean, others.conditional([0, 1], point).mean, 1e-6)
        close(own.conditional([0, 1], point).covariance, others.conditional([0, 1], point).covariance, 1e-6)


@pytest.mark.parametrize("make", [*CLASSIFIERS, hp.MDA, lambda **setting: hp.MDA(3, **setting)])
def test_a_lacking_feature_does_not_exclude_its_class(make):
    X, y = blobs(300, 4)
    X[:, 3] = 100 + np.random.default_rng(1).standard_normal(len(X))
    training = np.c_[X, np.full(len(X), np.nan)]
    training[y == 2, 3] = np.nan
    model = make(missing="use").fit(training, y)
    assert model.ignored_features_.tolist() == [4]
    assert model.score(np.c_[X, X[:, 0]], y) > make().fit(X[:, :3], y).score(X[:, :3], y) - 0.01


def test_a_column_that_follows_from_others_settles():
    X, y = blobs(300, 3)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    with warnings.catch_warnings(action="error"):
        model = hp.QDA(missing="use").fit(with_gaps(X, 0.2), y)
    assert model.score(X, y) > 0.99


def test_empty_rows_are_left_out_and_counted():
    X, y = blobs(50)
    X = with_gaps(X, 0.1)
    X[np.flatnonzero(y == 1)[:3]] = np.nan
    model = hp.QDA(missing="use").fit(X, y)
    assert model.counts_.tolist() == [50, 47, 50]
    assert "left out for a missing value: 3 " in model.summary()
    X[y == 1] = np.nan
    with pytest.raises(ValueError, match="class 1 has no rows to fit"):
        model.fit(X, y)


def test_batches_refuse_gaps_and_say_why():
    X, y = blobs(50)
    model = hp.QDA(missing="use").partial_fit(X, y)
    for call in model.partial_fit, lambda X, y: hp.ClassMoments().update(X, y, missing="use"):
        with pytest.raises(ValueError, match=r"missing values .*many passes"):
            call(with_gaps(X, 0.1), y)
    assert model.counts_.sum() == len(X)
    assert len(X) < model.partial_fit(with_gaps(X, 0.1), y, missing="skip").counts_.sum() < 2 * len(X)


def test_every_container_and_thread_count_gives_one_model(threads):
    X, y = blobs(1500, 4)
    X, y = with_gaps(np.rint(100 * X + 2000), 0.05), np.array(["a", "b", "c"])[y]
    threads(1)
    expected = hp.QDA(missing="use").fit(X, y)
    threads(3)
    same(hp.QDA(missing="use").fit(X, y).covariances_, expected.covariances_)
    image = np.nan_to_num(X).astype("u2").T.reshape(4, 45, 100)
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("pqrs")).assign(label=y), npartitions=2)
    for model in (
        hp.QDA(missing="use").fit(image, y.reshape(45, 100), axis=0, nodata=0),
        hp.QDA(missing="use").fit(pd.DataFrame(X).astype("Int32"), y),
        hp.QDA(missing="use").fit(da.from_array(X, chunks=2000), y),
        hp.QDA(missing="use").fit(frame[list("pqrs")], frame["label"]),
    ):
        close(model.covariances_, expected.covariances_, 1e-7)
    close(expected.predict_proba(da.from_array(X, chunks=2000)).compute(), expected.predict_proba(X))
    lazy = hp.GaussianMixture(3, missing="use").fit(da.from_array(X, chunks=2000))
    close(lazy.score(X), hp.GaussianMixture(3, missing="use").fit(X).score(X), 1e-5)


def test_lda_transforms_rows_with_gaps_to_their_expected_place():
    X, y = blobs(200, 5)
    model = hp.LDA(missing="use").fit(X, y)
    mixture = hp.GaussianMixture.from_parameters(model.priors_, model.means_, model.covariance_, "tied")
    close(model.transform(with_gaps(X, 0.2)), model.transform(mixture.impute(with_gaps(X, 0.2))))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.RDA, hp.MDA])
def test_pima_with_gaps_answers_every_row(kind):
    X, y, is_training = real_data("pima")
    X = with_gaps(X, 0.1)
    model = kind(missing="use").fit(X[is_training], y[is_training])
    assert model.score(X[~is_training], y[~is_training]) > 0.72


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize("case", ["plain", "weights", "rare patterns", "copies", "total", "offset"])
def test_condensed_patterns_give_the_fit_of_their_rows(simd, kind, case):
    """Batches are read again in every round, and rows in memory are condensed."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=6000)
    rows = rng.normal(labels[:, None], 1, (6000, 6)) @ rng.normal(size=(6, 6)) * 10.0 ** np.arange(-3, 3)
    weights = rng.uniform(0, 3, 6000) if case == "weights" else np.ones(6000)
    if case == "copies":
        rows, labels = np.tile(rows[:60], (100, 1)), np.tile(labels[:60], 100)
    if case == "total":
        rows[:, 5] = rows[:, 4] + 7 * rows[:, 3]
    complete = rows = rows + (1e4 if case == "offset" else 0)
    rows = np.where(rng.random(rows.shape) < (0.02 if case == "rare patterns" else 0), np.nan, rows)
    rows[::3, 2] = rows[::5, 0] = rows[::5, 4] = np.nan
    model = kind(missing="use").fit(rows, labels, weights)
    expected = kind(missing="use").fit(*(hp.Batches([each]) for each in (rows, labels, weights)))
    close(model.counts_, expected.counts_)
    close(model.discriminants(complete), expected.discriminants(complete), 1e-6)
    assert model.left_out_ is None
