"""Finding the pixels that polygons and points label, a square of the scene at a time."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...._base.arguments import Array
from ...._base.errors import require
from ..grids import applied
from ..windows import TILE
from .outlines import Outlines
from .vector_file import Shapes

#: A polygon with fewer vertices than this is rasterised whole sooner than it is thinned for each square.
_MANY_VERTICES = 128


class Hits(NamedTuple):
    """The labelled pixels of one square."""

    rows: Array
    columns: Array
    features: Array
    #: The pixels that are left out, because they are in polygons of two classes.
    contested: int


class Placement:
    """The squares are the same for every layout of a file, so the samples and their order are too."""

    def __init__(self, shapes: Shapes, grid: Any) -> None:
        """The `shapes` are in the system of the `grid`."""
        shapely = require("shapely", "raster")
        self._grid = grid
        self._features = shapes.features
        self._classes = shapes.class_of_feature[shapes.features]
        self._parts = shapes.parts
        self.is_point = shapely.get_type_id(self._parts) == shapely.GeometryType.POINT
        self._is_long = shapely.get_num_coordinates(self._parts) >= _MANY_VERTICES
        places, owners = shapely.get_coordinates(self._parts, return_index=True)
        starts = np.searchsorted(owners, np.arange(len(self._parts)))
        with np.errstate(invalid="ignore"):
            pixels = np.floor(applied(~grid.transform, places))
        #: The first and last (column, row) that each part reaches.
        first, last = np.minimum.reduceat(pixels, starts), np.maximum.reduceat(pixels, starts)
        size = np.array([grid.width, grid.height])
        #: Whether each part's bounds meet the scene.
        self.is_near = ((last >= 0) & (first < size) & np.isfinite(first) & np.isfinite(last)).all(axis=1)
        self._first = np.clip(np.nan_to_num(first), 0, size - 1).astype(np.int64)
        self._last = np.clip(np.nan_to_num(last), 0, size - 1).astype(np.int64)

    def squares(self) -> list[tuple[int, int, Array]]:
        """For each square that parts may touch, line by line: its top, its left, and those parts."""
        parts_in = defaultdict(list)
        first, last = (self._first // TILE).tolist(), (self._last // TILE).tolist()
        for part in np.flatnonzero(self.is_near).tolist():
            (left, top), (right, bottom) = first[part], last[part]
            for square in itertools.product(range(top, bottom + 1), range(left, right + 1)):
                parts_in[square].append(part)
        return [
            (down * TILE, across * TILE, np.array(parts_in[down, across]))
            for down, across in sorted(parts_in)
        ]

    def hits(self, squares: list[tuple[int, int, Array]]) -> Iterator[Hits]:
        """Those of each of `squares` in turn."""
        outlines = Outlines.of(
            self._parts, np.flatnonzero(self.is_near & self._is_long), self._grid.transform
        )
        corners = np.array([(left, top) for top, left, _ in squares])
        for (top, left, parts), near in zip(squares, outlines.in_squares(corners), strict=True):
            yield self._square_hits(top, left, parts, near.polygons())

    def _square_hits(self, top: int, left: int, parts: Array, thinned: dict[int, Any]) -> Hits:
        """A polygon labels the pixels whose centres it holds. Each point is a sample of its own."""
        # Thinning leaves nothing of an outline that passes the square by.
        parts = parts[~self._is_long[parts] | np.isin(parts, list(thinned))]
        points, polygons = parts[self.is_point[parts]], parts[~self.is_point[parts]]
        columns, rows = self._first[points].T
        if not len(polygons):
            return Hits(rows, columns, self._features[points], 0)
        # Later polygons cover earlier ones, so these give each pixel's highest class and its lowest.
        polygons = polygons[self._classes[polygons].argsort(kind="stable")]
        highest = lowest = self._burnt(polygons, thinned, top, left)
        if self._classes[polygons[0]] != self._classes[polygons[-1]]:
            lowest = self._burnt(polygons[::-1], thinned, top, left)
        down, across = np.nonzero(highest >= 0)
        owners = highest[down, across]
        is_clear = self._classes[owners] == self._classes[lowest[down, across]]
        return Hits(
            np.append(rows, top + down[is_clear]),
            np.append(columns, left + across[is_clear]),
            self._features[np.append(points, owners[is_clear])],
            int(np.count_nonzero(~is_clear)),
        )

    def _burnt(self, polygons: Array, thinned: dict[int, Any], top: int, left: int) -> Array:
        """The number of the last of `polygons` that holds each pixel of a square, or -1."""
        height, width = min(TILE, self._grid.height - top), min(TILE, self._grid.width - left)
        whole = self._grid.transform
        x, y = applied(whole, np.array([left, top]))
        burnt: Array = require("rasterio.features", "raster").rasterize(
            [(thinned.get(part, self._parts[part]), part) for part in polygons.tolist()],
            (height, width),
            fill=-1,
            transform=require("rasterio", "raster").Affine(whole.a, whole.b, x, whole.d, whole.e, y),
            dtype="int32",
        )
        return burnt
