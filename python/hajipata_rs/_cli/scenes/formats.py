"""Which files are rasters."""

from __future__ import annotations

from ..compression import COMPRESSIONS
from .opening import gdal_errors, gdal_session, open_any_format

_GEOTIFF_ENDINGS = (".tif", ".tiff", ".gtiff", ".geotiff")
#: If GDAL cannot open such a file, its reason is worth hearing.
_RASTER_ENDINGS = (*_GEOTIFF_ENDINGS, ".vrt", ".jp2", ".hdr")
#: GDAL would take any of these for raw pixels if an ENVI header of the same stem lay beside it.
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", *COMPRESSIONS)
#: TIFF and BigTIFF, in both byte orders.
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_geotiff_name(path: str) -> bool:
    return path.lower().endswith(_GEOTIFF_ENDINGS)


def holds_raster(path: str) -> bool:
    """GDAL is asked only about an unfamiliar file, so that tables do not need it or wait for it."""
    with open(path, "rb") as file:
        start = file.read(4)
    if start in _TIFF_STARTS or path.lower().endswith(_RASTER_ENDINGS):
        return True
    if start == b"PAR1" or path.lower().endswith(TABLE_ENDINGS):
        return False
    try:
        with gdal_session(path):
            try:
                with open_any_format(path) as raster:
                    # This driver reads some tables of numbers as a grid.
                    return bool(raster.driver != "XYZ")
            except gdal_errors():
                return False
    except ImportError:
        return False
