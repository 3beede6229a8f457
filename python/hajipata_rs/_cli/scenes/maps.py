"""Writing a map, which replaces an earlier one only after it has been read back."""

from __future__ import annotations

import contextlib
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from ..._base.arguments import Array
from ..._base.errors import require
from .grids import control_points, crs_of, grid_difference
from .opening import gdal_errors, open_geotiff
from .side_files import replacing_raster
from .windows import TILE

_LAYOUT = {
    "tiled": True,
    "blockxsize": TILE,
    "blockysize": TILE,
    "compress": "deflate",
    "zlevel": 1,
    "bigtiff": "if_safer",
}


def _area_or_point(scene: Any) -> str:
    return str(scene.tags().get("AREA_OR_POINT", "Area"))


def _points_to_write(scene: Any, crs: Any) -> list[Any]:
    """Control points that will read back as the scene's.

    With AREA_OR_POINT=Point, some versions of GDAL move them by a pixel between writing and reading. A trial
    in memory shows by how much.
    """
    rasterio = require("rasterio", "raster")
    point = require("rasterio.control", "raster").GroundControlPoint
    with rasterio.MemoryFile() as memory:
        with memory.open("GTiff", 1, 1, 1, dtype="uint8", gcps=[point(0, 0, 0, 0)], crs=crs) as trial:
            trial.update_tags(AREA_OR_POINT=_area_or_point(scene))
        with memory.open() as trial:
            moved = trial.gcps[0][0]
    return [
        point(each.row - moved.row, each.col - moved.col, each.x, each.y, each.z, each.id, each.info)
        for each in control_points(scene)
    ]


def _georeferencing(scene: Any) -> dict[str, Any]:
    if not control_points(scene):
        return {"transform": scene.transform, "crs": scene.crs, "rpcs": scene.rpcs}
    # rasterio needs a system with control points, but takes an empty one.
    crs = crs_of(scene) or require("rasterio.crs", "raster").CRS()
    return {"gcps": _points_to_write(scene, crs), "crs": crs, "rpcs": scene.rpcs}


def _is_placed_like(written: Any, scene: Any) -> bool:
    # Grids that differ only in what one of them lacks count as the same, so those parts are checked too.
    return (
        grid_difference(scene, written) is None
        and (bool(crs_of(written)) or not crs_of(scene))
        and len(control_points(written)) == len(control_points(scene))
        and bool(written.rpcs) == bool(scene.rpcs)
    )


def _checksum(codes: Array) -> int:
    return zlib.crc32(codes.data)


def _reads_back(draft: str, scene: Any, tags: dict[str, str], checksums: list[tuple[Any, int]]) -> bool:
    with open_geotiff(draft) as written:
        return (
            _is_placed_like(written, scene)
            and written.nodata == 0
            and tags.keys() <= written.tags(1).keys()
            and all(_checksum(written.read(1, window=window)) == checksum for window, checksum in checksums)
        )


def _not_written(path: str) -> OSError:
    return OSError(
        f"cannot write {path}: the map did not reach the disk whole, so nothing was replaced. Check the free "
        "space, and any quota or limit on a file's size"
    )


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """libtiff prints a line for each write that fails, straight to the process's stderr."""
    if sys.__stderr__ is None:  # Then descriptor 2 may be any file.
        yield
        return
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


@contextlib.contextmanager
def _writing(path: str) -> Iterator[None]:
    """Tells errors of the map from those of the scene, which is read in between."""
    try:
        with _silenced():
            yield
    except gdal_errors():
        raise _not_written(path) from None


def write_map(
    path: str, scene: Any, dtype: Any, tags: dict[str, str], parts: Iterable[tuple[Any, Array]]
) -> None:
    """Write `parts`, which are windows and their codes, as a map on the scene's grid."""
    profile = {"width": scene.width, "height": scene.height, "count": 1, "dtype": dtype, "nodata": 0}
    profile |= _georeferencing(scene) | _LAYOUT
    checksums = []
    with replacing_raster(path, inputs=scene.files) as draft:
        target = open_geotiff(draft, "w", **profile)
        try:
            target.update_tags(AREA_OR_POINT=_area_or_point(scene))
            target.update_tags(1, **tags)
            for window, codes in parts:
                checksums.append((window, _checksum(codes)))
                with _writing(path):
                    target.write(codes, 1, window=window)
        finally:
            with _silenced():
                target.close()
        # GDAL writes much of a file while closing it, and rasterio does not raise the errors of that.
        with _writing(path):
            if not _reads_back(draft, scene, tags, checksums):
                raise _not_written(path)
