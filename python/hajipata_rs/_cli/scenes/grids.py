"""Whether the pixels of two rasters lie in the same places."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .opening import gdal_errors

#: In pixels. Two definitions of one datum can be a metre apart, which is a tenth of a Sentinel-2 pixel.
_TOLERANCE = 0.1


def control_points(raster: Any) -> list[Any]:
    """The points that place the raster. As in GDAL, a transform comes first where there are both."""
    points: list[Any] = raster.gcps[0] if raster.transform.is_identity else []
    return points


def crs_of(raster: Any) -> Any:
    return raster.gcps[1] if control_points(raster) else raster.crs


def reprojected(places: Array, source: Any, target: Any) -> Array:
    """Rows of (x, y) or (x, y, z) in the system `target`, with infinity for those that it cannot express.

    A raster that names no system is taken to share the other's.
    """
    if not source or not target or source == target:
        return places
    try:
        return np.transpose(require("rasterio.warp", "raster").transform(source, target, *places.T))
    except gdal_errors() as error:
        if len(places) == 1 or isinstance(error, require("rasterio._err", "raster").CPLE_NotSupportedError):
            return np.full(places.shape, np.inf)
    # rasterio gives none of the places if it reports an error for one.
    return np.concatenate([reprojected(half, source, target) for half in np.array_split(places, 2)])


def applied(transform: Any, points: Array) -> Array:
    """The affine package's own operator for this differs between its versions."""
    matrix = np.reshape(transform[:6], (2, 3))
    moved: Array = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def _corner_distance(first: Any, second: Any) -> float:
    """How far the corners of `second` lie from those of `first`, in pixels."""
    corners = np.array([(column, row) for column in (0, first.width) for row in (0, first.height)])
    places = reprojected(applied(second.transform, corners), second.crs, first.crs)
    if first.transform.is_degenerate or not np.isfinite(places).all():
        return math.inf
    found = applied(~first.transform, places)
    return max(map(math.dist, corners, found))


def _point_table(raster: Any) -> Array:
    """A row of (column, row, x, y) for each control point, in an order that rounding does not change."""
    rows = [(point.col, point.row, point.x, point.y) for point in control_points(raster)]
    return np.array(sorted(rows, key=lambda row: (round(row[0], 2), round(row[1], 2), row[2:])))


def _have_same_points(first: Any, second: Any) -> bool:
    ours, theirs = _point_table(first), _point_table(second)
    if ours.shape != theirs.shape:
        return False
    our_pixels, our_places = ours[:, :2], ours[:, 2:]
    their_places = reprojected(theirs[:, 2:], crs_of(second), crs_of(first))
    span_in_pixels = math.hypot(*np.ptp(our_pixels, axis=0))
    pixel_size = math.hypot(*np.ptp(our_places, axis=0)) / max(span_in_pixels, 1)
    return bool(
        np.abs(our_pixels - theirs[:, :2]).max() <= _TOLERANCE
        and np.abs(our_places - their_places).max() <= _TOLERANCE * pixel_size
    )


def _have_same_rpcs(first: Any, second: Any) -> bool:
    ours, theirs = first.rpcs.to_dict(), second.rpcs.to_dict()
    # The two estimates of error, which are optional, do not move a pixel.
    names = [name for name in ours if not name.startswith("err_")]
    return all(np.allclose(ours[name], theirs[name], rtol=1e-9, atol=1e-12) for name in names)


def grid_difference(first: Any, second: Any) -> str | None:
    """How the grids differ, or None if they are the same."""
    if first.shape != second.shape:
        return "their sizes differ"
    if first.transform.is_identity and second.transform.is_identity:
        # Labels drawn on a raw image often have no georeferencing, which leaves only the size to compare.
        if control_points(first) and control_points(second):
            return None if _have_same_points(first, second) else "their control points differ"
        if first.rpcs and second.rpcs and not _have_same_rpcs(first, second):
            return "their RPCs differ"
        return None
    if control_points(first) or control_points(second):
        return "only one is placed by control points"
    if first.transform == second.transform and first.crs == second.crs:
        return None
    distance = _corner_distance(first, second)
    if distance <= _TOLERANCE:
        return None
    if math.isinf(distance):
        return "the corners of one cannot be placed on the other"
    return f"their corners are up to {distance:.3g} pixels apart"


def _describe(raster: Any, crs_in_full: bool) -> str:
    if points := control_points(raster):
        placing = f"{len(points)} control points"
    else:
        placing = f"transform ({', '.join(f'{value:.12g}' for value in raster.transform[:6])})"
    crs = crs_of(raster)
    system = crs.to_wkt() if crs and crs_in_full else crs
    return f"{raster.name} has {raster.height} × {raster.width} pixels, {placing}, CRS {system}"


def require_same_grid(scene: Any, other: Any, complaint: str) -> None:
    difference = grid_difference(scene, other)
    if difference is None:
        return
    # rasterio prints the nearest EPSG code, which two different systems can share.
    crs_in_full = crs_of(scene) != crs_of(other) and str(crs_of(scene)) == str(crs_of(other))
    raise ValueError(
        f"{complaint} ({difference}): {_describe(other, crs_in_full)}, but {_describe(scene, crs_in_full)}"
    )
