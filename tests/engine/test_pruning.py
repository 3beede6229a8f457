"""Pruning changes no label, no rejection, and no number by more than its last float32 digit.

The classes here lie far apart beside their spreads, and the calls have thousands of rows, so they are pruned.
"""

import functools

import hajipata_rs as hp
import numpy as np
import pytest
from gaps_reference import with_gaps
from scipy.special import softmax
from support import bisect, close, float64_labels, indian_pines, same


@functools.cache
def chain(d, condition=1.0, offset=0.0):
    """Twenty clouds along a bent line, each near its neighbours alone."""
    rng = np.random.default_rng(d)
    y = rng.permutation(np.arange(20 * 5 * d) % 20)
    X = rng.standard_normal((len(y), d)) * rng.uniform(0.7, 1.4, (20, d))[y]
    X[:, :3] += 5 * np.c_[y, np.sin(y), np.cos(y)]
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return X * np.geomspace(1, condition**-0.5, d) @ rotation + offset, y


def fitted(kind, X, y):
    return hp.MDA(5).fit(X, y % 4) if kind is hp.MDA else kind().fit(X, y)


def among_plain_rows(model, X, count=12_000):
    """Screening stops where most rows are doubtful, so one row in five is moved onto or near a boundary."""
    rng = np.random.default_rng(0)
    rows, hard = X[rng.integers(len(X), size=count)], bisect(model, X[:600])
    nudges = (rows[::5] - rows[1::5]) * 10 ** rng.uniform(-20, 0, (count // 5, 1))
    rows[::5] = hard[rng.integers(len(hard), size=count // 5)] + nudges
    return rows


@pytest.mark.parametrize("kind", [hp.QDA, hp.MDA])
@pytest.mark.parametrize(
    ("d", "condition", "offset"), [(21, 1, 0), (38, 1e4, 1e9), (131, 1e2, 0), (24, 1e9, 0)]
)
def test_labels_on_boundaries_are_those_of_float64(kind, d, condition, offset, simd):
    X, y = chain(d, condition, offset)
    model = fitted(kind, X, y)
    rows = among_plain_rows(model, X)
    expected = float64_labels(model, rows)
    same(model.predict(rows), expected)
    same(model.classes_[model.classify(rows).index], expected)


@pytest.mark.parametrize("kind", [hp.QDA, hp.MDA])
def test_labels_on_the_boundaries_of_real_spectra(kind, simd):
    cube, truth = indian_pines()
    X, y = cube[truth > 0].astype(float), truth[truth > 0]
    order = np.random.default_rng(0).permutation(len(X))
    X, y = X[order, :: 2 if kind is hp.QDA else 8], y[order]
    model = hp.MDA(8).fit(X, y) if kind is hp.MDA else kind().fit(X, y)
    rows = among_plain_rows(model, X)
    same(model.predict(rows), float64_labels(model, rows))


@pytest.mark.parametrize("temperature_from_noise", [False, True])
def test_classify_keeps_its_numbers_and_rejections(temperature_from_noise, simd, threads):
    X, y = chain(60)
    model = hp.QDA().fit(X, y)
    if temperature_from_noise:
        model.calibrate(X, np.where(np.arange(len(y)) % 300, y, 0))
    result, posteriors = model.classify(X), model.predict_proba(X).max(1)
    distances = model.mahalanobis(X)[np.arange(len(X)), result.index]
    np.testing.assert_array_max_ulp(result.probability, posteriors.astype(np.float32), 1)
    np.testing.assert_array_max_ulp(result.distance, distances.astype(np.float32), 1)
    least = np.sort(posteriors)[100]
    for threshold in least * (1 - 1e-14), least * (1 + 1e-14):
        same(model.classify(X, min_probability=threshold).index == hp.REJECTED, posteriors < threshold)
    # A few rows are not pruned, and still get the same bits.
    same(np.concatenate([model.classify(part).probability for part in np.split(X, 12)]), result.probability)
    threads(5)
    same(model.classify(X).probability, result.probability)


def test_rows_that_float32_cannot_score():
    X, y = chain(60)
    model, rows = hp.QDA().fit(X, y), with_gaps(X, 0.001)
    rows[::7] *= 10.0 ** np.linspace(-40, 60, len(rows[::7]))[:, None]
    for missing in "skip", "use":
        same(
            model.classify(rows, missing=missing).index,
            model.classify(rows, missing=missing, posteriors=True).index,
        )
    same(model.set_params(missing="use").predict(rows), float64_labels(model, rows))
    rows[5000, 3] = np.inf
    for call in model.predict, model.classify:
        with pytest.raises(ValueError, match="infinity at row 5000, column 3"):
            call(rows)


def test_a_class_of_prior_zero_and_an_ignored_feature():
    X, y = chain(21)
    X, y = np.tile(np.c_[np.ones(len(X)), X], (3, 1)), np.tile(y, 3)
    model = hp.QDA(priors=np.r_[0, np.full(19, 1 / 19)]).fit(X, y)
    same(model.predict(X), float64_labels(model, X))
    same(model.classify(X).index.astype(y.dtype), float64_labels(model, X))


def test_a_round_of_em_matches_numpy(simd):
    X, y = chain(60)
    start = hp.QDA().fit(X, y)
    given = {"weights_init": start.priors_, "means_init": start.means_}
    with pytest.warns(hp.ConvergenceWarning):
        mixture = hp.GaussianMixture(
            20, max_iter=1, precisions_init=np.linalg.inv(start.covariances_), **given
        ).fit(X)
    shares = softmax(-start.discriminants(X) / 2, axis=1)
    close(mixture.lower_bound_, start.score_samples(X).mean(), 1e-12)
    close(mixture.means_, shares.T @ X / shares.sum(0)[:, None])
    close(mixture.covariances_, [np.cov(X.T, aweights=own, ddof=0) for own in shares.T])
