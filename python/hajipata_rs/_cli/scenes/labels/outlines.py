"""Polygons without the vertices that cannot matter to a square of the scene.

GDAL visits every vertex for each line of pixels. Clipping would spare it that, but moves edges by a rounding
error, and so changes pixels. Here an edge that may meet the square stays exactly as it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...._base.arguments import Array
from ...._base.errors import require
from ..grids import applied
from ..windows import TILE


def _starts(numbers: Array) -> Array:
    """Where each run of equal `numbers` starts."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))


def _anchors(places: Array, rings: Array) -> Array:
    """Whether each vertex ends its ring, or is the lowest rightmost one or next to that.

    From those three GDAL tells a ring's direction, which decides about pixel centres on a level edge.
    """
    firsts = _starts(rings)
    lasts = np.append(firsts, len(rings))[1:] - 1
    # The sort is stable, so it never takes the last vertex, which repeats the first.
    lowest = np.lexsort((-places[:, 0], places[:, 1], rings))[firsts]
    before = np.where(lowest == firsts, lasts, lowest) - 1
    is_anchor = np.zeros(len(rings), bool)
    is_anchor[np.concatenate([firsts, lasts, before, lowest, lowest + 1])] = True
    return is_anchor


class Outlines(NamedTuple):
    """Each array has an entry for each vertex, ring after ring."""

    places: Array
    #: (column, row) in the scene.
    pixels: Array
    rings: Array
    parts: Array
    is_anchor: Array

    @classmethod
    def of(cls, shapes: Array, parts: Array, transform: Any) -> Outlines:
        """Those of the polygons `shapes[parts]`."""
        shapely = require("shapely", "raster")
        lines, owners = shapely.get_rings(shapes[parts], return_index=True)
        places, rings = shapely.get_coordinates(lines, return_index=True)
        # A repeated vertex would hide the neighbour that tells the direction.
        is_kept = np.ones(len(rings), bool)
        is_kept[1:] = (places[1:] != places[:-1]).any(axis=1) | (rings[1:] != rings[:-1])
        is_kept &= np.bincount(rings, is_kept)[rings] >= 4
        places, rings = places[is_kept], rings[is_kept]
        return cls(places, applied(~transform, places), rings, parts[owners[rings]], _anchors(places, rings))

    def _without(self, is_beyond: Array) -> Outlines:
        """A run of vertices beyond one side keeps only its ends, and a ring that is all beyond it goes."""
        if not is_beyond.any():
            return self
        starts = _starts(self.rings)
        is_kept = self.is_anchor | ~(is_beyond & np.roll(is_beyond, 1) & np.roll(is_beyond, -1))
        is_kept &= np.repeat(np.logical_or.reduceat(~is_beyond, starts), np.diff(starts, append=len(is_kept)))
        kept = np.flatnonzero(is_kept)
        return Outlines(*(values.take(kept, axis=0) for values in self))

    def in_squares(self, corners: Array) -> Iterator[Outlines]:
        """For each square's (left, top) in turn. Halving them keeps most vertices from most squares."""
        near = self
        for axis in (1, 0):
            near = near._without(near.pixels[:, axis] < corners[:, axis].min())
            near = near._without(near.pixels[:, axis] > corners[:, axis].max() + TILE)
        if len(corners) == 1:
            yield near
        else:
            for half in np.array_split(corners, 2):
                yield from near.in_squares(half)

    def polygons(self) -> dict[int, Any]:
        """As GeoJSON, by the number of the part."""
        polygons: dict[int, Any] = {}
        starts = _starts(self.rings)
        for part, ring in zip(self.parts[starts].tolist(), np.split(self.places, starts)[1:], strict=True):
            polygons.setdefault(part, {"type": "Polygon", "coordinates": []})["coordinates"].append(
                ring.tolist()
            )
        return polygons
