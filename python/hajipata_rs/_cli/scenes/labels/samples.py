"""Labelled pixels, whatever kind of file labelled them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...._base.arguments import Array
from ..pixels import PixelReader


class Samples(NamedTuple):
    """Labelled pixels. Those with gaps are among them, so that the library can count what it leaves out."""

    #: Bands by pixels.
    pixels: Array
    labels: Array
    #: Each pixel's row × the scene's width + its column.
    places: Array
    #: The number of each pixel's polygon or point. A label raster has no groups.
    groups: Array | None


def _take(pixels: Array, positions: Array) -> Array:
    """Bands by pixels, for these positions in a window."""
    values = np.asarray(pixels).reshape(len(pixels), -1)
    mask = np.ma.getmask(pixels)
    values = values.take(positions, axis=1)
    if not isinstance(mask, np.ndarray):
        return values
    return np.ma.array(values, mask=mask.reshape(len(pixels), -1).take(positions, axis=1))


def read_samples(
    reader: PixelReader, window: Any, positions: Array, labels: Array, groups: Array | None = None
) -> Samples:
    """`positions` count the window's pixels line by line."""
    width = reader.grid.width
    # Each line of the window starts this much later in the scene than it would in the window alone.
    skipped_per_line = width - window.width
    places = positions + (window.row_off * width + window.col_off)
    if skipped_per_line:
        places += positions // window.width * skipped_per_line
    return Samples(_take(reader.read(window), positions), labels, places, groups)
