"""Units, offsets and extreme values."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from support import STREAMING, blobs, close, same

UNIT_FREE = [hp.QDA, hp.LDA, hp.NaiveBayes]


@pytest.mark.parametrize("kind", [*UNIT_FREE, hp.RDA])
@pytest.mark.parametrize("units", [1e-6, (1e-8, 1, 1e8, 1e3), 1e-139, 1e139, (1e139, 1e-139, 1, 1)])
def test_units_do_not_matter(kind, units, simd):
    X, y = blobs(gap=1)
    model, expected = kind().fit(X * units, y), kind().fit(X, y)
    same(model.predict(X * units), expected.predict(X))
    close(model.predict_proba(X * units), expected.predict_proba(X))


@pytest.mark.parametrize("kind", STREAMING)
def test_timestamps(kind, simd):
    X, y = blobs(gap=1)
    X += 1.7e9
    close(kind().fit(X, y).predict_proba(X), kind().fit(X - 1.7e9, y).predict_proba(X - 1.7e9))
    close(hp.covariance(X), np.cov((X - 1.7e9).T, ddof=0), 1e-12)


def test_twenty_million_float32_rows():
    X = np.random.default_rng(0).standard_normal((20_000_000, 2), np.float32) + np.float32(1000)
    moments, columns = hp.Moments().update(X), np.ascontiguousarray(X.T, float)
    close(moments.mean, columns.mean(1), 1e-10)
    close(moments.covariance(), np.cov(columns, ddof=0), 1e-10)


def test_float32_with_an_offset_whitens():
    X = (blobs()[0] + 1e4).astype(np.float32)
    close(np.cov(hp.Whitener().fit_transform(X).T, ddof=0), np.eye(4), 1e-6)


@pytest.mark.parametrize("kind", STREAMING)
@pytest.mark.parametrize("distant", [[3], [2, 3], [0]])
def test_distant_classes_cost_the_near_ones_no_digits(kind, distant, simd):
    X, y = blobs(k=4, gap=1)
    X[np.isin(y, distant)] += 1e5
    model, expected = kind().fit(X, y), reference.Model(kind.__name__, X, y)
    close(model.predict_proba(X), expected.predict_proba(X))
    close(model.mahalanobis(X), expected.mahalanobis(X))
    same(model.predict(X), expected.predict(X))
    close(model.classify(X).distance, expected.mahalanobis(X)[np.arange(800), expected.predict(X)], 1e-6)


@pytest.mark.parametrize("kind", STREAMING)
def test_rows_far_from_every_class(kind, simd):
    X, y = blobs()
    model, expected = kind().fit(X, y), reference.Model(kind.__name__, X, y)
    close(model.predict_log_proba(X + 1000), expected.predict_log_proba(X + 1000))
    assert model.predict_log_proba(X + 1000).min() < -1000
    close(model.predict_proba(X + 1000).sum(1), np.ones(600))
    for size in (1e200, 1.7e308):
        X[77] = size * np.array([1, -1, 1, 1])
        try:
            posteriors, labels = model.predict_proba(X), model.predict(X)
        except ValueError as error:
            assert "row 77" in str(error)
        else:
            same(labels, posteriors.argmax(1))
            close(posteriors[77], model.predict_proba(X[77:78] / size * 1e9)[0])


@pytest.mark.parametrize("variance", [1e-3, 1e3])
def test_a_determinant_outside_the_float_range(variance):
    X, y = blobs(900, 400, 2, gap=0.1)
    scaled = X * np.sqrt(variance)
    close(hp.QDA().fit(scaled, y).predict_proba(scaled), hp.QDA().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("unit", [1e-170, 1e-320, 1e170])
def test_spreads_past_the_limits_name_the_column(unit):
    X, y = blobs()
    X[:, 2] *= unit
    for call in (
        hp.covariance,
        hp.Standardizer().fit,
        hp.Gaussian.fit,
        *(lambda X, kind=kind: kind().fit(X, y) for kind in STREAMING),
    ):
        with pytest.raises(ValueError, match="column 2"):
            call(X)


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (0.01, 100)])
def test_float16_cannot_resolve_a_narrow_column(unit, offset):
    X, y = blobs()
    X[:, 1] = X[:, 1] * unit + offset
    model = hp.LDA().fit(X, y)
    for call in (model.predict, model.classify, model.predict_proba):
        with pytest.raises(ValueError, match=r"column 1.*shrinkage_target"):
            call(X.astype(np.float16))
    assert hp.LDA(shrinkage=0.1, shrinkage_target="identity").fit(X, y).score(X.astype(np.float16), y) > 0.95


def test_a_float32_result_that_overflows_names_the_row(simd):
    X, y = blobs()
    X /= 1000
    model, curve = hp.QDA().fit(X, y), hp.PolynomialRegression(2).fit(X[:, 0], X[:, 1])
    far = X.astype(np.float32)
    far[77] = 3e38
    calls = [
        model.discriminants,
        model.mahalanobis,
        model.predict_log_proba,
        model.score_samples,
        model.classify,
    ]
    calls += [hp.Whitener().fit(X).transform, hp.Standardizer().fit(X).transform, hp.Gaussian.fit(X).logpdf]
    calls += [lambda rows: curve.predict(rows[:, 0]), lambda rows: curve.prediction_interval(rows[:, 0])]
    for call in calls:
        for rows, row in [(far, 77), (far[77:78], 0)]:
            with pytest.raises(ValueError, match=f"row {row} is too large for float32"):
                call(rows)


def test_a_class_of_prior_zero_scores_infinity_in_float32():
    X, y = blobs()
    scores = hp.QDA(priors=[0.5, 0, 0.5]).fit(X, y).predict_log_proba(X.astype(np.float32))
    same(np.isinf(scores), np.broadcast_to([False, True, False], scores.shape))


@pytest.mark.parametrize("light_rows", [1, 300, 70_000])
def test_far_rows_of_negligible_weight_cost_no_digits(light_rows, simd):
    X = blobs(70_000, 3, 1)[0]
    far, light = np.full((light_rows, 3), 1e20), np.full(light_rows, 1e-60)
    first = hp.Moments().update(far, light)
    for moments in [
        hp.Moments().update(np.r_[far, X], np.r_[light, np.ones(len(X))]),
        first + hp.Moments().update(X),
        first.update(X[:50]).update(X[50:]),
    ]:
        close(moments.mean, X.mean(0))
        close(moments.covariance(), np.cov(X.T, ddof=0))
