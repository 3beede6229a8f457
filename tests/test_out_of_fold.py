"""Posteriors out of fold, and calibration."""

import copy

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from gaps_reference import with_gaps
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from support import CLASSIFIERS, STREAMING, blobs, close, same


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
    assert model.calibrate(X, y, groups=groups).temperature_ > 10 * model.calibrate(X, y).temperature_


def heavy_tailed():
    X, y = blobs(150, 6, gap=2)
    return X + np.random.default_rng(0).standard_t(2, X.shape), y


@pytest.mark.parametrize("kind", STREAMING)
def test_the_temperature_minimises_the_log_loss_out_of_fold(kind):
    (X, y), logs = heavy_tailed(), np.empty((450, 3))
    folds = reference.folds_of(y, 5)
    for fold in range(5):
        logs[folds == fold] = (
            kind().fit(X[folds != fold], y[folds != fold]).predict_log_proba(X[folds == fold])
        )

    def loss(log_temperature):
        return -log_softmax(logs / np.exp(log_temperature), axis=1)[np.arange(len(y)), y].mean()

    best = minimize_scalar(loss, bounds=(-3, 8), options={"xatol": 1e-9}).x
    close(kind().fit(X, y).calibrate(X, y).temperature_, np.exp(best), 1e-5)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
def test_what_the_temperature_changes(kind, tmp_path):
    X, y = heavy_tailed()
    costs = np.array([[0, 1, 1], [6, 0, 6], [1, 1, 0]])
    model = kind(costs=costs).fit(X, y)
    before = copy.copy(model)
    assert (before.temperature_ == 1) == (kind is not hp.MDA)
    model.calibrate(X, y, folds=4).save(tmp_path / "model")
    assert model.temperature_ != before.temperature_
    posteriors = softmax(-before.discriminants(X) / 2 / model.temperature_, axis=1)
    for calibrated in model, hp.load(tmp_path / "model"):
        close(calibrated.predict_proba(X), posteriors)
        close(
            calibrated.predict_log_proba(X), log_softmax(-before.discriminants(X) / 2 / model.temperature_, 1)
        )
        same(calibrated.predict(X), (posteriors @ costs).argmin(1))
        result = calibrated.classify(X, posteriors=True)
        close(result.probability, posteriors[np.arange(len(X)), result.index], 1e-6)
        close(result.posteriors, posteriors, 1e-6)
        for unchanged in "discriminants", "mahalanobis", "score_samples", "decision_function":
            same(getattr(calibrated, unchanged)(X), getattr(before, unchanged)(X))
    assert model.fit(X, y).temperature_ == before.temperature_


def test_more_rows_undo_the_calibration():
    X, y = heavy_tailed()
    assert hp.QDA().fit(X, y).calibrate(X, y).partial_fit(X[:9], y[:9]).temperature_ == 1


def test_rows_without_any_error_leave_the_temperature_alone():
    X, y = blobs(gap=30)
    assert hp.QDA().fit(X, y).calibrate(X, y).temperature_ == 1


def test_many_rows_are_calibrated_on_a_sample():
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=300_000)
    # Four copies of a feature make naive Bayes four times too sure.
    X = (y + 2 * rng.standard_normal(len(y)))[:, None].repeat(4, axis=1)
    close(hp.NaiveBayes().fit(X, y).calibrate(X, y).temperature_, 4, 0.01)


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
