"""A row with a missing value passes through every call that answers with numbers, as NaN."""

import hajipata_rs as hp
import numpy as np
import pytest

RNG = np.random.default_rng(0)
Y = np.arange(2400) % 3
X = (RNG.normal(size=(2400, 20)) * 30 + 40 * Y[:, None] + 500).round()
HOLES = RNG.random(2400) < 0.1
HOLES[:300] = True
HOLES[1000:1700] = False
QDA, LDA, MDA = hp.QDA().fit(X, Y), hp.LDA().fit(X, Y), hp.MDA(2).fit(X, Y)
MIXTURE, GAUSSIAN, WHITENER = hp.GaussianMixture(2).fit(X), hp.Gaussian.fit(X), hp.Whitener().fit(X)
OF_CLASSIFIERS = "predict_proba predict_log_proba discriminants decision_function mahalanobis score_samples"
CALLS = [
    *(getattr(model, name) for model in (QDA, LDA, MDA) for name in OF_CLASSIFIERS.split()),
    *(MIXTURE.predict_proba, MIXTURE.mahalanobis, MIXTURE.score_samples),
    *(GAUSSIAN.logpdf, GAUSSIAN.pdf, GAUSSIAN.mahalanobis, QDA.boundary(0, 1), LDA.transform),
    *(WHITENER.transform, WHITENER.inverse_transform, hp.Standardizer().fit(X).transform),
    hp.QDA().fit(X, Y).calibrate(X, Y).predict_proba,
]


def with_holes(dtype, value):
    rows = X.astype(dtype)
    rows[HOLES, 7] = value
    return rows


def check(found, expected):
    found = np.asarray(found).reshape(expected.shape)
    assert np.isnan(found[HOLES]).all()
    np.testing.assert_array_equal(found[~HOLES], expected[~HOLES])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_skipped_row_is_nan_and_the_others_are_unchanged(call, dtype):
    expected, gappy = call(X.astype(dtype)), with_holes(dtype, np.nan)
    check(call(gappy, missing="skip"), expected)
    check(call(gappy.reshape(40, 60, 20)), expected)
    check(call(with_holes(dtype, -3e38), nodata=float(dtype(-3e38))), expected)
    check(call(np.ma.masked_equal(with_holes(dtype, 0), 0), missing="skip"), expected)
    assert np.isnan(call(gappy[:1], missing="skip")).all()
    for rows, keywords in [(gappy, {}), (with_holes(dtype, 0), {"nodata": 0, "missing": "raise"})]:
        with pytest.raises(hp.DataError, match="row 0"):
            call(rows, **keywords)
    gappy[1200, 3] = np.inf
    with pytest.raises(hp.DataError, match="infinity"):
        call(gappy, missing="skip")


@pytest.mark.parametrize("call", [QDA.predict_proba, WHITENER.transform, GAUSSIAN.mahalanobis])
def test_integers_and_dask(call):
    da = pytest.importorskip("dask.array")
    image = with_holes(np.uint16, 0).reshape(40, 60, 20)
    check(call(image, nodata=0), call(X))
    check(call(da.from_array(image, (15, 25, 20)), nodata=0).compute(), call(X))


def test_a_row_without_any_value_lies_nowhere():
    rows = np.vstack([X[0], np.full(20, np.nan)])
    for call in (QDA.mahalanobis, MDA.score_samples, GAUSSIAN.logpdf, MIXTURE.score_samples):
        assert np.isnan(call(rows, missing="use")).reshape(2, -1).all(axis=1).tolist() == [False, True]
    np.testing.assert_allclose(QDA.predict_proba(rows, missing="use")[1], QDA.priors_)


def test_labels_and_transforms_say_what_they_cannot_do():
    gappy = with_holes(float, np.nan)
    with pytest.raises(hp.DataError):
        hp.QDA(missing="skip").fit(X, Y).predict(gappy)
    with pytest.raises(ValueError, match="cannot use gaps"):
        WHITENER.transform(gappy, missing="use")
