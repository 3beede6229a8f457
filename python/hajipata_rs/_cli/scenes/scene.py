"""A scene: the bands of one or more files on one grid, and the masks that the user gave."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array
from ..arguments import masks_of
from .grids import require_same_grid
from .opening import file_and_part, gdal_session, open_checked


class Layer(NamedTuple):
    """A band of one file."""

    path: str
    raster: Any
    #: In that file, counted from 1 as GDAL does.
    number: int
    #: The value of --nodata, which counts beside the file's own.
    given_nodata: float | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(self.raster.dtypes[self.number - 1])
        return dtype

    @property
    def nodata(self) -> float | None:
        value: float | None = self.raster.nodatavals[self.number - 1]
        return value

    @property
    def name(self) -> str | None:
        name = (self.raster.descriptions[self.number - 1] or "").strip()
        # These two formats have no way to leave a band unnamed.
        placeholders = {"ENVI": f"Band {self.number}", "HFA": f"Layer_{self.number}"}
        return name if name and name != placeholders.get(self.raster.driver) else None

    def is_also(self, other: Layer) -> bool:
        return self.number == other.number and os.path.samefile(self.path, other.path)


class Mask(NamedTuple):
    layer: Layer
    #: The values that hide a pixel. None stands for all but 0.
    values: list[float] | None

    def hidden(self, window: Any) -> Array:
        stored = self.layer.raster.read(self.layer.number, window=window)
        if self.values is None:
            return np.asarray(stored != 0)
        # Python's floats are compared in the band's own precision, so 0.1 finds a float32.
        return np.asarray(np.logical_or.reduce([stored == value for value in self.values]))


class Scene(NamedTuple):
    #: What messages call it.
    name: str
    rasters: list[Any]
    layers: list[Layer]
    masks: list[Mask]
    #: Closes whatever else is opened for the work on this scene.
    session: contextlib.ExitStack

    @property
    def grid(self) -> Any:
        """The raster whose size and georeferencing stand for all."""
        return self.rasters[0]


def layers_of(path: str, raster: Any, given_nodata: float | None = None) -> list[Layer]:
    return [Layer(path, raster, number, given_nodata) for number in raster.indexes]


def _mask_layer(text: str, grid: Any, session: contextlib.ExitStack) -> Layer:
    path, band = file_and_part(text)
    raster = open_checked(path, session)
    require_same_grid(grid, raster, "the mask is on another grid than the scene")
    layers = layers_of(path, raster)
    if band is not None:
        layers = [layer for layer in layers if band in (str(layer.number), layer.name)]
    if len(layers) != 1:
        names = [name for layer in layers_of(path, raster) if (name := layer.name)]
        raise ValueError(
            f"--mask {text} must name one band, as in {path}:1, but it fits {len(layers)} of the file's "
            f"{raster.count}" + (f", whose names are {names}" if names else "")
        )
    return layers[0]


def _refuse_repeats(paths: list[str]) -> None:
    real_paths = list(map(os.path.realpath, paths))
    for path, real_path in zip(paths, real_paths, strict=True):
        if real_paths.count(real_path) > 1:
            raise ValueError(f"{path} is given twice as a file of the scene")


@contextlib.contextmanager
def opened_scene(options: Namespace) -> Iterator[Scene]:
    paths = options.files
    _refuse_repeats(paths)
    name = paths[0] if len(paths) == 1 else "the scene"
    with gdal_session(name) as session:
        rasters = [open_checked(path, session) for path in paths]
        for raster in rasters[1:]:
            require_same_grid(rasters[0], raster, "the scene's files are on different grids")
        files = zip(paths, rasters, strict=True)
        layers = [layer for path, raster in files for layer in layers_of(path, raster, options.nodata)]
        masks = [Mask(_mask_layer(text, rasters[0], session), values) for text, values in masks_of(options)]
        yield Scene(name, rasters, layers, masks, session)
