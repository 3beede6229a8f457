"""Telling a table from a scene, and refusing the options and outputs that do not suit it."""

from __future__ import annotations

import codecs
import importlib.util
import os
from argparse import Namespace
from typing import Any

from . import scenes, tables
from .overwriting import refuse_lost_inputs
from .process import is_stdout
from .scenes.formats import TABLE_ENDINGS
from .scenes.opening import file_and_part

_FOR_SCENES = ("bands", "mask", "mask_values", "field", "smooth", "confidence")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def require_file(path: str) -> None:
    if not os.path.isfile(path):
        raise ValueError(f"{path} {'is not a regular file' if os.path.exists(path) else 'does not exist'}")


def _protect_inputs(options: Namespace) -> None:
    given = vars(options)
    output = given.get("output")
    outputs = [given.get(name) for name in ("output", "probabilities", "confidence")]
    others = [given["mask"], given.get("label" if options.command == "fit" else "model")]
    inputs = options.files + [file_and_part(text)[0] for text in others if text]
    refuse_lost_inputs([path for path in outputs if isinstance(path, str)], inputs)
    for path in options.files:
        if output in (None, "-") and is_stdout(path):
            raise ValueError(f"standard output goes to the input {path}, which would be spoilt")


def _refuse_unknown_format(path: str, encoding: str) -> None:
    """Text has no zero bytes, unless its encoding is a wide one."""
    with open(path, "rb") as file:
        start = file.read(4096)
    is_wide = encoding.startswith(("utf-16", "utf-32")) or start.startswith(_WIDE_MARKS)
    if b"\0" not in start or is_wide or start.startswith(b"PAR1") or path.lower().endswith(TABLE_ENDINGS):
        return
    if importlib.util.find_spec("rasterio") is None:
        raise ValueError(f"{path} is not a table. If it is a raster, run `pip install rasterio`")
    raise ValueError(f"{path} is neither a table (CSV, TSV or Parquet) nor a raster that GDAL can read")


def _check_for_a_table(given: dict[str, Any]) -> None:
    for name in _FOR_SCENES:
        if given.get(name) is not None:
            raise ValueError(f"--{name.replace('_', '-')} is for scenes, but {given['data']} is a table")
    if isinstance(given.get("probabilities"), str):
        raise ValueError(
            f"a table's probabilities are columns of its answers, and cannot go to {given['probabilities']}: "
            "give --probabilities without a file"
        )
    if given["command"] == "predict" and scenes.is_geotiff_name(given["output"] or ""):
        raise ValueError(
            f"the answers for a table are CSV or Parquet, so they cannot go to {given['output']}"
        )


def _check_for_a_scene(given: dict[str, Any]) -> None:
    if given["features"] or given.get("keep"):
        raise ValueError("--features and --keep are for tables: choose a scene's bands with --bands")
    if given.get("groups") is not None:
        raise ValueError("--groups is for tables: in a scene, each polygon is a group")
    if given.get("probabilities") is True:
        raise ValueError("a scene's probabilities are a raster: name one with --probabilities FILE.tif")
    if given["mask_values"] is not None and given["mask"] is None:
        raise ValueError("--mask-values needs a --mask")


def source_of(options: Namespace) -> Any:
    """The module that reads DATA. This sets `options.data` to the first file, which is all of a table."""
    first, *others = options.files
    for path in options.files:
        require_file(path)
    _protect_inputs(options)
    table = next((path for path in options.files if not scenes.holds_raster(path)), None)
    options.data = first
    if table is None:
        _check_for_a_scene(vars(options))
        return scenes
    _refuse_unknown_format(table, options.encoding)
    if others:
        raise ValueError(
            f"DATA is one table, or the raster files of one scene, but {table} is not a raster and is one of "
            f"{len(options.files)} files"
        )
    _check_for_a_table(vars(options))
    return tables
