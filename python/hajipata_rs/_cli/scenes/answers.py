"""Classifying a scene window by window, into the layers of its outputs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array
from ..._data.rows import read_rows
from ..models import Model
from ..places import rows_from
from .pixels import PixelReader
from .windows import with_margin

#: A window, and for each output its bands there.
Answer = tuple[Any, list[Array]]


class Question(NamedTuple):
    """What is asked of each pixel."""

    thresholds: dict[str, Any]
    missing: str
    smooth: int | None
    wants_probabilities: bool
    wants_confidence: bool

    @property
    def margin(self) -> int:
        """How far the neighbours that count for a pixel reach."""
        return (self.smooth or 1) // 2

    @property
    def needs_only_classes(self) -> bool:
        has_thresholds = any(value is not None for value in self.thresholds.values())
        return not (has_thresholds or self.margin or self.wants_probabilities or self.wants_confidence)


def _codes_alone(model: Model, codes: Array, pixels: Array, nodata: int | None) -> Array:
    """Integer pixels can all be scored, missing or not, so the much cheaper `predict` will do."""
    values = np.asarray(pixels)
    core, _ = model._fitted()
    rows = read_rows(values.reshape(len(values), -1).T)
    answers: Array = core.predict(rows, codes).reshape(values.shape[1:])
    if nodata is not None:
        for band in values:
            answers *= band != nodata
    if np.ma.isMaskedArray(pixels):
        answers *= ~np.ma.getmaskarray(pixels).any(axis=0)
    return answers


def _has_incomplete_pixels(reader: PixelReader, pixels: Array) -> bool:
    """Whether any pixel has some of its bands but not all."""
    gaps = reader.gaps(pixels)
    return bool((gaps.any(axis=0) != gaps.all(axis=0)).any())


def answered_windows(model: Model, codes: Array, reader: PixelReader, question: Question) -> Iterator[Answer]:
    """The outputs are the map, which is 0 where there is no answer, then probabilities and confidence."""
    # The indices of missing and rejected pixels are negative, and find the two zeros at the end.
    codes_by_index = np.append(codes, np.zeros(2, codes.dtype))
    can_be_quick = reader.stores_integers and question.needs_only_classes
    asked: dict[str, Any] = question.thresholds | {
        "missing": question.missing,
        "smooth": question.smooth,
        "posteriors": question.wants_probabilities,
    }

    def answer(window: Any, wider: Any, pixels: Array) -> Answer:
        if can_be_quick and (question.missing == "skip" or not _has_incomplete_pixels(reader, pixels)):
            return window, [_codes_alone(model, codes, pixels, reader.nodata)[None]]
        with rows_from(wider.row_off, wider.col_off, wider.width):
            result = model.classify(pixels, axis=0, nodata=reader.nodata, **asked)
        top, left = window.row_off - wider.row_off, window.col_off - wider.col_off
        inner = np.s_[..., top : top + window.height, left : left + window.width]
        layers = [codes_by_index.take(result.index[inner])[None]]
        if result.posteriors is not None:
            layers.append(np.ascontiguousarray(result.posteriors[inner]))
        if question.wants_confidence:
            layers.append(np.stack([result.probability[inner], result.distance[inner]]))
        return window, layers

    holds_posteriors = question.margin or question.wants_probabilities
    # One window is classified while the next is read and the last is written. GDAL stays on this thread.
    with ThreadPoolExecutor(1) as worker:
        pending: deque[Future[Answer]] = deque()
        for window in reader.windows(4 * len(codes) if holds_posteriors else 0):
            wider = with_margin(window, question.margin, reader.grid)
            pending.append(worker.submit(answer, window, wider, reader.read(wider)))
            if len(pending) == 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
