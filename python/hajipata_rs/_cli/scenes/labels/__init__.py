"""The labelled pixels of a scene, from a label raster or from polygons and points."""

from __future__ import annotations

import os
from argparse import Namespace

from ..formats import holds_raster, is_geotiff_name
from ..grids import require_same_grid
from ..opening import file_and_part, open_checked
from ..scene import Scene
from .raster import LabelRaster
from .samples import Samples
from .vector import LabelShapes
from .vector_file import read_shapes

__all__ = ["LabelRaster", "Samples", "open_labels"]


def open_labels(scene: Scene, options: Namespace) -> LabelRaster | LabelShapes:
    path, layer = file_and_part(options.label)
    if not os.path.exists(path):
        raise ValueError(f"{path} does not exist: a scene's labels are a raster, polygons or points")
    if options.field is not None and is_geotiff_name(path):
        raise ValueError(f"--field is for polygons and points, but {path} is a raster")
    if options.field is not None or layer is not None or os.path.isdir(path) or not holds_raster(path):
        is_exact = vars(options).get("exact_labels", True)
        return LabelShapes(read_shapes(path, layer, options.field, options.encoding, is_exact), scene)
    raster = open_checked(path, scene.session)
    require_same_grid(scene.grid, raster, "the labels are on another grid than the scene")
    if raster.count != 1:
        raise ValueError(f"a label raster has one band, but {path} has {raster.count}")
    return LabelRaster(path, raster)
