"""Opening local rasters, with everything that their side files add."""

from __future__ import annotations

import contextlib
import os
import pathlib
import warnings
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..._base.errors import require
from .offline import offline

#: GDAL's default is a twentieth of the machine's memory.
CACHE_BYTES = 128 << 20
_GDAL_OPTIONS = {
    "GDAL_CACHEMAX": CACHE_BYTES,
    # People who read from the cloud often set these two the other way, which hides side files.
    "GDAL_DISABLE_READDIR_ON_OPEN": "FALSE",
    "GDAL_PAM_ENABLED": "YES",
    # The fast ways to read a PNG or a raw format make up the pixels past the end of a file that is cut short.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_ONE_BIG_READ": "NO",
}
#: Their files only describe a server, and some of them give zeros where it does not answer.
_WEB_DRIVERS = {"WMS", "WMTS", "WCS", "OGCAPI", "STACIT", "STACTA", "PLMOSAIC", "DAAS", "EEDAI", "NGW"}


def gdal_errors() -> tuple[type[Exception], ...]:
    """What rasterio raises. It passes some of GDAL's errors on without wrapping them in its own."""
    errors = require("rasterio.errors", "raster")
    return errors.RasterioError, errors.CRSError, require("rasterio._err", "raster").CPLE_BaseError


def open_any_format(path: str, mode: str = "r", **profile: Any) -> Any:
    # rasterio would take a relative name such as `s3:scene.tif` for a URL.
    local = pathlib.Path(path).absolute()
    return require("rasterio", "raster").open(local, mode, **profile)


def open_geotiff(path: str, mode: str = "r", **profile: Any) -> Any:
    return open_any_format(path, mode, driver="GTiff", **profile)


def file_and_part(text: str) -> tuple[str, str | None]:
    """Splits FILE:PART, unless the whole is the name of a file."""
    path, _, part = text.rpartition(":")
    return (text, None) if os.path.exists(text) or not os.path.isfile(path) else (path, part)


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


def _check_envi_size(path: str, raster: Any) -> None:
    """GDAL reads zeros past the end of an ENVI file, so an interrupted copy would pass for a scene."""
    header = raster.tags(ns="ENVI")
    offset = header.get("header_offset", "0").strip()
    pixel_bytes = raster.count * np.dtype(raster.dtypes[0]).itemsize
    needed = (int(offset) if offset.isdecimal() else 0) + raster.width * raster.height * pixel_bytes
    if header.get("file_compression", "0").strip() == "0" and (size := os.path.getsize(path)) < needed:
        raise ValueError(f"{path} is cut short: it has {size} bytes, but its header describes {needed}")


def _check_sizes(path: str, raster: Any, seen: set[str]) -> None:
    """Also of a VRT's sources, at any depth. One that cannot be opened is reported when it is read."""
    seen.add(os.path.realpath(path))
    if raster.driver == "ENVI":
        _check_envi_size(path, raster)
    for name in raster.files if raster.driver == "VRT" else ():
        if os.path.isfile(name) and os.path.realpath(name) not in seen:
            with contextlib.suppress(*gdal_errors()), open_any_format(name) as source:
                _check_sizes(name, source, seen)


def _check_contents(path: str, raster: Any) -> None:
    if raster.driver in _WEB_DRIVERS:
        raise ValueError(f"{path} describes a web service, but the command reads only local files")
    if not raster.count:
        raise ValueError(
            f"{path} has no bands of its own, but {len(raster.subdatasets)} subdatasets: stack those that "
            "you need in a VRT, with `gdalbuildvrt -separate`"
        )
    if any(dtype.startswith("complex") for dtype in raster.dtypes):
        raise ValueError(f"{path} holds complex numbers: convert them to real bands, such as amplitudes")


def open_checked(path: str, session: contextlib.ExitStack) -> Any:
    """The raster at `path`, which stays open until the session ends."""
    if not os.path.isfile(path):
        raise ValueError(f"the raster {path} does not exist")
    _check_metadata_file(path)
    try:
        raster = session.enter_context(open_any_format(path))
    except gdal_errors() as error:
        raise ValueError(f"{path} is not a raster that GDAL can read: {error}") from None
    _check_contents(path, raster)
    _check_sizes(path, raster, set())
    _check_mask_file(path, raster)
    return raster


@contextlib.contextmanager
def gdal_session(subject: str) -> Iterator[contextlib.ExitStack]:
    """All work with GDAL belongs in this block, which keeps it off the network. Errors name the `subject`."""
    rasterio = require("rasterio", "raster")
    with contextlib.ExitStack() as session:
        session.enter_context(offline())
        session.enter_context(rasterio.Env(**_GDAL_OPTIONS))
        session.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        # This one says that a no-data value overrides alpha. Here both count.
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        try:
            yield session
        except gdal_errors() as error:
            raise ValueError(f"cannot process {subject}: {error.__cause__ or error}") from None
