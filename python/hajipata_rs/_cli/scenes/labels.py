"""The labelled pixels of a scene, from a label raster."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array
from .grids import require_same_grid
from .notes import note
from .pixels import PixelReader


class Samples(NamedTuple):
    """Labelled pixels. Those with gaps are among them, so that the library can count what it leaves out."""

    #: Bands by pixels.
    pixels: Array
    labels: Array
    #: Each pixel's row × the scene's width + its column.
    places: Array


def check_label_raster(scene: Any, labels: Any) -> None:
    require_same_grid(scene, labels)
    if labels.count != 1:
        raise ValueError(f"a label raster has one band, but {labels.name} has {labels.count}")


def zero_is_a_class(labels: Any) -> bool:
    """0 marks unlabelled pixels, unless the raster declares another value for that."""
    return labels.nodata is not None and labels.nodata != 0


def _take(pixels: Array, positions: Array) -> Array:
    """Bands by pixels, for these positions in a window."""
    values = np.asarray(pixels).reshape(len(pixels), -1)
    mask = np.ma.getmask(pixels)
    if len(positions) < values.shape[1]:
        values = values.take(positions, axis=1)
    if not isinstance(mask, np.ndarray):
        return values
    return np.ma.array(values, mask=mask.reshape(len(pixels), -1).take(positions, axis=1))


def labelled_windows(reader: PixelReader, labels: Any, path: str) -> Iterator[Samples]:
    """The samples of each window that has any. The other windows of the scene are not read."""
    label_reader = PixelReader(labels, [1])
    has_met_zero = False
    for window in reader.windows():
        layer = label_reader.read(window)
        truth = np.asarray(layer).ravel()
        is_labelled = ~label_reader.gaps(layer).ravel()
        if not zero_is_a_class(labels):
            is_labelled &= truth != 0
        positions = np.flatnonzero(is_labelled)
        if not len(positions):
            continue
        truth = truth[positions]
        if not has_met_zero and not truth.all():
            has_met_zero = True
            note(f"0 is a class in {path}, because its no-data value is {labels.nodata:g}")
        # Each line of the window starts this much later in the scene than it would in the window alone.
        skipped_per_line = labels.width - window.width
        places = positions + (window.row_off * labels.width + window.col_off)
        if skipped_per_line:
            places += positions // window.width * skipped_per_line
        yield Samples(_take(reader.read(window), positions), truth, places)


def joined(parts: list[Samples]) -> Samples:
    """All the samples, line by line: folds follow this order, which must not depend on the file's tiling."""
    concatenate: Any = np.ma.concatenate
    pixels = concatenate([part.pixels for part in parts], axis=1)
    labels = np.concatenate([part.labels for part in parts])
    places = np.concatenate([part.places for part in parts])
    order = places.argsort()
    return Samples(pixels[:, order], labels[order], places[order])


@contextlib.contextmanager
def naming_pixels(samples: Samples, scene_width: int) -> Iterator[None]:
    """Make an error about a row of `samples` name its pixel."""

    def pixel(match: re.Match[str]) -> str:
        row, column = divmod(int(samples.places[int(match[1])]), scene_width)
        return f"at pixel ({row}, {column})"

    try:
        yield
    except ValueError as error:
        error.args = (re.sub(r"at row (\d+)", pixel, str(error), count=1),)
        raise
