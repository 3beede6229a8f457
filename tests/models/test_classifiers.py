"""Every method of every classifier against the NumPy reference."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from support import CLASSIFIERS, SCORE_METHODS, STREAMING, blobs, close, same


def textbook(kind):
    """A model that is not regularised, however few its rows."""
    return kind(**{name: 0 for name in ("pooling", "shrinkage") if name in kind().get_params()})


def check_against_reference(model, expected, X):
    same(model.predict(X), expected.predict(X))
    for method in SCORE_METHODS:
        close(getattr(model, method)(X), getattr(expected, method)(X))


@pytest.mark.parametrize("kind", STREAMING)
def test_every_width_up_to_130(kind, simd):
    for d in range(1, 131):
        X, y = blobs(2 * d + 11, d, (2, 3, 5, 7)[d % 4], gap=1.5, seed=d)
        check_against_reference(textbook(kind).fit(X, y), reference.Model(kind.__name__, X, y), X[: 37 + d])


@pytest.mark.parametrize("kind", STREAMING)
@pytest.mark.parametrize(
    ("rows", "d", "k"), [(9001, 7, 5), (3001, 33, 3), (1100, 530, 2), (23, 5, 301), (530, 259, 5)]
)
def test_shapes_that_cross_blocks_and_threads(kind, rows, d, k, simd):
    X, y = blobs(rows, d, k, gap=1)
    check_against_reference(
        textbook(kind).fit(X, y), reference.Model(kind.__name__, X, y), X[: 700_001 // d // k]
    )


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes])
@pytest.mark.parametrize("ddof", [0, 1])
def test_weights_priors_and_attributes(kind, ddof, simd):
    X, y = blobs(101, 6, gap=1)
    weights, priors = np.random.default_rng(1).uniform(0.1, 3, len(y)), [0.2, 0.5, 0.3]
    model = kind(priors=priors, ddof=ddof).fit(X, y, sample_weight=weights)
    expected = reference.Model(kind.__name__, X, y, weights, ddof, priors)
    check_against_reference(model, expected, X)
    for name in ("classes", "counts", "priors", "means"):
        close(getattr(model, f"{name}_"), getattr(expected, name))
    assert model.n_features_in_ == 6
    assert not len(model.ignored_features_)
    if kind is hp.QDA:
        close(model.covariances_, expected.covariances)
    elif kind is hp.LDA:
        close(model.covariance_, expected.pooled)
    else:
        close(model.variances_, np.diagonal(expected.covariances, axis1=1, axis2=2))
    assert model.score(X, y) == np.mean(expected.predict(X) == y)
    close(model.score(X, y, weights), np.average(expected.predict(X) == y, weights=weights))


def test_nearest_mean_has_one_variance_and_equal_priors():
    X, y = blobs()
    model = hp.NearestMean().fit(X[y + np.arange(600) % 2 > 0], y[y + np.arange(600) % 2 > 0])
    close(model.priors_, [1 / 3] * 3)
    close(hp.NearestMean().fit(X, y).variance_, reference.Model("LDA", X, y).pooled.diagonal().mean())


@pytest.mark.parametrize("kind", STREAMING)
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(kind, simd):
    X, y = blobs(100, 37)
    model = kind().fit(X, y)
    for count in (1, 2, 5, 13, 49):
        same(model.predict_proba(X[7 : 7 + count]), model.predict_proba(X)[7 : 7 + count])


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_the_label_is_the_arg_max(kind):
    X, y = blobs(gap=0.5)
    model = kind().fit(X, y)
    same(model.predict(X), model.predict_proba(X).argmax(1))


@pytest.mark.parametrize("kind", STREAMING)
def test_costs_change_labels_only(kind, simd):
    X, y = blobs(gap=0.7, k=5)
    costs = np.random.default_rng(2).uniform(0, 5, (5, 5)) * (1 - np.eye(5))
    plain, model = kind().fit(X, y), kind(costs=costs).fit(X, y)
    answers = (plain.predict_proba(X) @ costs).argmin(1)
    same(model.predict_proba(X), plain.predict_proba(X))
    same(model.predict(X), answers)
    result, rows = model.classify(X), np.arange(len(X))
    close(result.index, answers)
    close(result.probability, plain.predict_proba(X)[rows, answers], 1e-6)
    close(result.distance, plain.mahalanobis(X)[rows, answers], 1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("costs", [None, [[0, 9, 9], [0, 1, 9], [0, 9, 1]]])
def test_a_class_of_prior_zero_is_never_the_answer(kind, costs, simd):
    X, y = blobs()
    model = kind(priors=[0, 0.5, 0.5], costs=costs).fit(X, y)
    assert set(model.predict(X)) == {1, 2}
    assert not model.predict_proba(X)[:, 0].any()


def test_priors_as_a_mapping_or_equal():
    X, y = blobs()
    names = np.array(["c", "a", "b"])[y]
    close(hp.QDA(priors={"c": 0.5, "b": 0.3, "a": 0.2}).fit(X, names).priors_, [0.2, 0.3, 0.5])
    close(hp.LDA(priors="equal").fit(X[:50], y[:50]).priors_, [1 / 3] * 3)


def test_from_parameters_gives_the_fitted_model():
    X, y = blobs(gap=1)
    quadratic, linear = hp.QDA().fit(X, y), hp.LDA().fit(X, y)
    for fitted, covariances in [(quadratic, quadratic.covariances_), (linear, linear.covariance_)]:
        built = type(fitted).from_parameters(fitted.means_, covariances)
        close(built.predict_proba(X), fitted.predict_proba(X))
        assert built.moments_ is None
        assert not built.counts_.any()


def test_from_parameters_sorts_classes_with_their_parameters():
    model = hp.QDA.from_parameters([[0], [9]], [[[1]], [[4]]], priors=[0.9, 0.1], classes=["z", "a"])
    assert model.classes_.tolist() == ["a", "z"]
    close(np.c_[model.means_, model.covariances_[:, 0], model.priors_], [[9, 4, 0.1], [0, 1, 0.9]])


@pytest.mark.parametrize("rows", [1, 100])
def test_an_exact_tie_goes_to_the_first_class(rows, simd):
    means, middle = [[5, 5], [0, 0], [2, 0]], np.tile([1, 0], (rows, 1))
    assert set(hp.LDA.from_parameters(means, np.eye(2)).predict(middle)) == {1}
    assert set(hp.QDA.from_parameters(means, [np.eye(2)] * 3).predict(middle)) == {1}


def test_a_negative_discriminant_keeps_its_sign():
    model = hp.QDA.from_parameters([[0], [0]], [[[1e-6]], [[1]]])
    assert model.discriminants([[0]])[0, 0] < -10
    assert model.predict([[0]]) == 0


@pytest.mark.parametrize("kind", STREAMING)
def test_float32_in_gives_float32_out(kind):
    X, y = blobs()
    model, single = kind().fit(X, y), X.astype(np.float32)
    for method in ["predict_proba", "discriminants", "decision_function", "mahalanobis", "score_samples"]:
        same(getattr(model, method)(single), getattr(model, method)(single.astype(float)).astype(np.float32))
        assert getattr(model, method)(single[:0]).dtype == np.float32
    for rows in (X, single):
        assert not model.predict_log_proba(rows)[model.predict_proba(rows) == 1].any()


def test_posteriors_keep_their_digits_down_to_underflow(simd):
    x = np.linspace(-350, 350, 20001)[:, None]
    posteriors = hp.LDA.from_parameters([[-1], [1]], [[1]]).predict_proba(x)
    np.testing.assert_allclose(posteriors[:, :1], 1 / (1 + np.exp(2 * x)), rtol=2e-13)
