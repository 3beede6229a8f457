"""Posteriors out of fold."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from gaps_reference import with_gaps
from sklearn.base import clone
from support import CLASSIFIERS, blobs, close, extra_megabytes, linux_only


def by_hand(model, X, y, folds, **weights):
    posteriors = np.empty((len(X), len(set(y))))
    for fold in np.unique(folds):
        kept = {name: values[folds != fold] for name, values in weights.items()}
        posteriors[folds == fold] = (
            clone(model).fit(X[folds != fold], y[folds != fold], **kept).predict_proba(X[folds == fold])
        )
    return posteriors


@pytest.mark.parametrize("share", [0, 0.05])
@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
def test_each_fold_gets_a_model_of_the_same_settings(kind, share):
    X, y = blobs(60, gap=1.5)
    X, model = with_gaps(X, share), kind(priors="equal", missing="use")
    close(model.out_of_fold(X, y, folds=3), by_hand(model, X, y, reference.folds_of(y, 3)), 1e-6)
    assert not hasattr(model, "classes_")


def test_weights_images_and_rows_that_are_never_held_out():
    X, y = blobs(40, gap=1.5)
    weights = np.random.default_rng(0).uniform(1, 3, len(X))
    expected = by_hand(hp.LDA(), X, y, reference.folds_of(y, 5), sample_weight=weights)
    close(hp.LDA().out_of_fold(X, y, sample_weight=weights), expected)
    y[:2] = 7, -1
    image = hp.LDA().out_of_fold(X.T.reshape(4, 10, 12), y.reshape(10, 12), axis=0, unlabeled=-1)
    assert image.shape == (4, 10, 12)
    assert np.flatnonzero(np.isnan(image).any(0)).tolist() == [0, 1]


def test_groups_show_what_copies_of_a_row_hide():
    X, y = blobs(15, 20, 2, gap=0)
    groups = np.arange(len(X)).repeat(10)
    X, y = X[groups] + 0.01 * np.random.default_rng(0).standard_normal((300, 20)), y[groups]
    assert (hp.QDA().out_of_fold(X, y).argmax(1) == y).mean() > 0.95
    assert (hp.QDA().out_of_fold(X, y, groups=groups).argmax(1) == y).mean() < 0.75
    model = hp.QDA().fit(X, y)
    assert model.calibrate(X, y, groups=groups).classify(X).probability.mean() < 0.75
    assert model.calibrate(X, y).classify(X).probability.mean() > 0.95


@pytest.mark.parametrize("folds", [7, 150])
def test_many_folds_of_groups(folds):
    X, y = blobs(100, gap=1.5)
    groups = np.arange(300) // 2
    posteriors = hp.LDA().out_of_fold(X, y, folds, groups)
    assert np.isfinite(posteriors).all()
    if folds == 150:
        close(posteriors, by_hand(hp.LDA(), X, y, groups))


@linux_only
@pytest.mark.parametrize("groups", ["np.arange(1_000_000)[::-1]", "np.arange(1_000_000) / 2"])
def test_groups_take_few_bytes_a_row(groups):
    setup = f"""
        y, groups = np.arange(1_000_000) % 2, {groups}
        X = np.random.default_rng(0).normal(y[:, None])
    """
    assert extra_megabytes(setup, "hp.LDA().out_of_fold(X, y, groups=groups)") < 16 + 40


def test_bad_arguments():
    X, y = blobs(20)
    with pytest.raises(hp.NotFittedError):
        hp.QDA().calibrate(X, y)
    model = hp.QDA().fit(X, y)
    for arguments, cause in (
        ((X, y % 2), "every class"),
        ((X, y + 1), "not one of the classes"),
        ((X, y, 1), "folds"),
        ((X, y, 5, y), "two groups"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.calibrate(*arguments)
    assert model.temperature_ == 1
