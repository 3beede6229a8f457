"""Classifying a scene window by window, into the codes of a map."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._data.rows import read_rows, rows_from
from ..models import Model
from .pixels import PixelReader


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


def answered_windows(
    model: Model, codes: Array, reader: PixelReader, thresholds: dict[str, Any]
) -> Iterator[tuple[Any, Array]]:
    """Each window with its pixels' codes, which are 0 where there is no answer."""
    needs_only_classes = reader.stores_integers and all(value is None for value in thresholds.values())
    # The indices of missing and rejected pixels are negative, and find the two zeros at the end.
    codes_by_index = np.append(codes, np.zeros(2, codes.dtype))

    def answer(window: Any, pixels: Array) -> tuple[Any, Array]:
        if needs_only_classes:
            return window, _codes_alone(model, codes, pixels, reader.nodata)
        with rows_from(window.row_off, window.col_off, window.width):
            result = model.classify(pixels, axis=0, nodata=reader.nodata, **thresholds)
        return window, codes_by_index[result.index]

    # One window is classified while the next is read and the last is written.
    with ThreadPoolExecutor(1) as worker:
        pending: deque[Future[tuple[Any, Array]]] = deque()
        for window in reader.windows():
            pending.append(worker.submit(answer, window, reader.read(window)))
            if len(pending) == 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
