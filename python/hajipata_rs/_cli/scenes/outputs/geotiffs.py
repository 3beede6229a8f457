"""Writing GeoTIFFs, which replace earlier ones only after all of them have been read back."""

from __future__ import annotations

import contextlib
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from ...._base.arguments import Array
from ...._base.errors import require
from ...process import silenced_stderr
from ..opening import gdal_errors, open_geotiff
from ..windows import TILE
from .georeferencing import area_or_point, georeferencing, is_placed_like
from .kinds import Output
from .legend import add_category_names, colour_table
from .side_files import replacing_raster

_LAYOUT = {
    "tiled": True,
    "blockxsize": TILE,
    "blockysize": TILE,
    "compress": "deflate",
    "zlevel": 1,
    "interleave": "band",
    "bigtiff": "if_safer",
}
_OVERVIEW_OPTIONS = {
    # A file does not record its level of compression, and the default takes three times as long.
    "ZLEVEL_OVERVIEW": _LAYOUT["zlevel"],
    # A user's settings must not send overviews to a side file, or leave out their empty tiles.
    "TIFF_USE_OVR": False,
    "SPARSE_OK_OVERVIEW": False,
}


def _overview_factors(grid: Any) -> list[int]:
    """Halvings, until one tile holds the whole."""
    factors = [2]
    while max(grid.shape) > factors[-1] * TILE:
        factors.append(factors[-1] * 2)
    return factors if max(grid.shape) > 1 else []


class _Draft:
    """An output while it is written, under another name."""

    def __init__(self, output: Output, path: str, grid: Any) -> None:
        self._output = output
        self._path = path
        self._grid = grid
        self._checksums: list[tuple[Any, int]] = []
        profile = {"width": grid.width, "height": grid.height, "count": len(output.band_names)}
        profile |= {"dtype": output.dtype, "nodata": output.nodata} | georeferencing(grid) | _LAYOUT
        # Otherwise GDAL takes three or four bands for a colour picture.
        profile["photometric"] = "palette" if output.has_colours else "minisblack"
        self._file = open_geotiff(path, "w", **profile)

    def _not_written(self) -> OSError:
        return OSError(
            f"cannot write {self._output.path}: it did not reach the disk whole, so nothing was replaced. "
            "Check the free space, and any quota or limit on a file's size"
        )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Tells errors of the output from those of the scene, which is read in between."""
        failures: tuple[type[Exception], ...] = (*gdal_errors(), OSError, ElementTree.ParseError)
        try:
            with silenced_stderr():
                yield
        except failures:
            raise self._not_written() from None

    def describe(self) -> None:
        output = self._output
        self._file.update_tags(AREA_OR_POINT=area_or_point(self._grid))
        self._file.descriptions = output.band_names
        self._file.update_tags(1, **output.tags)
        if output.has_colours:
            self._file.write_colormap(1, colour_table(output.legend))

    def write(self, window: Any, bands: Array) -> None:
        self._checksums.append((window, zlib.crc32(bands.data)))
        with self._writing():
            self._file.write(bands, window=window)

    def close(self) -> None:
        # libtiff prints a line for each write that fails.
        with silenced_stderr():
            self._file.close()

    def finish(self) -> None:
        self.close()
        with self._writing():
            # GDAL writes much of a file while closing it, and rasterio does not raise the errors of that.
            # Building overviews in a file that was cut short can crash GDAL, so the pixels are checked first.
            if not self._has_its_pixels():
                raise self._not_written()
            with open_geotiff(self._path, "r+") as file:
                # The nearest pixel keeps each class's share, and agrees between the outputs.
                nearest = require("rasterio.enums", "raster").Resampling.nearest
                file.build_overviews(_overview_factors(self._grid), nearest)
            if self._output.has_colours:
                add_category_names(self._path, self._output.legend)
            if not self._has_the_rest():
                raise self._not_written()

    def _has_its_pixels(self) -> bool:
        with open_geotiff(self._path) as written:
            return all(zlib.crc32(written.read(window=window).data) == crc for window, crc in self._checksums)

    def _has_the_rest(self) -> bool:
        levels = len(_overview_factors(self._grid))
        with open_geotiff(self._path) as written:
            is_described = (
                is_placed_like(written, self._grid)
                and written.nodata is not None
                and self._output.tags.keys() <= written.tags(1).keys()
                and len(written.overviews(1)) == levels
            )
        return is_described and all(map(self._has_every_tile, range(levels)))

    def _has_every_tile(self, level: int) -> bool:
        """Whether an overview's tiles all lie inside the file. GDAL reads one that is absent as no data."""
        size = os.path.getsize(self._path)
        with open_geotiff(self._path, overview_level=level) as overview:
            for band, ((row, column), _) in itertools.product(overview.indexes, overview.block_windows(1)):
                start, length = (
                    int(overview.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", band) or 0)
                    for item in ("OFFSET", "SIZE")
                )
                if not (start and length and start + length <= size):
                    return False
        return True


def write_outputs(
    outputs: list[Output], grid: Any, inputs: list[str], parts: Iterable[tuple[Any, list[Array]]]
) -> None:
    """Write `parts`, each a window and every output's bands there, on the scene's `grid`."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(require("rasterio", "raster").Env(**_OVERVIEW_OPTIONS))
        drafts = []
        for output in outputs:
            draft = _Draft(output, stack.enter_context(replacing_raster(output.path, inputs)), grid)
            stack.callback(draft.close)
            draft.describe()
            drafts.append(draft)
        for window, layers in parts:
            for draft, bands in zip(drafts, layers, strict=True):
                draft.write(window, bands)
        for draft in drafts:
            draft.finish()
