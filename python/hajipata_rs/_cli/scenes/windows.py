"""Cutting a raster into windows that fit in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._base.errors import require
from ..progress import tracked
from .opening import CACHE_BYTES

#: The side of a map's tiles.
TILE = 256
_WINDOW_BYTES = 48 << 20
#: A pixel's class, probability and distance.
_ANSWER_BYTES = 12
_MOST_CACHE_BYTES = 512 << 20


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


def pixel_places(window: Any) -> Callable[[int], str]:
    """What a message calls each pixel of `window`, counted line by line."""
    return lambda row: (
        f"pixel ({window.row_off + row // window.width}, {window.col_off + row % window.width})"
    )


def with_margin(window: Any, margin: int, raster: Any) -> Any:
    """The window grown by `margin` on every side, as far as the raster goes."""
    rows = max(window.row_off - margin, 0), min(window.row_off + window.height + margin, raster.height)
    columns = max(window.col_off - margin, 0), min(window.col_off + window.width + margin, raster.width)
    return require("rasterio.windows", "raster").Window.from_slices(rows, columns)


def block_cache(rasters: list[Any], margin: int = 0, written_bytes: int = 0) -> Any:
    """A context in which GDAL keeps a block until the windows have passed it, so that it is decoded once.

    A margin reaches into the blocks above and below. `written_bytes` is the size of a pixel in the outputs,
    whose tiles must stay until they are whole.
    """
    needed = TILE * rasters[0].width * written_bytes
    for raster in rasters:
        block_height = raster.block_shapes[0][0]
        lines = max(block_height, TILE) + 2 * math.ceil(margin / block_height) * block_height
        needed += lines * raster.width * sum(np.dtype(dtype).itemsize for dtype in raster.dtypes)
    size = min(max(CACHE_BYTES, needed * 9 // 8), _MOST_CACHE_BYTES)
    return require("rasterio", "raster").Env(GDAL_CACHEMAX=size)
