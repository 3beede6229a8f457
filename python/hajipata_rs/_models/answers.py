"""`classify`, which is the same for the classes of a classifier and the components of a mixture."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Data, integer
from .._base.progress import Progress, reporting
from .._data.data_arrays import axis_number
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
    smooth: Any,
    posteriors: bool,
    measures: bool,
) -> Classification:
    _, state = estimator._fitted()
    radius = None
    if smooth is not None:
        radius, is_odd = divmod(integer("smooth", smooth, 1), 2)
        if not is_odd:
            raise ValueError(f"smooth must be odd, so that the window has a middle pixel, not {smooth}")
    options = {"thresholds": thresholds, "radius": radius, "wants_posteriors": bool(posteriors)}
    results = per_pixel(estimator, _answers, X, reading, progress, radius or 0, measures=measures, **options)
    return Classification._of(state.classes, results)


def _answers(
    estimator: Estimator[_core.Classifier],
    X: Data,
    reading: Reading,
    progress: Progress,
    thresholds: Thresholds,
    radius: int | None,
    wants_posteriors: bool,
    measures: bool,
) -> PixelResults:
    model, state = estimator._fitted()
    table = read_table(X, state.features, reading)
    if radius is not None and len(table.shape) != 2:
        raise ValueError(
            f"smooth needs pixels in two dimensions, but those of X have the shape {tuple(table.shape)}"
        )
    bounds = thresholds.for_classes(state.classes)
    with reporting(progress, table.rows.height) as report:
        index, probability, distance, posteriors = model.classify(
            table.rows, table.shape, bounds, radius or None, (bool(measures), wants_posteriors), report
        )
    parts = {"index": index} | ({"probability": probability, "distance": distance} if measures else {})
    if wants_posteriors:
        parts["posteriors"] = np.moveaxis(posteriors, -1, axis_number(X, reading.axis))
    return PixelResults(parts, table.shape)
