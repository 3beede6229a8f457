"""Opening local rasters, with everything that their side files add."""

from __future__ import annotations

import contextlib
import os
import pathlib
import warnings
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ..._base.errors import require
from .offline import offline

_GDAL_OPTIONS = {
    # GDAL's default is a twentieth of the machine's memory.
    "GDAL_CACHEMAX": 128 << 20,
    # People who read from the cloud often set these two the other way, which hides side files.
    "GDAL_DISABLE_READDIR_ON_OPEN": "FALSE",
    "GDAL_PAM_ENABLED": "YES",
}


def is_raster(path: str) -> bool:
    return path.lower().endswith((".tif", ".tiff", ".gtiff", ".geotiff"))


def gdal_errors() -> tuple[type[Exception], ...]:
    """What rasterio raises. It passes some of GDAL's errors on without wrapping them in its own."""
    errors = require("rasterio.errors", "raster")
    return errors.RasterioError, errors.CRSError, require("rasterio._err", "raster").CPLE_BaseError


def open_geotiff(path: str, mode: str = "r", **profile: Any) -> Any:
    # rasterio would take a relative name such as `s3:scene.tif` for a URL.
    local = pathlib.Path(path).absolute()
    return require("rasterio", "raster").open(local, mode, driver="GTiff", **profile)


def mask_flags(raster: Any) -> dict[int, set[str]]:
    """Where GDAL finds the mask of each band, by its number."""
    pairs = zip(raster.indexes, raster.mask_flag_enums, strict=True)
    return {number: {flag.name for flag in flags} for number, flags in pairs}


def is_stored_mask(flags: set[str]) -> bool:
    """Whether a band's mask is stored, rather than made from its own no-data value or from alpha."""
    return flags != {"nodata"} and not flags & {"all_valid", "alpha"}


def _check_metadata_file(path: str) -> None:
    """GDAL passes over a damaged `.aux.xml`, and the scales, names and no-data values in it would be lost."""
    side_file = pathlib.Path(f"{path}.aux.xml")
    if not side_file.is_file():
        return
    try:
        ElementTree.fromstring(side_file.read_text("utf-8-sig", errors="replace").strip())
    except ElementTree.ParseError as error:
        raise ValueError(f"{side_file} is damaged ({error}): restore it, or remove it") from None


def _check_mask_file(path: str, raster: Any) -> None:
    """GDAL passes over an `.msk` that it cannot use, and the pixels that it hides would count as data."""
    for side_file in filter(os.path.isfile, [f"{path}.msk", f"{path}.MSK"]):
        try:
            with open_geotiff(side_file) as mask:
                fits = mask.shape == raster.shape
        except gdal_errors():
            fits = False
        if not fits or not any(map(is_stored_mask, mask_flags(raster).values())):
            raise ValueError(f"{side_file} is not a GeoTIFF mask of {path}: restore it, or remove it")


def _open_checked(path: str, stack: contextlib.ExitStack) -> Any:
    if not os.path.isfile(path):
        raise ValueError(f"the raster {path} does not exist")
    _check_metadata_file(path)
    raster = stack.enter_context(open_geotiff(path))
    _check_mask_file(path, raster)
    if any(dtype.startswith("complex") for dtype in raster.dtypes):
        raise ValueError(f"{path} holds complex numbers: convert them to real bands, such as amplitudes")
    return raster


@contextlib.contextmanager
def opened(*paths: str) -> Iterator[list[Any]]:
    """The rasters at `paths`. All work with GDAL belongs in this block, which keeps it off the network."""
    rasterio = require("rasterio", "raster")
    with contextlib.ExitStack() as stack:
        stack.enter_context(offline())
        stack.enter_context(rasterio.Env(**_GDAL_OPTIONS))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        # This one says that a no-data value overrides alpha. Here both count.
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        try:
            yield [_open_checked(path, stack) for path in paths]
        except gdal_errors() as error:
            raise ValueError(f"cannot process {' and '.join(paths)}: {error.__cause__ or error}") from None
