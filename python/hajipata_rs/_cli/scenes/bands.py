"""What each band of a scene holds: measurements, opacity, or nothing."""

from __future__ import annotations

import contextlib
import enum
import itertools
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ... import Band
from .pixels import PixelReader
from .scene import Layer, Scene
from .windows import windows


class Content(enum.Enum):
    MEASUREMENTS = enum.auto()
    OPACITY = enum.auto()
    #: Tagged as alpha and 0 everywhere: a scene that is all transparent, or infrared over water.
    ZEROS = enum.auto()


class SceneBand(NamedTuple):
    #: Counted from 1, across the scene's files.
    number: int
    name: str | None
    scale: float
    offset: float
    #: GDAL's colour interpretation, such as "red" or "alpha".
    colour: str
    content: Content
    #: Whether an ENVI header lists it among the bad bands.
    is_bad: bool
    layer: Layer
    #: In a scene of several files, its file's name, with the band's number there if that has several.
    file: str | None

    @property
    def is_tagged_alpha(self) -> bool:
        return self.colour == "alpha"

    def recorded(self, feature: int | None) -> Band:
        """What a model remembers of it."""
        nodata = self.layer.nodata if self.layer.given_nodata is None else self.layer.given_nodata
        return Band(self.number, self.name, self.scale, self.offset, self.file, feature, nodata)

    def __str__(self) -> str:
        return str(self.recorded(None))


def _content_of_alpha(layer: Layer) -> Content:
    """GDAL tags the last of four byte bands as alpha unless told otherwise, so the tag alone proves nothing.

    Opacity is at its highest in most of the pixels that show at all, even where edges fade. A measurement
    is not.
    """
    highest = 0
    at_highest = 0
    visible = 0
    for window in windows(layer.raster, layer.dtype.itemsize):
        values = layer.raster.read(layer.number, window=window)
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


def _file_of(layer: Layer) -> str:
    name = os.path.basename(layer.path)
    return name if layer.raster.count == 1 else f"{name}:{layer.number}"


def _are_bad(raster: Any) -> list[bool]:
    """ENVI's `bbl` has a multiplier for each band, which is 0 for a bad one. GDAL hands it on as text."""
    text = {key.lower(): value for key, value in raster.tags(ns="ENVI").items()}.get("bbl")
    if text is None:
        return [False] * int(raster.count)
    with contextlib.suppress(ValueError):
        if len(flags := [float(flag) == 0 for flag in text.strip("{ ,}").split(",")]) == raster.count:
            return flags
    raise ValueError(
        f"bbl in the header of {raster.name} must have a 0 or a 1 for each of {raster.count} bands"
    )


def describe_bands(scene: Scene) -> list[SceneBand]:
    declared = itertools.chain.from_iterable(
        zip(raster.scales, raster.offsets, raster.colorinterp, _are_bad(raster), strict=True)
        for raster in scene.rasters
    )
    bands = []
    for number, (layer, about) in enumerate(zip(scene.layers, declared, strict=True), 1):
        scale, offset, colour, is_bad = about
        content = _content_of_alpha(layer) if colour.name == "alpha" else Content.MEASUREMENTS
        file = _file_of(layer) if len(scene.rasters) > 1 else None
        bands.append(SceneBand(number, layer.name, scale, offset, colour.name, content, is_bad, layer, file))
    return bands


def layers_in(bands: list[SceneBand]) -> list[Layer]:
    return [band.layer for band in bands]


def empty_bands(
    bands: list[SceneBand], alpha: list[SceneBand], likely_windows: Iterable[Any] = ()
) -> list[SceneBand]:
    """Those of `bands` that have no data anywhere. The first window usually shows that there are none."""
    reader = PixelReader(layers_in(bands), layers_in(alpha))
    is_empty = np.ones(len(bands), bool)
    for window in itertools.chain(likely_windows, reader.windows()):
        pixels = reader.read(window)
        for position in np.flatnonzero(is_empty):
            is_empty[position] = reader.gaps(pixels[position]).all()
        if not is_empty.any():
            break
    return [band for band, empty in zip(bands, is_empty, strict=True) if empty]


def bands_named(name: str | None, bands: list[SceneBand]) -> list[SceneBand]:
    """An exact name wins over one in another case."""
    alike = [band for band in bands if name and band.name and band.name.casefold() == name.casefold()]
    return [band for band in alike if band.name == name] or alike
