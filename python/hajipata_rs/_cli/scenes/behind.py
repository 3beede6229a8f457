"""The files behind a scene's inputs: side files, archives, and the sources of a VRT at any depth."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from pathlib import Path
from xml.etree import ElementTree

from ..._base.errors import require
from .opening import gdal_errors, gdal_session

#: pyogrio does not give GDAL's list of files. These are the side files that go with each vector format.
_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx")
_VECTOR_SIDE_FILES = dict.fromkeys(_SHAPEFILE[:3], _SHAPEFILE) | {
    ".tab": (".dat", ".map", ".id", ".ind"),
    ".mif": (".mid",),
    ".csv": (".csvt", ".prj"),
    ".gml": (".xsd", ".gfs"),
    ".gpkg": (".gpkg-wal",),
}
_VRT_SOURCES = ("SourceFilename", "SourceDataset", "SrcDataSource")


def _vrt_sources(vrt: bytes | str, name: str) -> list[str]:
    """GDAL's list lacks the sources of masks, of processing steps and of vector layers."""
    folder = os.path.dirname(os.path.realpath(name) if os.path.islink(name) else name)
    try:
        elements = ElementTree.fromstring(vrt).iter()
    except ElementTree.ParseError:
        return []
    return [
        os.path.join(folder, element.text) if element.get("relativeToVRT", "0") != "0" else element.text
        for element in elements
        if element.tag in _VRT_SOURCES and element.text
    ]


def _raster_files(name: str) -> list[str]:
    # rasterio could take a relative path for a URL, but a subdataset's name must stay as it is.
    with require("rasterio", "raster").open(
        Path(name).absolute() if os.path.exists(name) else name
    ) as raster:
        files: list[str] = raster.files
        vrt = raster.tags(ns="xml:VRT").get("xml:VRT")
    return files + _vrt_sources(vrt, name) if vrt else files


def _vector_files(path: Path) -> list[str]:
    ending = path.suffix.lower()
    if path.is_dir():
        # All of a geodatabase is data, but an ordinary folder of layers may hold an earlier model too.
        layers = (file for file in path.iterdir() if file.is_file())
        return [str(file) for file in layers if ending == ".gdb" or file.suffix.lower() in _VECTOR_SIDE_FILES]
    if ending == ".vrt" and path.is_file():
        return _vrt_sources(path.read_bytes(), str(path))
    others = _VECTOR_SIDE_FILES.get(ending, ())
    return [str(path.with_suffix(spelling)) for other in others for spelling in (other, other.upper())]


def _containers(name: str) -> list[str]:
    """The local file in a name such as `/vsizip/{a.zip}/b.tif`, found by trying each part of it."""
    starts = [match.end(1) for match in re.finditer(r"(?=(/vsi\w+/|[{,=]))", name)]
    ends = [match.start() for match in re.finditer(r"[/\\}&]|$", name)]
    parts = (name[start:end] for start, end in itertools.product(starts, ends))
    return list(filter(os.path.isfile, parts))


def _read_with(name: str) -> list[str]:
    """An input that cannot be opened is reported when it is read."""
    files = _containers(name) if name.startswith("/vsi") else []
    with contextlib.suppress(*gdal_errors()):
        files += _raster_files(name)
    return files + _vector_files(Path(name))


def files_behind(inputs: list[str]) -> list[str]:
    """`inputs`, and all that reading them may read."""
    found: dict[tuple[str, str], str] = {}
    waiting = list(inputs)
    with gdal_session(inputs[0]):
        while waiting:
            name = waiting.pop()
            # A circle of VRTs can spell a folder in ever longer ways. A link has side files of its own.
            place = os.path.realpath(os.path.dirname(name)), os.path.basename(name)
            if place not in found:
                found[place] = name
                waiting += _read_with(name)
    return list(found.values())
