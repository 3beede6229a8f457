"""Giving an output the scene's place on the ground."""

from __future__ import annotations

from typing import Any

from ...._base.errors import require
from ..grids import control_points, crs_of, grid_difference


def area_or_point(scene: Any) -> str:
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
            trial.update_tags(AREA_OR_POINT=area_or_point(scene))
        with memory.open() as trial:
            moved = trial.gcps[0][0]
    return [
        point(each.row - moved.row, each.col - moved.col, each.x, each.y, each.z, each.id, each.info)
        for each in control_points(scene)
    ]


def _keys_flavour(scene: Any) -> str:
    """GeoTIFF's own keys garble some systems, such as one in grads from Paris without its EPSG code.

    A trial in memory shows that. ESRI's flavour holds the system's whole text.
    """
    with require("rasterio", "raster").MemoryFile() as memory:
        shape = (scene.width, scene.height, 1)
        memory.open("GTiff", *shape, scene.crs, scene.transform, "uint8", sparse_ok=True).close()
        with memory.open() as trial:
            return "ESRI_PE" if grid_difference(scene, trial) else "STANDARD"


def georeferencing(scene: Any) -> dict[str, Any]:
    if not control_points(scene):
        place = {"transform": scene.transform, "crs": scene.crs, "rpcs": scene.rpcs}
        return place | {"geotiff_keys_flavor": _keys_flavour(scene)}
    # rasterio needs a system with control points, but takes an empty one.
    crs = crs_of(scene) or require("rasterio.crs", "raster").CRS()
    return {"gcps": _points_to_write(scene, crs), "crs": crs, "rpcs": scene.rpcs}


def is_placed_like(written: Any, scene: Any) -> bool:
    # Grids that differ only in what one of them lacks count as the same, so those parts are checked too.
    return (
        grid_difference(scene, written) is None
        and (bool(crs_of(written)) or not crs_of(scene))
        and len(control_points(written)) == len(control_points(scene))
        and bool(written.rpcs) == bool(scene.rpcs)
    )
