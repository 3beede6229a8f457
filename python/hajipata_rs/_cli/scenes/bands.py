"""What each band of a scene holds: measurements, opacity, or nothing."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np

from .pixels import PixelReader
from .windows import windows


class Content(enum.Enum):
    MEASUREMENTS = enum.auto()
    OPACITY = enum.auto()
    #: Tagged as alpha and 0 everywhere: a scene that is all transparent, or infrared over water.
    ZEROS = enum.auto()


class Band(NamedTuple):
    #: Counted from 1, as GDAL does.
    number: int
    name: str | None
    scale: float
    offset: float
    #: GDAL's colour interpretation, such as "red" or "alpha".
    colour: str
    content: Content

    @property
    def is_tagged_alpha(self) -> bool:
        return self.colour == "alpha"

    def __str__(self) -> str:
        return f"band {self.number} ({self.name!r})" if self.name else f"band {self.number}"


def _content_of_alpha(scene: Any, number: int) -> Content:
    """GDAL tags the last of four byte bands as alpha unless told otherwise, so the tag alone proves nothing.

    Opacity is at its highest in most of the pixels that show at all, even where edges fade. A measurement
    is not.
    """
    highest = 0
    at_highest = 0
    visible = 0
    for window in windows(scene, np.dtype(scene.dtypes[number - 1]).itemsize):
        values = scene.read(number, window=window)
        visible += int(np.count_nonzero(values > 0))
        # Unlike max, fmax passes over NaN.
        peak = np.fmax.reduce(values, axis=None)
        if peak > highest:
            highest, at_highest = peak, 0
        if highest > 0:
            at_highest += int(np.count_nonzero(values == highest))
    if not visible:
        return Content.ZEROS
    return Content.OPACITY if at_highest > visible / 2 else Content.MEASUREMENTS


def describe_bands(scene: Any) -> list[Band]:
    bands = []
    for number, description, scale, offset, colour in zip(
        scene.indexes, scene.descriptions, scene.scales, scene.offsets, scene.colorinterp, strict=True
    ):
        name = (description or "").strip() or None
        content = _content_of_alpha(scene, number) if colour.name == "alpha" else Content.MEASUREMENTS
        bands.append(Band(number, name, scale, offset, colour.name, content))
    return bands


def numbers_of(bands: list[Band]) -> list[int]:
    return [band.number for band in bands]


def empty_bands(scene: Any, bands: list[Band], alpha: list[Band]) -> list[Band]:
    """Those of `bands` that have no data anywhere. The first window usually shows that there are none."""
    reader = PixelReader(scene, numbers_of(bands), numbers_of(alpha))
    is_empty = np.ones(len(bands), bool)
    for window in reader.windows():
        pixels = reader.read(window)
        for position in np.flatnonzero(is_empty):
            is_empty[position] = reader.gaps(pixels[position]).all()
        if not is_empty.any():
            break
    return [band for band, empty in zip(bands, is_empty, strict=True) if empty]


def listed(bands: list[Band]) -> str:
    """For a message. A hyperspectral scene can have dozens of empty bands."""
    shown = ", ".join(map(str, bands[:8]))
    return shown if len(bands) <= 8 else f"{shown} and {len(bands) - 8} more"
