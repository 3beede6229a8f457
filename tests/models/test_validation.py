"""Choosing and checking a model."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from sklearn import metrics
from support import STREAMING, blobs, close, extra_megabytes, linux_only, same


@pytest.mark.parametrize("is_weighted", [False, True])
def test_rda_against_refitting(is_weighted):
    X, y = blobs(23, 6, gap=1)
    weights = np.random.default_rng(0).uniform(1, 2, len(y)) if is_weighted else np.ones(len(y))
    costs = np.array([[0, 1, 4], [2, 0, 1], [1, 3, 0]]) if is_weighted else 1 - np.eye(3)
    model, folds = (
        hp.RDA(costs=costs if is_weighted else None, folds=4).fit(X, y, weights),
        reference.folds_of(y, 4),
    )
    trials = list(zip(*(model.cv_results_[name] for name in ("pooling", "shrinkage", "error")), strict=True))
    assert len(trials) == 72
    for pooling, shrinkage, error in trials:
        total = 0
        for held in (folds == fold for fold in range(4)):
            fitted = reference.Model(
                "QDA", X[~held], y[~held], weights[~held], pooling=pooling, shrinkage=shrinkage
            )
            total += weights[held] @ costs[y[held], (fitted.predict_proba(X[held]) @ costs).argmin(1)]
        close(error, total / weights.sum())
    pooling, shrinkage, _ = max(trials, key=lambda trial: (-round(trial[2], 12), *trial[:2]))
    close(
        model.covariances_,
        reference.Model("QDA", X, y, weights, pooling=pooling, shrinkage=shrinkage).covariances,
    )
    assert not hasattr(model, "partial_fit")
    assert not hasattr(model, "fit_moments")


def test_rda_leaves_out_a_class_of_weight_zero():
    X, y = blobs(gap=1)
    close(hp.RDA().fit(X, y, y != 1).predict_proba(X), hp.RDA().fit(X[y != 1], y[y != 1]).predict_proba(X))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize("ddof", [0, 1])
def test_leave_one_out_against_refitting(kind, ddof, simd):
    X, y = blobs(21, 3, gap=1)
    model, others = kind(ddof=ddof).fit(X, y), ~np.eye(len(y), dtype=bool)
    refits = (
        reference.Model(kind.__name__, X[rows], y[rows], ddof=ddof, priors=model.priors_) for rows in others
    )
    close(
        model.leave_one_out(X, y),
        [refit.predict_proba(row[None])[0] for refit, row in zip(refits, X, strict=True)],
    )


@pytest.mark.parametrize(
    "model",
    [
        hp.QDA(),
        hp.LDA(),
        hp.QDA(pooling=0.3, shrinkage=0, ddof=1),
        hp.QDA(pooling=0, shrinkage=0.2),
        hp.QDA(pooling=1, shrinkage=1),
        hp.LDA(shrinkage=0.4, ddof=1),
    ],
    ids=repr,
)
def test_leave_one_out_of_a_regularised_model_against_refitting(model, simd):
    X, y = blobs(12, 7, gap=1)
    model.fit(np.c_[X + 1e5, np.ones(36)], y)
    target = np.diag(np.diag(reference.Model("LDA", X, y, ddof=model.ddof).pooled))
    pooling, expected = getattr(model, "pooling_", 1.0), []
    for row, others in zip(X, ~np.eye(36, dtype=bool), strict=True):
        refit = reference.Model(
            "QDA", X[others], y[others], ddof=model.ddof, priors=model.priors_, pooling=pooling
        )
        refit.covariances = (1 - model.shrinkage_) * refit.covariances + model.shrinkage_ * target
        expected.append(refit.predict_proba(row[None])[0])
    close(model.leave_one_out(np.c_[X + 1e5, np.ones(36)], y), expected, 1e-8)


def test_leave_one_out_refuses():
    X, y = blobs(20, 3)
    lone, few = np.r_[X, [[9, 9, 9]]], np.r_[X, 50 + np.eye(4, 3)]
    cases = [
        (hp.QDA().fit(X, y), X[1:], y[1:], "fitted on"),
        (hp.QDA().fit(X, y), X + 1, y, "fitted on"),
        (hp.LDA().fit(lone, [*y, 3]), lone, [*y, 3], "class 3 would be empty without row 60"),
        (
            hp.QDA(pooling=0, shrinkage=0).fit(few, [*y, 3, 3, 3, 3]),
            few,
            [*y, 3, 3, 3, 3],
            "singular covariance without row 60",
        ),
    ]
    for model, rows, labels, cause in cases:
        with pytest.raises(ValueError, match=cause):
            model.leave_one_out(rows, labels)


@pytest.mark.parametrize("kind", STREAMING)
def test_distance_threshold_against_refitting(kind):
    X, y = blobs(gap=1)
    distances, folds = [], reference.folds_of(y, 3)
    for held in (folds == fold for fold in range(3)):
        fitted = reference.Model(kind.__name__, X[~held], y[~held])
        distances += list(fitted.mahalanobis(X[held])[np.arange(held.sum()), fitted.predict(X[held])])
    close(kind().fit(X, y).distance_threshold(X, y, rate=0.05, folds=3), np.quantile(distances, 0.95))


def test_evaluate_against_scikit_learn():
    truth, predicted = np.array(list("abcd"))[np.random.default_rng(0).integers([[3], [4]], size=(2, 500))]
    report = hp.evaluate(truth[:99], predicted[:99]) + hp.evaluate(truth[99:], predicted[99:])
    assert report.classes.tolist() == list("abcd")
    close(report.confusion, metrics.confusion_matrix(truth, predicted))
    close(
        [report.accuracy, report.kappa],
        [metrics.accuracy_score(truth, predicted), metrics.cohen_kappa_score(truth, predicted)],
    )
    close(report.recall, metrics.recall_score(truth, predicted, average=None, zero_division=np.nan))
    close(report.precision, metrics.precision_score(truth, predicted, average=None))
    assert f"{report.kappa:.4f}" in str(report)


def test_evaluate_on_rasters_and_results():
    truth = np.array([[0, 1, 1], [2, 2, 2]])
    with pytest.raises(ValueError, match=r"unlabeled=0.*unlabeled=None"):
        hp.evaluate(truth, truth)
    report = hp.evaluate(truth, [[5, 1, 0], [2, 1, 2]], unlabeled=0)
    assert (report.classes.tolist(), report.confusion.tolist(), report.no_data) == (
        [1, 2],
        [[1, 0], [1, 2]],
        1,
    )
    model = hp.LDA.from_parameters([[0], [9]], [[1]], classes=[1, 2])
    result = model.classify(np.array([[np.nan, 0, np.nan], [9, 99, 0]])[..., None], max_distance=5)
    report = hp.evaluate(truth, result, unlabeled=0)
    assert (report.confusion.tolist(), report.rejected, report.no_data) == ([[1, 0], [1, 1]], 1, 1)
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(6,\)"):
        hp.evaluate(truth, truth.ravel(), unlabeled=0)
    assert np.isnan(hp.evaluate([], []).accuracy)


@pytest.mark.parametrize("count", [21, 150, 1500])
def test_evaluate_with_many_classes(count):
    truth = np.arange(10 * count) % count
    predicted = np.where(truth == 7, 9, truth)
    predicted[[3, 3 + count]], predicted[5], truth[11] = 4, -1, -1
    report = hp.evaluate(truth[:99], predicted[:99], -1) + hp.evaluate(truth[99:], predicted[99:], -1)
    lines = [" ".join(line.split()) for line in str(report).splitlines()]
    assert len(lines) < 30
    assert lines[:4] == [
        f"The worst of {count} classes:",
        "class rows recall precision",
        "7 10 0.0000 nan",
        "3 10 0.8000 1.0000",
    ]
    assert lines[-5:-2] == ["truth predicted rows", "7 9 10", "3 4 2"]
    assert lines[-1].endswith(f"12 errors in {10 * count - 2} rows; 0 rejected, 1 no data")
    kept = (truth >= 0) & (predicted >= 0)
    close(report.kappa, metrics.cohen_kappa_score(truth[kept], predicted[kept]))
    same(report.confusion, metrics.confusion_matrix(truth[kept], predicted[kept]))
    assert "No confusions" in str(hp.evaluate(truth, truth))


def test_a_report_follows_its_matrix():
    report = hp.evaluate([0, 0, 1], [0, 1, 1])
    report.confusion[0, 1] = 0
    assert (report + hp.Report(np.array([1, 2]), np.array([[1, 0], [0, 1]]), 0, 0)).accuracy == 1
    assert "truth \\ predicted" in str(hp.evaluate(range(20), range(20)))


@linux_only
def test_evaluate_keeps_no_matrix_until_it_is_asked_for():
    setup = "truth, predicted = np.random.default_rng(0).integers(0, 5000, (2, 50_000))"
    assert extra_megabytes(setup, "str(hp.evaluate(truth, predicted) + hp.evaluate(truth, truth))") < 50
