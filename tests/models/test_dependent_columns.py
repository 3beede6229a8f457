"""A column that follows from others, as a total does from its parts, keeps that relation."""

import pickle

import hajipata_rs as hp
import numpy as np
import pytest
from support import blobs, close, same

FULL = [hp.QDA, hp.LDA, hp.RDA, lambda **setting: hp.MDA(2, **setting)]
PARTS, Y = blobs(300, 4, gap=2)
#: Four parts, the sum of the first three, and a copy of that in another unit.
X = np.c_[PARTS, PARTS[:, :3].sum(1), 1000 * PARTS[:, :3].sum(1) + 7]


def without(*features):
    return np.where(np.isin(np.arange(6), features), np.nan, X)


def test_the_total_of_a_gaussian_follows_its_parts():
    gaussian = hp.Gaussian.fit(X)
    close(gaussian.covariance, np.cov(X.T, ddof=0), 2e-6)
    close(gaussian.impute(without(4, 5)), X, 1e-6)
    close(gaussian.impute(without(1)), X, 1e-4)
    close(gaussian.conditional([0, 1, 2], [1, 2, 3]).mean[1], 6)
    rows = gaussian.sample(1000, rng=0)
    close(rows[:, 4], rows[:, :3].sum(1), 0.05)


def test_a_wrong_total_is_far_and_a_right_one_costs_nothing():
    gaussian, plain = hp.Gaussian.fit(X), hp.Gaussian.fit(PARTS)
    close(gaussian.mahalanobis(X), plain.mahalanobis(PARTS), 1e-7)
    assert np.ptp(gaussian.logpdf(X) - plain.logpdf(PARTS)) < 1e-6
    assert gaussian.mahalanobis(X + np.eye(6)[4]).min() > 100


@pytest.mark.parametrize("ratio", [1, 1e3, 1e5])
def test_a_duration_follows_its_timestamps(ratio):
    start, duration = 1.7e9 + np.rint(100 * ratio * PARTS[:, 0]), np.rint(100 * PARTS[:, 1])
    rows = np.c_[start, start + duration, duration]
    gaussian = pickle.loads(pickle.dumps(hp.Gaussian.fit(rows)))
    close(gaussian.impute(rows * [1, 1, np.nan])[:, 2], duration, 0.01)


@pytest.mark.parametrize("make", FULL)
def test_a_classifier_recovers_a_part_from_the_total(make, simd):
    model = pickle.loads(pickle.dumps(make(missing="use").fit(X, Y)))
    assert model.ignored_features_.tolist() == [4, 5]
    for absent in [0], [2, 4], [1, 5], [4, 5]:
        close(model.predict_proba(without(*absent)), model.predict_proba(X), 1e-4)
        close(model.classify(without(*absent)).distance, model.classify(X).distance, 1e-4)
    same(*(model.classify(rows, min_p_value=0.1).index for rows in (without(0), X)))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def test_a_total_tells_the_sum_of_two_absent_parts(kind):
    model, left = kind(missing="use").fit(X, Y), X[:, 2:5]
    for call in "predict_proba", "score_samples", "mahalanobis":
        close(getattr(model, call)(without(0, 1)), getattr(kind().fit(left, Y), call)(left), 1e-4)
    close(model.score_samples(without(3)), kind().fit(X[:, :3], Y).score_samples(X[:, :3]))


def test_what_is_taken_out_of_a_classifier_keeps_the_relation():
    model = hp.LDA(missing="use").fit(X, Y)
    close(model.gaussian(1).impute(without(4)), X, 1e-6)
    close(model.transform(without(0)), model.transform(X), 1e-4)
    close(hp.MDA(2).fit(X, Y).mixture(1).impute(without(4)), X, 1e-6)
