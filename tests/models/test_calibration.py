"""`calibrate`, against its formula in NumPy, and on rows that would ruin a temperature alone."""

import copy

import hajipata_rs as hp
import numpy as np
import pytest
import reference
import safetensors.numpy
from gaps_reference import with_gaps
from scipy.optimize import minimize
from scipy.special import log_softmax
from support import (
    CLASSIFIERS,
    STREAMING,
    bisect,
    blobs,
    close,
    extra_megabytes,
    float64_labels,
    linux_only,
    same,
)


def heavy_tailed():
    X, y = blobs(150, 6, gap=2)
    return X + np.random.default_rng(0).standard_t(3, X.shape), y


def rare_class(rows=6000):
    """A skewed class of one row in twenty, inside a skewed one."""
    y = np.arange(rows) % 20 == 0
    return np.exp(np.random.default_rng(0).normal(0.5 * y[:, None], 1, (rows, 8))), y


def calibration_of(model, folder):
    """The temperature, the start of the tail and the offsets, as its file has them."""
    model.save(folder / "model")
    arrays = safetensors.numpy.load_file(folder / "model")
    return model.temperature_, arrays.get("model.tail_start", [np.inf])[0], arrays.get("model.offsets", 0)


def log_posteriors(discriminants, temperature, tail_start, offsets):
    trails = (discriminants - discriminants.min(1, keepdims=True)) / 2
    softened = trails if np.isinf(tail_start) else tail_start * np.log1p(trails / tail_start)
    return log_softmax(offsets - softened / temperature, axis=1)


def log_loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)].mean()


@pytest.mark.parametrize("kind", STREAMING)
def test_it_minimises_the_log_loss_out_of_fold(kind, tmp_path):
    (X, y), scores = heavy_tailed(), np.empty((450, 3))
    folds = reference.folds_of(y, 5)
    for fold in range(5):
        scores[folds == fold] = kind().fit(X[folds != fold], y[folds != fold]).discriminants(X[folds == fold])

    def loss(parameters, tail_start):
        logs = log_posteriors(scores, np.exp(parameters[0]), tail_start, parameters[1:])
        return parameters[1:] @ parameters[1:] / 2 - logs[np.arange(len(y)), y].sum()

    temperature, tail_start, offsets = calibration_of(kind().fit(X, y).calibrate(X, y), tmp_path)
    best = {start: minimize(loss, np.zeros(4), start) for start in [*4.0 ** np.arange(-1, 6), np.inf]}
    close([np.log(temperature), *offsets], best[tail_start].x, 1e-3)
    assert best[tail_start].fun <= min(each.fun for each in best.values()) + np.isinf(tail_start)


@pytest.mark.parametrize("costs", [None, [[0, 1, 1], [6, 0, 6], [1, 1, 0]]])
@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA])
def test_what_it_changes(kind, costs, tmp_path, simd):
    X, y = heavy_tailed()
    model = kind(costs=costs, missing="use").fit(X, y)
    before, rows = copy.copy(model), with_gaps(X, 0.05)
    assert (before.temperature_ == 1) == (kind is not hp.MDA)
    logs = log_posteriors(before.discriminants(rows), *calibration_of(model.calibrate(X, y, 4), tmp_path))
    answers = logs.argmax(1) if costs is None else (np.exp(logs) @ costs).argmin(1)
    for calibrated in model, hp.load(tmp_path / "model"):
        close(calibrated.predict_proba(rows), np.exp(logs))
        close(calibrated.predict_log_proba(rows), logs)
        same(calibrated.predict(rows), answers)
        for smooth in None, 1:
            result = calibrated.classify(rows.reshape(15, 30, 6), posteriors=True, smooth=smooth)
            close(result.index.ravel(), answers)
            close(result.posteriors.reshape(-1, 3), np.exp(logs), 1e-6)
        result = calibrated.classify(rows)
        close(result.probability, np.exp(logs)[np.arange(len(X)), answers], 1e-6)
        close(result.distance, before.mahalanobis(rows)[np.arange(len(X)), answers], 1e-6)
        for unchanged in "discriminants", "mahalanobis", "score_samples", "decision_function":
            same(getattr(calibrated, unchanged)(rows), getattr(before, unchanged)(rows))
    assert model.fit(X, y).temperature_ == before.temperature_


@pytest.mark.parametrize("make", [hp.QDA, hp.LDA, lambda: hp.MDA(2)])
def test_labels_beside_a_calibrated_boundary_are_those_of_float64(make, simd):
    X, y = blobs(1200, 24, 5, gap=7)
    y[:600] = np.minimum(y[:600], 1)
    model = make().fit(X, y).calibrate(X, y)
    rows = np.vstack([X, bisect(model, X[:1000], 30)])
    assert (float64_labels(model, rows) != model.discriminants(rows).argmin(1)).any()
    same(model.predict(rows), float64_labels(model, rows))
    close(model.classify(rows).probability, model.predict_proba(rows).max(1), 1e-6)


def test_leaving_one_out_is_calibrated_too(tmp_path):
    X, y = heavy_tailed()
    model = hp.LDA().fit(X, y)
    scores = -2 * np.log(model.leave_one_out(X, y))
    expected = log_posteriors(scores, *calibration_of(model.calibrate(X, y), tmp_path))
    close(model.leave_one_out(X, y), np.exp(expected))


@pytest.mark.parametrize("cell", [999, -1e9])
@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes, hp.MDA])
def test_one_wild_cell_does_not_flatten_the_probabilities(kind, rows, cell):
    y = np.arange(rows + 1000) % 3
    X = np.random.default_rng(0).normal(2 * y[:, None], 1, (len(y), 5))
    X[4, 2] = cell
    model = kind().fit(X[:rows], y[:rows])
    if kind is not hp.MDA:
        model.calibrate(X[:rows], y[:rows])
    # The cell also costs the model itself a column, and the more the wilder it is. Flat answers score 1.1.
    assert log_loss(model, X[rows:], y[rows:]) < (0.2 if cell == 999 else 0.3)


@pytest.mark.parametrize("kind", [hp.QDA, hp.NaiveBayes])
def test_a_rare_class_gets_its_share(kind):
    X, y = rare_class()
    model = kind(costs=[[0, 1], [10, 0]]).fit(X[:3000], y[:3000]).calibrate(X[:3000], y[:3000])
    close(model.predict_proba(X[3000:])[:, 1].mean(), 0.05, 0.007)
    assert log_loss(model, X[3000:], y[3000:]) < -np.log([0.95, 0.05]) @ [0.95, 0.05]
    assert model.predict(X[3000:]).mean() < 0.25


def test_given_priors_and_weights_that_are_shares_are_honoured():
    X, y = rare_class()
    posteriors = hp.QDA(priors="equal").fit(X, y).calibrate(X, y).predict_proba(X)[:, 1]
    close((posteriors[y].mean() + posteriors[~y].mean()) / 2, 0.5, 0.02)
    shares = np.full(len(y), 1 / len(y))
    weighted = hp.QDA().fit(X, y, shares).calibrate(X, y, sample_weight=shares)
    close(weighted.predict_proba(X), hp.QDA().fit(X, y).calibrate(X, y).predict_proba(X), 1e-4)


def test_a_class_that_is_never_held_out_keeps_its_share(tmp_path):
    X, y = heavy_tailed()
    groups = np.where(y == 2, -1, np.arange(len(y)))
    assert calibration_of(hp.QDA().fit(X, y).calibrate(X, y, groups=groups), tmp_path)[2][2] == 0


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


@linux_only
def test_many_classes_take_no_memory_for_each_row():
    setup = """
        y = np.arange(30_000) % 3000
        X = np.random.default_rng(0).normal(np.c_[y % 55, y // 55], 0.4)
        model = hp.LDA().fit(X, y)
    """
    assert extra_megabytes(setup, "assert 0.8 < model.calibrate(X, y).temperature_ < 1.5") < 64
