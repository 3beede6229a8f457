"""Fits with gaps where the values that are present say little. EM alone would collapse or mislead there."""

import pickle

import hajipata_rs as hp
import numpy as np
import pytest
from gaps_reference import with_gaps
from support import CLASSIFIERS, blobs, close, real_data

pytestmark = pytest.mark.filterwarnings("error")


def mean_filled(X):
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


@pytest.mark.parametrize("kind", [hp.QDA, hp.RDA])
@pytest.mark.parametrize("rows_for_a_feature", [4, 10])
def test_few_complete_rows_do_no_worse_than_filling_in_means(kind, rows_for_a_feature):
    rows = 10 * rows_for_a_feature
    X, y = blobs(rows + 300, 10, 4, gap=2)
    training, labels = with_gaps(X[: 4 * rows], 0.3), y[: 4 * rows]
    used, filled = kind(missing="use").fit(training, labels), kind().fit(mean_filled(training), labels)
    assert used.score(X[4 * rows :], y[4 * rows :]) > filled.score(X[4 * rows :], y[4 * rows :]) - 0.02


@pytest.mark.parametrize("share", [0.1, 0.2, 0.3, 0.5])
def test_a_gaussian_of_few_complete_rows_does_not_collapse(share):
    for seed in range(5):
        X = np.random.default_rng(seed).standard_normal((1050, 10))
        gaussian = hp.Gaussian.fit(with_gaps(X[:50], share, seed), missing="use")
        assert 2.8 < np.median(gaussian.mahalanobis(X[50:])) < 4.5


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
@pytest.mark.parametrize("rows_with_it", [1, 3, 6, 20])
def test_a_column_that_hardly_any_row_has_is_ignored(kind, rows_with_it):
    X, y = blobs(600, 5, gap=2)
    training = X[:900].copy()
    training[rows_with_it:, 4] = np.nan
    model, without = kind(missing="use").fit(training, y[:900]), kind().fit(X[:900, :4], y[:900])
    assert model.score(X[900:], y[900:]) > without.score(X[900:, :4], y[900:]) - 0.02
    assert rows_with_it == 20 or model.ignored_features_.tolist() == [4]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes])
@pytest.mark.parametrize("flag", ["constant in one class", "constant in both", "a copy in one class"])
def test_one_gap_in_a_flag_hardly_changes_the_model(kind, flag):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = np.c_[rng.normal(5 * y), rng.random(400) < 0.3]
    X[:, 1] = {
        "constant in one class": X[:, 1] * y,
        "constant in both": y,
        "a copy in one class": np.where(y, X[:, 1], X[:, 0]),
    }[flag]
    fresh, holed = X + rng.normal(0, 0.1, X.shape), X.copy()
    holed[0, 1] = np.nan
    close(kind(missing="use").fit(holed, y).predict_proba(fresh), kind().fit(X, y).predict_proba(fresh), 0.03)


@pytest.mark.parametrize("kind", [hp.QDA, hp.NaiveBayes])
def test_digits_with_a_few_gaps(kind):
    X, y, _ = real_data("digits")
    model = kind(missing="use").fit(with_gaps(X[::2], 0.01), y[::2])
    assert model.score(X[1::2], y[1::2]) > kind().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) - 0.02


@pytest.mark.parametrize("share", [0.0005, 0.05, 0.2])
@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def test_a_total_stays_a_total(kind, share):
    X, y = blobs(300, 3, gap=2)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    # Only one class has gaps, so only that one could be left with some variance of the total.
    holed = np.where((y == 0)[:, None], with_gaps(X, share), X)
    holed[np.argmax(y == 0), 0] = np.nan
    model = kind(missing="use").fit(holed, y)
    assert model.ignored_features_.tolist() == [3]
    assert abs(model.predict_proba(X) - kind().fit(X, y).predict_proba(X)).mean() < 0.01
    close(hp.Gaussian.fit(holed, missing="use").impute(X * [1, 1, 1, np.nan]), X, 1e-5)


def test_a_relation_that_only_the_complete_rows_have_is_not_imposed():
    X, y = blobs(300, 3, gap=2)
    X = np.c_[X, X[:, 0]]
    X[::3, 3] += 5 * y[::3] + 1
    X[::3, 2] = np.nan
    assert not len(hp.QDA(missing="use").fit(X, y).ignored_features_)


def test_the_moments_remember_how_little_was_seen():
    X, y = blobs(60, 10)
    model = pickle.loads(pickle.dumps(hp.QDA(missing="use").fit(with_gaps(X, 0.3), y)))
    assert model.pooling_.all()
    close(hp.QDA().fit_moments(model.moments_).covariances_, model.covariances_)
    assert model.partial_fit(X[:3], y[:3]).pooling_.all()
    assert not model.partial_fit(X[3:], y[3:]).pooling_.any()


def test_classes_that_lack_different_features_borrow_from_each_other():
    X, y = blobs(400, 4, 3, gap=3)
    training = np.where(np.arange(4) == y[:, None], np.nan, X)
    model = hp.QDA(missing="use").fit(training, y)
    assert model.score(X, y) > 0.85 * hp.QDA().fit(X, y).score(X, y)
