"""Rows with gaps are scored under the marginal Gaussians."""

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from gaps_reference import component_terms, conditional, marginal_terms, with_gaps
from scipy import stats
from scipy.special import logsumexp, softmax
from support import CLASSIFIERS, SCORE_METHODS, blobs, close, extra_megabytes, linux_only, same


def one_band_absent(X):
    X = X.copy()
    X[::3, 1] = np.nan
    X[len(X) // 2 :, -1] = np.nan
    return X


GAPS = {"few patterns": one_band_absent, "many patterns": lambda X: with_gaps(X, 0.3)}


def unless_empty(rows, values):
    """A row without any value has no distance and no density."""
    return np.where(np.isnan(rows).all(axis=1), np.nan, values.T).T


def plain_scores(model, X):
    """The squared distance from each class and its discriminant."""
    columns = []
    for label, prior in zip(model.classes_, model.priors_, strict=True):
        if isinstance(model, hp.MDA):
            own = model.mixture(label)
            squares, scores = component_terms(X, prior * own.weights_, own.means_, own.covariances_)
        else:
            own = model.gaussian(label)
            squares, scores = component_terms(X, [prior], [own.mean], [own.covariance])
        columns.append((squares[np.arange(len(X)), scores.argmin(1)], -2 * logsumexp(-scores / 2, axis=1)))
    return np.transpose(columns, (1, 2, 0))


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
def test_every_call_scores_the_marginal(kind, gaps, simd):
    X, y = blobs(700, 9, 4, gap=2)
    model = hp.MDA(2, missing="use").fit(X, y % 2) if kind is hp.MDA else kind(missing="use").fit(X, y)
    rows = GAPS[gaps](X)
    squares, scores = plain_scores(model, rows)
    close(model.discriminants(rows), scores)
    close(model.mahalanobis(rows), np.sqrt(squares))
    close(model.predict_proba(rows), softmax(-scores / 2, axis=1))
    present = (~np.isnan(rows)).sum(1)
    close(model.score_samples(rows), logsumexp(-scores / 2, axis=1) - present / 2 * np.log(2 * np.pi))
    same(model.predict(rows), model.classes_[scores.argmin(1)])
    result = model.classify(rows, min_p_value=0.2)
    own = squares[np.arange(len(rows)), scores.argmin(1)]
    close(result.distance, np.sqrt(own), 1e-6)
    close(result.probability, softmax(-scores / 2, axis=1).max(1), 1e-6)
    assert (result.index == np.where(stats.chi2(present).sf(own) < 0.2, hp.REJECTED, scores.argmin(1))).all()


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("condition", [1e4, 1e5, 1e6, 1e10])
def test_ill_conditioned_models_far_from_zero(condition, is_shared, offset, gaps, simd):
    """Features 0 and 1 are nearly one. Without feature 1 the marginal is sound, and must come out so."""
    rng = np.random.default_rng(1)
    factors = np.eye(8) + 0.3 * rng.standard_normal((3, 8, 8))
    factors[:, 1] = factors[:, 0] + 2 * condition**-0.5 * factors[:, 1]
    covariances = (factors @ factors.transpose(0, 2, 1))[[0, 0, 0] if is_shared else [0, 1, 2]]
    assert np.linalg.cond(covariances).min() > condition
    means = offset + rng.standard_normal((3, 8))
    kind, given = (hp.LDA, covariances[0]) if is_shared else (hp.QDA, covariances)
    model = kind.from_parameters(means, given).set_params(missing="use")
    rows = GAPS[gaps](offset + rng.standard_normal((3000, 8)))
    rows[:, 1] = np.nan
    _, scores = component_terms(rows, model.priors_, means, covariances)
    close(model.discriminants(rows), scores, 1e-8)
    same(model.predict(rows), scores.argmin(1))


def test_linear_decisions_are_those_of_the_marginal_model():
    X, y = blobs(100, 5)
    model, rows = hp.LDA(missing="use").fit(X, y), X.copy()
    rows[:, 2] = np.nan
    kept = [0, 1, 3, 4]
    close(model.decision_function(rows), hp.LDA().fit(X[:, kept], y).decision_function(X[:, kept]))


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixtures_score_and_impute(kind):
    X, _ = blobs(100, 5, gap=2)
    mixture, rows = hp.GaussianMixture(3, kind, missing="use").fit(X), with_gaps(X, 0.3)
    parts = [mixture.gaussian(k) for k in range(3)]
    _, scores = component_terms(rows, mixture.weights_, mixture.means_, [part.covariance for part in parts])
    posteriors = softmax(-scores / 2, axis=1)
    close(mixture.predict_proba(rows), posteriors)
    close(mixture.score(rows), np.nansum(mixture.score_samples(rows)) / len(rows))
    filled = [[conditional(row, part.mean, part.covariance)[0] for part in parts] for row in rows]
    close(mixture.impute(rows), np.einsum("nk,nkd->nd", posteriors, filled))
    same(mixture.impute(rows)[~np.isnan(rows)], rows[~np.isnan(rows)])


def test_one_gaussian():
    X, _ = blobs(300, 5, 1)
    gaussian, rows = hp.Gaussian.fit(pd.DataFrame(X, columns=list("abcde"))), with_gaps(X, 0.3)
    squares, volumes = marginal_terms(rows, gaussian.mean, gaussian.covariance)
    logs = -(squares + volumes + (~np.isnan(rows)).sum(1) * np.log(2 * np.pi)) / 2
    close(gaussian.logpdf(rows, missing="use"), unless_empty(rows, logs))
    close(gaussian.log_likelihood(rows, missing="use"), logs.sum())
    close(gaussian.mahalanobis(rows, missing="use"), unless_empty(rows, np.sqrt(squares)))
    close(gaussian.impute(rows), [conditional(row, gaussian.mean, gaussian.covariance)[0] for row in rows])
    assert gaussian.impute(rows.astype("f4")).dtype == np.float32
    point = np.array([np.nan, 2, np.nan, 1, np.nan])
    mean, covariance = conditional(point, gaussian.mean, gaussian.covariance)
    close(gaussian.impute(point), mean)
    given = gaussian.conditional(["d", "b"], [1, 2])
    close(given.mean, mean[::2])
    close(given.covariance, covariance[::2, ::2])
    assert list(given.feature_names_in_) == ["a", "c", "e"]
    for features, values, cause in (
        ([0], [1, 2], "1 finite"),
        ([0], np.nan, "finite"),
        (range(5), X[0], "none"),
    ):
        with pytest.raises(ValueError, match=cause):
            gaussian.conditional(features, values)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_empty_row_gets_the_priors_or_no_data(kind):
    X, y = blobs(50)
    model = kind(priors=[0.2, 0.5, 0.3], missing="use").fit(np.c_[X, np.ones(len(X))], y)
    rows = [[np.nan] * 5, [np.nan] * 4 + [1], [*X[0], np.nan]]
    close(model.predict_proba(rows)[:2], [model.priors_] * 2, 1e-14)
    assert model.predict(rows).tolist() == [1, 1, y[0]]
    assert model.classify(rows).index.tolist() == [hp.NO_DATA, hp.NO_DATA, y[0]]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def test_every_mark_of_a_gap_gives_the_same_answers(kind):
    X, y = blobs(1000, 5)
    X = np.rint(100 * X + 2000)
    costs = 1 + np.arange(9).reshape(3, 3) - np.diag([1, 5, 9])
    for model in kind().fit(X, y), kind(costs=costs).fit(X, y):
        rows = with_gaps(one_band_absent(X), 0.05)
        expected = model.classify(rows, missing="use")
        filled = np.nan_to_num(rows).astype(np.uint16)
        for marked, options in (
            (filled, {"nodata": 0}),
            (np.ma.array(X, mask=np.isnan(rows)), {}),
            (pd.DataFrame(rows).astype("Int64"), {}),
        ):
            result = model.classify(marked, missing="use", **options)
            same(result.index, expected.index)
            same(result.distance, expected.distance)
        model.set_params(missing="use")
        close(expected.distance, model.mahalanobis(rows)[np.arange(len(X)), expected.index], 1e-6)
        same(model.predict(np.ma.array(X, mask=np.isnan(rows))), expected.index.astype(y.dtype))
        assert (model.classify(rows, missing="skip").index == hp.NO_DATA).tolist() == np.isnan(rows).any(
            1
        ).tolist()


def test_complete_rows_and_threads_change_no_bit(threads):
    X, y = blobs(20_000, 6)
    model, rows = hp.QDA().fit(X, y), with_gaps(one_band_absent(X), 0.02)
    using, is_complete = hp.QDA(missing="use").fit(X, y), ~np.isnan(rows).any(1)
    for method in SCORE_METHODS:
        threads(1)
        alone = getattr(using, method)(rows)
        threads(5)
        same(getattr(using, method)(rows), alone)
        same(alone[is_complete], getattr(model, method)(rows[is_complete]))


def test_errors_name_the_cause_and_the_way_out():
    X, y = blobs(100)
    rows = with_gaps(X, 0.2)
    for call in hp.QDA().fit(X, y).predict, hp.Gaussian.fit, lambda rows: hp.LDA().fit(rows, y):
        with pytest.raises(ValueError, match=r'NaN at row 0, column 2.*missing="use"'):
            call(rows)
    rows[0, 3] = np.inf
    model = hp.QDA(missing="use").fit(X, y)
    for call in model.predict, model.classify, model.gaussian(0).impute, lambda rows: model.fit(rows, y):
        with pytest.raises(ValueError, match=r"infinity at row 0, column 3$"):
            call(rows)


@linux_only
def test_scattered_gaps_take_little_memory():
    setup = """
        rng = np.random.default_rng(0)
        X = rng.standard_normal((300_000, 32))
        model = hp.QDA().fit(X, np.arange(len(X)) % 12)
        X[rng.random(X.shape) < 0.05] = np.nan
    """
    assert extra_megabytes(setup, 'model.classify(X, missing="use")') < 32


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize("rows_in_a_class", [8, 200])
def test_rows_that_lack_most_features(kind, rows_in_a_class, simd):
    X, y = blobs(rows_in_a_class, 60, 12, gap=2)
    model = kind(missing="use").fit(X, y)
    rows = with_gaps(X[:40], np.linspace(0.1, 0.99, 40)[:, None])
    rows[-1] = np.nan
    squares, scores = plain_scores(model, rows)
    close(model.discriminants(rows), scores)
    close(model.mahalanobis(rows), unless_empty(rows, np.sqrt(squares)))
    decisions = model.decision_function(rows)
    close(decisions - decisions[:, :1], (scores[:, :1] - scores) / 2)
    own = model.gaussian(0)
    for row, filled in zip(rows[:-1], own.impute(rows), strict=False):
        mean, covariance = conditional(row, own.mean, own.covariance)
        absent = np.isnan(row)
        close(filled, mean)
        close(own.conditional(~absent, row[~absent]).covariance, covariance[np.ix_(absent, absent)])
