"""Degenerate tables fit by default."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from support import CLASSIFIERS, STREAMING, blobs, close

FULL = [hp.QDA, hp.LDA, hp.RDA]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize("target", ["diagonal", "identity"])
def test_explicit_amounts(kind, target):
    X, y = blobs(gap=1)
    amounts = {"shrinkage": 0.3} | ({"pooling": 0.4} if kind is hp.QDA else {})
    expected = reference.Model(kind.__name__, X, y, identity=target == "identity", **amounts)
    model = kind(shrinkage_target=target, **amounts).fit(X, y)
    close(model.discriminants(X), expected.discriminants(X))
    assert model.shrinkage_ == 0.3


@pytest.mark.parametrize(("rows", "d"), [(10, 50), (30, 20), (200, 6)])
def test_automatic_amounts(rows, d):
    X, y = blobs(rows, d)
    pooling, shrinkage = reference.automatic_amounts(X, y)
    model = hp.QDA(pooling="auto", shrinkage="auto").fit(X, y)
    close(model.pooling_, pooling)
    close(model.shrinkage_, shrinkage)
    close(model.covariances_, reference.Model("QDA", X, y, pooling=pooling, shrinkage=shrinkage).covariances)


@pytest.mark.parametrize("sizes", [(10, 10, 10), (21, 37, 55), (5, 60, 300), (72, 73, 74), (1, 2, 90)])
@pytest.mark.parametrize("d", [1, 2, 3, 20, 50])
def test_default_amounts(sizes, d):
    X, y = blobs(300, d)
    rows = np.concatenate([np.flatnonzero(y == label)[:size] for label, size in enumerate(sizes)])
    X, y = X[rows], y[rows]
    pooling, shrinkage, shared_shrinkage = reference.default_amounts(X, y)
    model = hp.QDA().fit(X, y)
    close(model.pooling_, pooling)
    close([model.shrinkage_, hp.LDA().fit(X, y).shrinkage_], [shrinkage, shared_shrinkage])
    if min(sizes) > 1:
        expected = reference.Model("QDA", X, y, pooling=pooling, shrinkage=shrinkage)
        close(model.covariances_, expected.covariances)


def test_the_textbook_estimate_stands_where_it_is_sound():
    tables = [load(return_X_y=True) for load in (load_breast_cancer, load_iris, load_wine)]
    for X, y in [*tables, blobs(73, 20), blobs(9, 4)]:
        model = hp.QDA().fit(X, y)
        assert not model.pooling_.any()
        assert model.shrinkage_ == hp.LDA().fit(X, y).shrinkage_ == 0
    assert hp.QDA().fit(*blobs(72, 20)).pooling_.all()


def test_an_explicit_amount_that_leaves_a_singular_class_names_it():
    X, y = blobs()
    X[y == 1, 2] = 5
    with pytest.raises(ValueError, match=r"class 'b'.*singular"):
        hp.QDA(pooling=0, shrinkage=0).fit(X, np.array(list("abc"))[y])


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_constant_column_is_ignored(kind):
    X, y = blobs(gap=1)
    model, plain = kind().fit(np.insert(X, 2, 0.1, axis=1), y), kind().fit(X, y)
    assert model.ignored_features_.tolist() == [2]
    for method in ("predict_proba", "score_samples", "predict"):
        close(getattr(model, method)(np.insert(X, 2, 1e9, axis=1)), getattr(plain, method)(X))


def redundant():
    X, y = blobs(gap=1)
    group = np.eye(3)[np.random.default_rng(1).integers(3, size=600)]
    yield np.c_[X, X[:, 1]], y
    yield np.c_[X, X[:, 0] + X[:, 3]], y
    yield np.c_[X, group], y
    yield np.c_[X, y, 3 * y + 1], y
    yield np.c_[X, np.eye(3)[y]], y
    yield np.c_[X + 1e7 * (y == 2)[:, None], X[:, 0] + 1e7 * (y == 2)], y


@pytest.mark.parametrize("kind", FULL)
@pytest.mark.parametrize(("X", "y"), list(redundant()))
def test_a_redundant_column_is_ignored(kind, X, y):
    model = kind().fit(X, y)
    assert model.ignored_features_.tolist() == [X.shape[1] - 1]
    close(model.predict_proba(X), kind().fit(X[:, :-1], y).predict_proba(X[:, :-1]))


@pytest.mark.parametrize("ratio", [1, 1e3, 1e5])
def test_start_end_and_duration(ratio):
    for seed in range(30):
        X, y = blobs(d=2, gap=0.5, seed=seed)
        start = X[:, 0] * ratio
        end = start + 1.5 * X[:, 1]
        assert hp.LDA().fit(np.c_[start, end, end - start], y).ignored_features_.tolist() == [2]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes])
def test_what_is_constant_inside_each_class_is_the_best_feature(kind):
    noise, y = blobs(gap=0)[0], np.arange(600) % 3
    tables = [np.c_[noise, y]] + [np.c_[noise, noise[:, 1] + 0.01 * y]] * (kind is not hp.NaiveBayes)
    for X in tables:
        assert kind().fit(X[:300], y[:300]).score(X[300:], y[300:]) == 1


@pytest.mark.parametrize("kind", [hp.QDA, hp.NaiveBayes])
def test_a_flag_that_is_flat_in_one_class_does_not_outvote_the_rest(kind):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    X = np.c_[rng.standard_normal((2000, 6)) * (1 + 2 * y[:, None]), y * (rng.random(2000) < 0.05)]
    assert kind().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.9


@pytest.mark.parametrize("kind", STREAMING)
def test_copies_and_weights_add_no_rank(kind):
    X, y = blobs(10, 50, gap=2)
    fresh = X + np.random.default_rng(0).standard_normal(X.shape)
    expected = kind().fit(X, y).predict_log_proba(fresh)
    models = [kind().fit(np.tile(X, (2, 1)), np.tile(y, 2)), kind().partial_fit(X, y).partial_fit(X, y)]
    for model in [*models, *(kind().fit(X, y, np.full(30, weight)) for weight in (2, 1 / 30, 1e6))]:
        close(model.predict_log_proba(fresh), expected)
        assert not len(model.ignored_features_)


def test_rows_made_from_fewer_rows_lose_no_column():
    X, y = blobs(5, 30)
    rng = np.random.default_rng(0)
    mixed = np.concatenate([rng.dirichlet(np.ones(5), 100) @ X[y == c] for c in range(3)])
    model = hp.LDA().fit(mixed, np.arange(3).repeat(100))
    assert not len(model.ignored_features_)
    assert model.shrinkage_ > 0


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_rare_classes_and_wide_rows(kind):
    X, y = blobs(40, 50, gap=25)
    rows = np.concatenate([np.flatnonzero(y == c)[:count] for c, count in enumerate([10, 10, 1])])
    assert kind().fit(X[rows], y[rows]).score(X, y) == 1
    one_each = [np.flatnonzero(y == c)[0] for c in range(3)]
    assert kind().fit(X[one_each], y[one_each]).score(X, y) > 0.95


def test_a_lone_row_fits_with_ddof_one():
    X, y = blobs()
    assert hp.QDA(ddof=1).fit(np.r_[X, [[99] * 4]], [*y, 3]).predict([[99] * 4]) == 3


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_nothing_to_fit(kind):
    X, y = blobs()
    for arguments, cause in [
        ((X, 0 * y), "one class"),
        ((X[:0], y[:0]), "no rows"),
        ((0 * X, y), "constant"),
        ((X, y, 0 * y), "weight zero"),
    ]:
        with pytest.raises(ValueError, match=cause):
            kind().fit(*arguments)


def test_rows_that_differ_only_in_the_sign_of_zero_are_copies():
    X, y = blobs(10, 30)
    X[X < 0] = 0.0
    doubled = hp.QDA().fit(np.r_[X, np.where(X == 0, -0.0, X)], np.r_[y, y])
    close(doubled.pooling_, hp.QDA().fit(X, y).pooling_)
