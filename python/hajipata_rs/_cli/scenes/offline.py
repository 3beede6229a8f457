"""Keeping GDAL off the network.

A local file can name a URL: a VRT as its source, an `.aux.xml` as its overviews, and GDAL opens an `.ovr` or
an `.msk` in whatever format it turns out to be. Searching files for URLs would miss some, so the ways out
are closed instead. That holds for every format.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ..._base.errors import require

#: Not an address. Given it as a proxy, curl fails before it looks up a name or opens a connection.
_NO_ROUTE = "offline://"

_GDAL_OPTIONS = {
    # /vsicurl/, /vsis3/ and the like open only the file of this name, which none of theirs has.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    # Drivers for web services, and the streaming file systems, make their own requests.
    "GDAL_HTTP_PROXY": _NO_ROUTE,
    "GDAL_HTTPS_PROXY": _NO_ROUTE,
    # These drivers, which some builds have, connect without curl or start other programs.
    "GDAL_SKIP": (
        "PostGISRaster GeoRaster PostgreSQL MySQL MSSQLSpatial OCI ODBC HANA MongoDBv3 ADBC GPSBabel"
    ),
    "GDAL_VRT_ENABLE_PYTHON": "NO",
}

#: For libraries that call curl themselves, as netCDF and PROJ do. None removes a variable.
_VARIABLES: dict[str, str | None] = {
    "http_proxy": _NO_ROUTE,
    "https_proxy": _NO_ROUTE,
    "ftp_proxy": _NO_ROUTE,
    "all_proxy": _NO_ROUTE,
    # curl goes straight to the hosts that are listed here, whatever the proxy.
    "no_proxy": None,
    "NO_PROXY": None,
    "PROJ_NETWORK": "OFF",
    # pyogrio may have a GDAL of its own, which rasterio's options do not reach.
    **_GDAL_OPTIONS,
}


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextlib.contextmanager
def offline() -> Iterator[None]:
    """Inside this block, every request that GDAL makes fails without being sent."""
    rasterio = require("rasterio", "raster")
    before = {name: os.environ.get(name) for name in _VARIABLES}
    try:
        _set_variables(_VARIABLES)
        with rasterio.Env(**_GDAL_OPTIONS):
            yield
    finally:
        _set_variables(before)
