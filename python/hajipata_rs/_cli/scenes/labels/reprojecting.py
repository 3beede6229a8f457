"""Bringing polygons and points into a scene's coordinate system.

An edge is straight in its own file's system, and takes the shorter way round the Earth.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ...._base.arguments import Array
from ...._base.errors import require
from ..grids import applied, reprojected
from ..scene import Scene
from .vector_file import Shapes

_EARTH_RADIUS = 6.371e6
#: In metres. An edge of this length bends by about a centimetre in another system.
_LONGEST_EDGE = 500
#: A continent's outline is cut into longer pieces than that.
_MOST_PIECES = 2000


def _circumference(crs: Any) -> float | None:
    """The x of one turn round the Earth, in a system that has a seam at 180°, as Web Mercator does."""
    if crs.is_geographic:
        return round(math.tau / float(crs.units_factor[1]), 6)
    seam = np.array([(180.0, 0), (180, 40), (-180, 0), (-180, 40)])
    x = reprojected(seam, "EPSG:4326", crs)[:, 0]
    widths = x[:2] - x[2:] if np.isfinite(x).all() else (0, 0)
    return float(widths[0]) if widths[0] > 1 and math.isclose(*widths) else None


def _unwrap(x: Array, rings: Array, circumference: float | None) -> None:
    """Let each ring go on past the seam. An edge from end to end, as of a belt round the Earth, stays."""
    if circumference is None:
        return
    with np.errstate(invalid="ignore"):
        steps = np.diff(x, prepend=0) / circumference
    is_jump = np.isfinite(steps) & ~np.isclose(np.abs(steps), 1, rtol=1e-12, atol=0)
    turns = np.cumsum(np.round(np.where(is_jump, steps, 0)))
    x -= circumference * (turns - turns[np.searchsorted(rings, rings)])


def _with_short_edges(places: Array, rings: Array, crs: Any, target: Any) -> tuple[Array, Array]:
    """They are cut as lines, because GEOS would also take a polygon that crosses itself apart."""
    shapely = require("shapely", "raster")
    _unwrap(places[:, 0], rings, _circumference(crs))
    lines = shapely.linestrings(places, indices=rings)
    lengths = shapely.length(lines)
    longest = _LONGEST_EDGE / crs.units_factor[1] / (_EARTH_RADIUS if crs.is_geographic else 1)
    # Metres in a file that claims degrees would give endless edges, but have no place in the target.
    firsts = reprojected(places[np.searchsorted(rings, np.arange(len(lines)))], crs, target)
    is_long = np.isfinite(firsts).all(axis=1) & np.isfinite(lengths) & (lengths > longest)
    lines[is_long] = shapely.segmentize(lines[is_long], np.maximum(longest, lengths[is_long] / _MOST_PIECES))
    places, rings = shapely.get_coordinates(lines, return_index=True)
    return places, rings


def _join_at_seam(x: Array, rings: Array, owners: Array, circumference: float, path: str) -> None:
    """Make each ring whole, and put each hole on its shell's side."""
    _unwrap(x, rings, circumference)
    starts = np.searchsorted(rings, np.arange(len(owners)))
    with np.errstate(invalid="ignore"):
        if (np.abs(x[starts] - x[np.append(starts[1:], len(x)) - 1]) > circumference / 2).any():
            raise ValueError(
                f"a polygon of {path} goes round a pole, or has an edge that spans over 180° of longitude, "
                "so its inside is unclear on this scene: cut it in two"
            )
        middles = (np.minimum.reduceat(x, starts) + np.maximum.reduceat(x, starts)) / 2
        turns = np.round((middles - middles[np.searchsorted(owners, owners)]) / circumference)
    x -= circumference * np.where(np.isfinite(turns), turns, 0)[rings]


def _moved_polygons(polygons: Array, shapes: Shapes, crs: Any, circumference: float | None) -> Array:
    shapely = require("shapely", "raster")
    lines, owners = shapely.get_rings(polygons, return_index=True)
    places, rings = shapely.get_coordinates(lines, return_index=True)
    if shapes.crs != crs:
        places, rings = _with_short_edges(places, rings, shapes.crs, crs)
        places = reprojected(places, shapes.crs, crs)
    if circumference:
        _join_at_seam(places[:, 0], rings, owners, circumference, shapes.path)
    moved: Array = shapely.polygons(shapely.linearrings(places, indices=rings), indices=owners)
    return moved


def _on_every_turn(shapes: Shapes, grid: Any, circumference: float) -> Shapes:
    """With a copy of each part that meets the scene one turn away, as -170° does a scene from 0° to 360°."""
    shapely = require("shapely", "raster")
    corners = np.array([(column, row) for column in (0, grid.width) for row in (0, grid.height)])
    x = applied(grid.transform, corners)[:, 0]
    left, _, right, _ = shapely.bounds(shapes.parts).T
    parts, features = [shapes.parts], [shapes.features]
    for shift in (-circumference, circumference):
        meets = (right + shift >= x.min()) & (left + shift < x.max())
        parts.append(shapely.transform(shapes.parts[meets], functools.partial(np.add, (shift, 0))))
        features.append(shapes.features[meets])
    return shapes._replace(parts=np.concatenate(parts), features=np.concatenate(features))


def in_scene_system(shapes: Shapes, scene: Scene) -> Shapes:
    """A part that the scene's system cannot express gets infinite coordinates."""
    grid = scene.grid
    if not grid.crs or grid.transform.is_identity or grid.transform.is_degenerate:
        raise ValueError(
            f"{scene.name} has no coordinate system and transform, so {shapes.path} cannot be placed on it: "
            "georeference or warp it, or use a label raster"
        )
    shapely = require("shapely", "raster")
    parts, circumference = shapes.parts.copy(), _circumference(grid.crs)
    is_point = shapely.get_type_id(parts) == shapely.GeometryType.POINT
    if is_point.any():
        places = shapely.get_coordinates(parts[is_point])
        parts[is_point] = shapely.points(reprojected(places, shapes.crs, grid.crs))
    if not is_point.all():
        parts[~is_point] = _moved_polygons(parts[~is_point], shapes, grid.crs, circumference)
    moved = shapes._replace(crs=grid.crs, parts=parts)
    return _on_every_turn(moved, grid, circumference) if circumference else moved
