"""Labels from polygons and points."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...._base.arguments import Array
from ...._base.errors import require
from ...notes import note
from ...progress import tracked
from ..pixels import PixelReader
from ..scene import Scene
from .field import comparable
from .placing import Hits, Placement
from .reprojecting import in_scene_system
from .samples import Samples, read_samples
from .vector_file import Shapes


def _window_around(hits: Hits) -> Any:
    spans = [(int(lines.min()), int(lines.max()) + 1) for lines in (hits.rows, hits.columns)]
    return require("rasterio.windows", "raster").Window.from_slices(*spans)


def _extent(bounds: Any, crs: Any) -> str:
    left, bottom, right, top = bounds
    return f"x {left:.8g} to {right:.8g} and y {bottom:.8g} to {top:.8g} in {crs}"


class LabelShapes:
    def __init__(self, shapes: Shapes, scene: Scene) -> None:
        self._shapes = in_scene_system(shapes, scene)
        self._scene_name = scene.name
        self._placement = Placement(self._shapes, scene.grid)
        self._squares = self._placement.squares()
        if not self._squares:
            bounds = require("shapely", "raster").total_bounds(shapes.parts)
            raise ValueError(
                f"all of {shapes.path} lies outside {scene.name}: it spans {_extent(bounds, shapes.crs)}, "
                f"and the scene {_extent(scene.grid.bounds, scene.grid.crs)}"
            )
        self.has_polygons = bool((self._placement.is_near & ~self._placement.is_point).any())
        #: Whether each feature has labelled a pixel so far.
        self._has_pixels = np.zeros(len(shapes.class_of_feature), bool)
        self._contested = 0

    def likely_windows(self) -> Iterator[Any]:
        """The windows that hold labels."""
        return (_window_around(hits) for hits in self._placement.hits(self._squares) if len(hits.rows))

    def training_samples(self, reader: PixelReader) -> Iterator[Samples]:
        """Only the windows that hold labels are read. A class without a pixel is an error, at the end."""
        yield from self._samples(reader, self._shapes.classes)
        self._refuse_classes_without_pixels()
        self._note_losses()

    def reference_samples(self, reader: PixelReader, classes: Array, owner: str) -> Iterator[Samples]:
        """Samples whose labels compare with the `classes` of a model or a map, which is their `owner`."""
        yield from self._samples(reader, comparable(self._shapes.classes, classes, self._shapes.path, owner))
        if not self._has_pixels.any():
            self._refuse_classes_without_pixels()
        self._note_losses()

    def _samples(self, reader: PixelReader, classes: Array) -> Iterator[Samples]:
        for hits in tracked(self._placement.hits(self._squares), lambda _: 1, len(self._squares), "windows"):
            self._contested += hits.contested
            if not len(hits.rows):
                continue
            self._has_pixels[hits.features] = True
            window = _window_around(hits)
            positions = (hits.rows - window.row_off) * window.width + (hits.columns - window.col_off)
            labels = classes[self._shapes.class_of_feature[hits.features]]
            yield read_samples(reader, window, positions, labels, hits.features)

    def _is_near(self) -> Array:
        """For each feature, whether its bounds meet the scene."""
        return np.isin(np.arange(len(self._has_pixels)), self._shapes.features[self._placement.is_near])

    def _refuse_classes_without_pixels(self) -> None:
        shapes = self._shapes
        absent = np.setdiff1d(np.arange(len(shapes.classes)), shapes.class_of_feature[self._has_pixels])
        if not len(absent):
            return
        is_its_own = shapes.class_of_feature == absent[0]
        if not is_its_own[shapes.features].any():
            cause = "its features have no geometry"
        elif not self._is_near()[is_its_own].any():
            cause = f"it lies outside {self._scene_name}"
        else:
            cause = "its polygons are too small to hold a pixel's centre"
            if self._contested:
                cause += ", or hold only pixels that are also in polygons of another class"
        others = f" (nor have {shapes.classes[absent[1:]].tolist()})" if len(absent) > 1 else ""
        raise ValueError(
            f"the class {shapes.classes.item(absent[0])!r} of {shapes.path} has no pixel{others}: {cause}"
        )

    def _note_losses(self) -> None:
        path, is_near = self._shapes.path, self._is_near()
        total = len(np.unique(self._shapes.features))
        if shapeless := len(self._has_pixels) - total:
            note(f"left out {shapeless} feature(s) of {path} without a geometry")
        if outside := total - np.count_nonzero(is_near):
            note(f"{outside} of the {total} features of {path} lie outside {self._scene_name}")
        if idle := np.count_nonzero(is_near & ~self._has_pixels):
            note(f"{idle} of the {total} features of {path} hold no pixel's centre of their own")
        if self._contested:
            note(f"left out {self._contested} pixel(s) that are in polygons of two classes in {path}")
