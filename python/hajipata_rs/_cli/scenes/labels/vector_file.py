"""Reading polygons and points, with their classes, from a file."""

from __future__ import annotations

import json
import os
import pathlib
import re
import warnings
import zipfile
from typing import Any, NamedTuple

import numpy as np

from ...._base.arguments import Array
from ...._base.errors import require
from ...notes import note
from ...process import silenced_stderr
from .field import read_classes

#: Spaces and the record separator lie between the records of a GeoJSON sequence.
_RECORD_START = re.compile(r"[^\s\x1e]")


class Shapes(NamedTuple):
    path: str
    crs: Any
    #: Single polygons and points, as shapely has them. A feature of several parts has an entry for each.
    parts: Array
    #: For each part, the number of its feature.
    features: Array
    #: Sorted.
    classes: Array
    #: For each feature, its position in `classes`.
    class_of_feature: Array


def _field_among(fields: list[str], name: str | None) -> str | None:
    """An exact name wins over one in another case."""
    alike = [field for field in fields if name is not None and field.casefold() == name.casefold()]
    return name if name in fields else alike[0] if len(alike) == 1 else None


def _choose_layer(pyogrio: Any, local: str, path: str, layer: str | None) -> str:
    # QGIS keeps styles in a layer without geometry.
    layers = [str(name) for name, geometry in pyogrio.list_layers(local) if geometry is not None]
    if not layers:
        raise ValueError(f"{path} has no polygons or points: a scene's labels are those, or a raster")
    if layer is None and len(layers) > 1:
        raise ValueError(f"{path} has the layers {layers}: choose one, as in --label {path}:{layers[0]}")
    if layer is not None and layer not in layers:
        raise ValueError(f"{path} has no layer {layer!r}; its layers are {layers}")
    return layer or layers[0]


def _name_for_pyogrio(path: str) -> str:
    """pyogrio reads `s3:`, `!` and `;` in a name as parts of a URL, unless the name starts with /vsi."""
    local = os.path.abspath(path)
    return f"/vsisubfile/0,{local}" if set(local) & set("!;") else local


def _check_shapefile_size(path: str) -> None:
    """GDAL gives the features past the end of a Shapefile no geometry, and reports nothing."""
    with open(path, "rb") as file:
        needed = 2 * int.from_bytes(file.read(28)[24:], "big")
    if (size := os.path.getsize(path)) < needed:
        raise ValueError(f"{path} is cut short: it has {size} bytes, but its header describes {needed}")


def _count_features(entries: dict[str, Any]) -> int:
    return len(entries["features"]) if isinstance(entries.get("features"), list) else 1


def _check_geojson(path: str, is_sequence: bool, found: int) -> None:
    """GDAL passes over what it cannot take for a feature, and pyogrio drops any report of that."""
    text = pathlib.Path(path).read_text("utf-8-sig", errors="replace")
    decoder = json.JSONDecoder(object_hook=_count_features, strict=False)
    written = end = 0
    while start := _RECORD_START.search(text, end):
        try:
            count, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            if is_sequence:
                raise ValueError(f"{path} is cut short or damaged: {error}") from None
            break  # GDAL refuses a damaged collection itself, and allows more than Python does.
        written += count if isinstance(count, int) else 1
    if written > found:
        raise ValueError(
            f"{path} has {written} features, but GDAL can read only {found}: each must start with "
            '{"type": "Feature", and in a sequence end with a line feed'
        )


def _read_layer(
    path: str, layer: str | None, field: str | None, encoding: str | None
) -> tuple[str | None, Array, Array]:
    """The coordinate system, the geometries as WKB, and the field's values."""
    # As it starts, GDAL names each driver that it was told to skip but does not have.
    with silenced_stderr():
        pyogrio = require("pyogrio", "raster")
    local = _name_for_pyogrio(path)
    try:
        layer = _choose_layer(pyogrio, local, path, layer)
        info = pyogrio.read_info(local, layer=layer)
        # pyogrio reports UTF-8 for any file that declares its encoding, and takes the others for Latin-1.
        if encoding or info["encoding"] != "UTF-8":
            # GDAL knows Python's euc_kr only as euc-kr.
            encoding = (encoding or "utf-8").replace("_", "-")
            info = pyogrio.read_info(local, layer=layer, encoding=encoding)
        fields = info["fields"].tolist()
        if (found := _field_among(fields, field)) is None:
            problem = (
                "needs --field to say where its classes are" if field is None else f"has no field {field!r}"
            )
            raise ValueError(f"{path} {problem}; its fields are {fields}")
        about, _, geometries, (values,) = pyogrio.raw.read(
            local, layer=layer, encoding=encoding, columns=[found], force_2d=True, datetime_as_string=True
        )
    except UnicodeError:
        raise ValueError(
            f"the text in {path} is not {encoding or 'utf-8'}: pass its encoding, such as --encoding cp1252"
        ) from None
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        reason = str(error).partition("; It might help")[0]
        raise ValueError(f"cannot read {path} as a raster, polygons or points: {reason}") from None
    if info["driver"] in ("GeoJSON", "GeoJSONSeq") and not zipfile.is_zipfile(path):
        _check_geojson(path, info["driver"] == "GeoJSONSeq", len(geometries))
    return about["crs"], geometries, values


def _coordinate_system(text: str | None, path: str) -> Any:
    # A GeoPackage must name a system, so it has some that stand for none.
    if not text or text.partition('"')[2].lower().startswith("undefined"):
        cure = (
            "restore its .prj file" if path.lower().endswith(".shp") else "assign one with `ogr2ogr -a_srs`"
        )
        raise ValueError(f"{path} has no coordinate system, so it cannot be placed on the scene: {cure}")
    return require("rasterio.crs", "raster").CRS.from_user_input(text)


def _single_parts(geometries: Array, path: str) -> tuple[Array, Array]:
    shapely = require("shapely", "raster")
    kinds = shapely.GeometryType
    try:
        parts, features = shapely.from_wkb(geometries), np.arange(len(geometries))
    except shapely.errors.ShapelyError as error:
        raise ValueError(f"{path} has a damaged geometry: {error}") from None
    while (shapely.get_type_id(parts) >= kinds.MULTIPOINT).any():
        parts, owners = shapely.get_parts(parts, return_index=True)
        features = features[owners]
    has_points = shapely.get_num_coordinates(parts) > 0
    parts, features = parts[has_points], features[has_points]
    types = shapely.get_type_id(parts)
    is_line = ~np.isin(types, [kinds.POINT, kinds.POLYGON])
    # Repairing or clipping a polygon can leave slivers of line beside its area.
    if not np.isin(features[is_line], features[types == kinds.POLYGON]).all():
        raise ValueError(f"{path} has lines, which hold no pixels: buffer them to make polygons")
    return parts[~is_line], features[~is_line]


def read_shapes(
    path: str, layer: str | None, field: str | None, encoding: str | None, is_exact: bool
) -> Shapes:
    """Call it in a `gdal_session`, which keeps pyogrio off the network too."""
    with warnings.catch_warnings():
        # GDAL's remarks, such as on a ring's direction, would come as Python's warnings.
        warnings.simplefilter("ignore")
        crs, geometries, values = _read_layer(path, layer, field, encoding)
    if path.lower().endswith(".shp") and os.path.isfile(path):
        _check_shapefile_size(path)
    if not len(geometries):
        raise ValueError(f"{path} has no polygons or points")
    system = _coordinate_system(crs, path)
    classes, class_of_feature = read_classes(values, f"the field {field!r} of {path}", is_exact)
    has_class = class_of_feature >= 0
    parts, features = _single_parts(geometries[has_class], path)
    if not has_class.all():
        note(f"leaving out {np.count_nonzero(~has_class)} feature(s) of {path} without a value in {field!r}")
    if not len(parts):
        raise ValueError(f"no feature of {path} has both a geometry and a value in {field!r}")
    return Shapes(path, system, parts, features, classes, class_of_feature[has_class])
