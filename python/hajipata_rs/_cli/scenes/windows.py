"""Cutting a raster into windows that fit in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ..._base.errors import require
from ..progress import tracked

#: The side of a map's tiles.
TILE = 256
_WINDOW_BYTES = 48 << 20
#: A pixel's class, probability and distance.
_ANSWER_BYTES = 12


def _window_shape(raster: Any, pixels: int) -> tuple[int, int]:
    """Whole blocks, so that none is decoded twice, and if memory allows whole tiles of the map."""
    block_height, block_width = raster.block_shapes[0]
    if block_width < raster.width:
        height = max(block_height, TILE)
        step = max(block_width, TILE) if pixels >= height * TILE else block_width
        return height, max(1, pixels // height // step) * step
    height = math.lcm(block_height, TILE)
    if height * raster.width > 2 * pixels:
        height = max(1, min(TILE, pixels // raster.width))
    return height, raster.width


def windows(raster: Any, pixel_bytes: int) -> Iterator[Any]:
    """Windows that cover `raster`, for a reader that holds `pixel_bytes` for each pixel."""
    window = require("rasterio.windows", "raster").Window
    height, width = _window_shape(raster, _WINDOW_BYTES // (pixel_bytes + _ANSWER_BYTES))
    cover = (
        window(left, top, min(width, raster.width - left), min(height, raster.height - top))
        for top in range(0, raster.height, height)
        for left in range(0, raster.width, width)
    )
    return tracked(cover, lambda each: each.width * each.height, raster.width * raster.height, "pixels")
