import hajipata_rs as hp
import numpy as np
import pytest
from support import STREAMING, blobs, close, same


@pytest.mark.parametrize("kind", STREAMING)
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_classes_may_arrive_in_any_order(kind, offset, simd):
    X, y = blobs(gap=1)
    X, names, model = X + offset, np.array(["m", "zz", "a"]), kind()
    for rows in np.split(np.argsort(y, kind="stable"), [0, 1, 150, 150, 420]):
        model.partial_fit(X[rows], names[y[rows]].tolist())
    expected = kind().fit(X, names[y])
    same(model.classes_, expected.classes_)
    close(model.discriminants(X), expected.discriminants(X), 1e-10)
    close(
        kind().fit_moments(hp.ClassMoments().update(X, names[y])).discriminants(X),
        expected.discriminants(X),
        1e-10,
    )


@pytest.mark.parametrize("kind", STREAMING)
def test_long_batches_are_merged(kind):
    X, y = blobs(40_000, 40, gap=1)
    close(
        kind().partial_fit(X[:9], y[:9]).partial_fit(X[9:], y[9:]).discriminants(X[:99]),
        kind().fit(X, y).discriminants(X[:99]),
        1e-10,
    )


def test_one_class_waits_for_more():
    X, y = blobs()
    model = hp.QDA().partial_fit(X[y == 0], y[y == 0], classes=[0, 1, 2])
    assert model.classes_.tolist() == [0]
    with pytest.raises(hp.NotFittedError, match="one class"):
        model.predict(X)
    assert model.partial_fit(X[y > 0], y[y > 0]).score(X, y) == hp.QDA().fit(X, y).score(X, y)


@pytest.mark.parametrize("rows", [600, 1_200_000])
def test_a_refused_batch_changes_nothing(rows):
    X, y = blobs()
    model = hp.QDA().fit(X, y)
    before, bad, labels = model.predict_proba(X), np.resize(X, (rows, 4)), np.resize(y + 1, rows)
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(bad, labels, classes=[0, 1, 2])
    for value in (np.nan, 1e200):
        bad[-1, 2] = value
        for call in (model.partial_fit, model.fit):
            with pytest.raises(ValueError, match=f"row {rows - 1}, column 2"):
                call(bad, labels)
    same(model.predict_proba(X), before)
    same(model.partial_fit(X[:0], y[:0]).partial_fit(X, y + 1, sample_weight=0 * y).predict_proba(X), before)


def test_a_model_and_its_moments_do_not_change_each_other():
    X, y = blobs()
    moments = hp.ClassMoments().update(X, y)
    model = hp.QDA().fit_moments(moments)
    moments.update(X, y)
    model.moments_.update(X, y)
    model.partial_fit(X[:3], y[:3])
    assert (moments.counts.sum(), model.counts_.sum()) == (1200, 603)


def test_settings_count_from_the_fit_that_follows_them():
    X, y = blobs()
    assert hp.QDA().partial_fit(X, y).set_params(shrinkage=0.5).shrinkage_ == 0


def test_moments_that_keep_too_little_are_refused():
    with pytest.raises(ValueError, match="'full'"):
        hp.QDA().fit_moments(hp.LDA().fit(*blobs()).moments_)
    with pytest.raises(TypeError, match="ClassMoments"):
        hp.QDA().fit_moments(hp.Moments())
    with pytest.raises(ValueError, match="from_parameters"):
        hp.LDA.from_parameters([[0], [1]], [[1]]).partial_fit([[0]], [0])
