"""`classify`, which is the same for the classes of a classifier and the components of a mixture."""

from __future__ import annotations

from .. import _core
from .._base.arguments import Data, choice
from .._base.progress import Progress, reporting
from .._data.dispatch import PixelResults, per_pixel
from .._data.rows import Reading, read_table
from .._results.classification import Classification
from .estimator import Estimator
from .thresholds import Thresholds


def classify(
    estimator: Estimator[_core.Classifier],
    X: Data,
    reading: Reading,
    thresholds: Thresholds,
    progress: Progress,
) -> Classification:
    _, state = estimator._fitted()
    choice("missing", reading.missing, "raise", "skip")
    return Classification._of(
        state.classes, per_pixel(estimator, _answers, X, reading, progress, thresholds=thresholds)
    )


def _answers(
    estimator: Estimator[_core.Classifier],
    X: Data,
    reading: Reading,
    progress: Progress,
    thresholds: Thresholds,
) -> PixelResults:
    model, state = estimator._fitted()
    table = read_table(X, state.columns, reading)
    bounds = thresholds.for_classes(state.classes)
    with reporting(progress, table.rows.height) as report:
        index, probability, distance = model.classify(table.rows, table.shape, bounds, report)
    return PixelResults({"index": index, "probability": probability, "distance": distance}, table.shape)
