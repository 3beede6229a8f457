"""What `predict` made: how much each class got, and how much is far from them all."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .. import NO_DATA, REJECTED, Classification
from .._base.arguments import Array
from .._base.text_table import table
from .feeds import Batch, Writer
from .figures import area_style

#: A member of a class lies about √d from it. A row this many times farther is far.
_FAR = 10
#: Where distances are not at hand, they are found for all of a small scene, of up to so many values.
_MOST_VALUES_MEASURED = 1 << 22
#: Beyond that, each batch is sampled for so many rows.
_SAMPLE_ROWS = 4000
_FEW_CODES = 20


class Tally:
    def __init__(self, writer: Writer, width: int) -> None:
        self._writer = writer
        self.far_distance = _FAR * math.sqrt(width)
        self._most_measured = _MOST_VALUES_MEASURED // width
        self._random = np.random.default_rng(0)
        #: The two codes without an answer are negative, and pick the last two entries.
        self._counts = np.zeros(len(writer.classes) + 2, np.int64)
        self._areas = np.zeros(len(self._counts))
        self.far = 0.0
        self._is_estimate = False

    @property
    def with_data(self) -> int:
        return int(self._counts.sum() - self._counts[NO_DATA])

    def _totals(self, index: Array, weights: Array | None = None) -> Array:
        # Comparing with each of a few codes is several times as fast as `bincount`.
        if weights is None and len(self._counts) <= _FEW_CODES:
            codes = np.roll(np.arange(len(self._counts)) - 2, -2).tolist()
            return np.array([np.count_nonzero(index == code) for code in codes])
        return np.roll(np.bincount(np.add(index, 2, dtype=np.intp).ravel(), weights, len(self._counts)), -2)

    def count(self, batch: Batch, answers: Classification) -> None:
        index = answers.index[batch.inner]
        self._counts += (counts := self._totals(index))
        if self._writer.areas:
            areas = self._writer.areas(batch)
            self._areas += counts * areas if isinstance(areas, float) else self._totals(index, areas.ravel())

    def count_far(self, distances: Array) -> None:
        self.far += np.count_nonzero(distances > self.far_distance)

    def sample_far(self, batch: Batch, answers: Classification, measure: Callable[[Array], Array]) -> None:
        """`measure` gives the distances of some rows."""
        has_data = answers.index[batch.inner] != NO_DATA
        if not (total := np.count_nonzero(has_data)):
            return
        if total > _SAMPLE_ROWS and self.with_data > self._most_measured:
            drawn = self._random.integers(has_data.size, size=_SAMPLE_ROWS * has_data.size // total)
            chosen, self._is_estimate = np.sort(drawn[has_data.ravel()[drawn]]), True
        else:
            chosen = np.flatnonzero(has_data)
        distances = measure(batch.rows[batch.inner][np.unravel_index(chosen, has_data.shape)])
        self.far += np.count_nonzero(distances > self.far_distance) * total / len(chosen)

    def far_text(self) -> str:
        return (
            f"{'about ' if self._is_estimate else ''}{self.far:,.0f} of the {self.with_data:,} "
            f"{self._writer.noun} with data ({100 * self.far / self.with_data:.3g}%) are far from every "
            f"class, at a distance over {self.far_distance:.3g}"
        )

    def text(self) -> str:
        writer = self._writer
        names = dict(enumerate(writer.classes))
        names |= {
            code: name
            for code, name in [(REJECTED, "(rejected)"), (NO_DATA, "(no data)")]
            if self._counts[code]
        }
        rows = [["class", writer.noun], *([name, f"{self._counts[k]:,}"] for k, name in names.items())]
        if writer.areas:
            style = area_style(self._areas[list(names)])
            areas = [f"area ({writer.area_unit})", *(format(self._areas[k], style) for k in names)]
            rows = [[*row, area] for row, area in zip(rows, areas, strict=True)]
        return table(rows)
