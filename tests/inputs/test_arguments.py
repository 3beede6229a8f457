"""Bad input gets an error that names its cause; odd input gets the right answer."""

import pickle

import hajipata_rs as hp
import numpy as np
import pytest
from scipy import sparse
from support import CLASSIFIERS, TRANSFORMS, blobs, close, same

X, Y = blobs()


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize("order", "CF")
def test_the_first_bad_value_is_named(count, value, name, order, threads):
    threads(count)
    rows, labels = np.asarray(np.tile(np.c_[X, np.ones(600)], (500, 1)), order=order), np.tile(Y, 500)
    models = [kind().fit(rows[:600], Y) for kind in (hp.QDA, hp.LDA, hp.NaiveBayes)]
    calls = [
        getattr(model, method) for model in models for method in ("predict", "predict_proba", "mahalanobis")
    ]
    calls += [kind().fit(rows[:600]).transform for kind in TRANSFORMS]
    calls += [
        hp.mean,
        hp.covariance,
        hp.Gaussian.fit(rows[:600]).log_likelihood,
        lambda rows: hp.LDA().fit(rows, labels),
    ]
    for row, column in [(299_999, 4), (150_001, 0), (1200, 3)]:
        rows[row, column:] = value
        for call in calls:
            with pytest.raises(ValueError, match=f"X has {name} at row {row}, column {column}"):
                call(rows)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"priors": [-0.1, 0.6, 0.5]}, "negative"),
        ({"priors": [0.5, 0.5]}, "2 values, but there are 3"),
        ({"priors": [0.5, 0.5, 0.5]}, "sum to 1"),
        ({"priors": [np.nan, 0.5, 0.5]}, "NaN"),
        ({"priors": {0: 0.5, 1: 0.5}}, "class 2"),
        ({"priors": {0: 0.5, 1: 0.5, 7: 0}}, "7"),
        ({"priors": "uniform"}, "equal"),
        ({"costs": np.ones((2, 3))}, "2 × 3"),
        ({"costs": np.full((3, 3), np.inf)}, "finite"),
        ({"shrinkage": 1.5}, "shrinkage"),
        ({"pooling": "much"}, "pooling"),
        ({"shrinkage_target": "zero"}, "shrinkage_target"),
        ({"ddof": -1}, "ddof"),
        ({"ddof": 200}, "ddof"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(ValueError, match=cause):
        hp.QDA(**settings).fit(X, Y)


def test_priors_that_are_off_by_rounding():
    close(hp.QDA(priors=np.float32([1, 1, 1]) / 3).fit(X, Y).priors_, [1 / 3] * 3)


@pytest.mark.parametrize(("weight", "cause"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinity")])
def test_bad_weights(weight, cause):
    weights = np.where(np.arange(600) == 44, weight, 1)
    for call in (hp.QDA().fit, hp.QDA().fit(X, Y).score):
        with pytest.raises(ValueError, match=f"sample_weight has .*{cause}.* at row 44"):
            call(X, Y, weights)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a", "long name", "ü"]),
        np.array([b"x", b"y", b"zz"]),
        np.array(["a", "b", "c"], object),
        np.int8([-128, -1, 127]),
        np.array([-(2**63), 2**53 + 1, 2**63 - 1]),
        np.uint64([0, 2**64 - 2, 2**64 - 1]),
        np.array([-1, 2**63, 10**30], object),
        np.array([1, 2, 300], ">i4"),
        np.float32([-1, 0, 7]),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[D]"),
        np.array([False, True]),
    ],
    ids=str,
)
def test_labels_come_back_as_given(classes, tmp_path):
    rows, numbers = X[len(classes) > Y], Y[len(classes) > Y]
    model, expected = hp.QDA().fit(rows, classes[numbers]), classes[hp.QDA().fit(rows, numbers).predict(rows)]
    model.save(tmp_path / "model")
    for each in (model, hp.load(tmp_path / "model")):
        same(each.predict(rows), expected)
        assert each.score(rows, expected) == 1
    assert hp.QDA().fit(rows, classes[numbers].tolist()).classes_.tolist() == classes.tolist()


def test_lists_of_labels_lose_nothing():
    assert hp.QDA().fit(X, [[-1, 2**63 + 1, 2**63 + 2][c] for c in Y]).classes_.tolist() == [
        -1,
        2**63 + 1,
        2**63 + 2,
    ]
    assert hp.QDA().fit(X, np.array([0.0, -0.0, 1.0])[Y]).counts_.tolist() == [400, 200]


@pytest.mark.parametrize(
    ("label", "others", "cause"),
    [
        (0.5, Y, "continuous"),
        (np.nan, Y, "row 3"),
        (None, Y, "row 3"),
        (np.inf, Y, "row 3"),
        (np.nan, Y.astype(str), "row 3"),
        ("a", Y, "mixes"),
    ],
)
def test_bad_labels(label, others, cause):
    labels = others.tolist()
    labels[3] = label
    with pytest.raises(ValueError, match=cause):
        hp.QDA().fit(X, labels)


def test_wrong_shapes_give_both_numbers():
    model = hp.QDA().fit(X, Y)
    cases = [
        (lambda: model.predict(X[:, :3]), "3 features.*4 features"),
        (lambda: model.partial_fit(X[:, :3], Y), "3 features.*4 features"),
        (lambda: model.fit(X, Y[1:]), "599 labels.*600 rows"),
        (lambda: model.score(X, Y[1:]), "599 labels.*600 rows"),
        (lambda: model.fit(X, Y, np.ones(5)), r"\(5,\).*\(600,\)"),
        (lambda: model.predict(X[0]), "Reshape"),
        (lambda: model.score(X[None], Y), "no images"),
        (lambda: hp.mean(X[None]), "rows by features"),
        (lambda: model.classify(X, axis=2), "axis"),
        (lambda: model.predict([[1, 2, 3, 4], [1]]), "regular"),
    ]
    for call, cause in cases:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_column_of_labels_is_flattened_with_a_warning():
    with pytest.warns(hp.DataConversionWarning):
        close(hp.QDA().fit(X, Y[:, None]).means_, hp.QDA().fit(X, Y).means_)


@pytest.mark.parametrize(
    ("rows", "error", "cause"),
    [
        (X + 0j, ValueError, "Complex"),
        ((X + 0j).astype(object), ValueError, "Complex"),
        (X.astype(str), TypeError, "text"),
        (X.astype(str).astype(object), TypeError, "text"),
        (sparse.csr_array(X), TypeError, "sparse"),
        (X.astype("M8[s]"), TypeError, "real numbers"),
    ],
)
def test_no_silent_cast(rows, error, cause):
    with pytest.raises(error, match=cause):
        hp.QDA().fit(rows, Y)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *TRANSFORMS, hp.PolynomialRegression])
def test_use_before_fit(kind, tmp_path):
    model = kind()
    for call in (
        lambda: getattr(model, "predict" if hasattr(kind, "predict") else "transform")(X),
        lambda: model.save(tmp_path / "model"),
    ):
        with pytest.raises(hp.NotFittedError) as raised:
            call()
    assert isinstance(raised.value, ValueError)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), hp.NotFittedError)
    assert not hasattr(model, "n_features_in_")
