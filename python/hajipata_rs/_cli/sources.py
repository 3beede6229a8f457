"""Telling a table from a scene, and refusing the options and outputs that do not suit it."""

from __future__ import annotations

import codecs
import importlib.util
import os
from argparse import Namespace
from contextlib import AbstractContextManager
from typing import Any, Protocol

from . import scenes, tables
from .arguments import masks_of
from .feeds import Feed, Training, Writer
from .models import Classifier, Model
from .overwriting import (
    refuse_lost_inputs,
    refuse_lost_side_files,
    refuse_outputs_in_folders,
    refuse_spoilt_inputs,
)
from .scenes.formats import TABLE_ENDINGS
from .scenes.opening import file_and_part

_FOR_SCENES = ("bands", "nodata", "mask", "field", "smooth", "confidence")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Source(Protocol):
    """What the modules `tables` and `scenes` each do for the verbs. The files stay open inside the block."""

    def for_fit(self, options: Namespace) -> AbstractContextManager[Training]: ...

    def for_cluster(self, options: Namespace) -> AbstractContextManager[Feed]: ...

    def for_evaluate(self, model: Classifier, options: Namespace) -> AbstractContextManager[Feed]: ...

    def for_predict(
        self, model: Model, options: Namespace
    ) -> AbstractContextManager[tuple[Feed, Writer]]: ...


def require_file(path: str) -> None:
    if not os.path.isfile(path):
        raise ValueError(f"{path} {'is not a regular file' if os.path.exists(path) else 'does not exist'}")


def _inputs(options: Namespace, is_scene: bool) -> list[str]:
    files: list[str] = options.files if is_scene else [part.path for part in options.parts]
    if is_scene:
        others = [*(text for text, _ in masks_of(options)), vars(options).get("label")]
        files = scenes.files_behind(files + [file_and_part(text)[0] for text in others if text])
    return [*files, options.model] if options.command in ("predict", "evaluate") else files


def _protect_inputs(options: Namespace, is_scene: bool) -> None:
    given = vars(options)
    named = [given.get(name) for name in ("output", "probabilities", "confidence")]
    outputs = [path for path in named if isinstance(path, str)]
    refuse_lost_inputs(outputs, options.inputs)
    folders = list(filter(os.path.isdir, options.files))
    refuse_outputs_in_folders([path for path in outputs if path != "-"], folders)
    if is_scene and options.command == "predict":
        for output in outputs:
            refuse_lost_side_files(output, scenes.own_side_files(output), options.inputs)
    if given.get("output") in (None, "-"):
        refuse_spoilt_inputs(options.inputs)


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


def _check_formats(options: Namespace, files: list[str], rasters: list[str]) -> None:
    for path in files:
        if path not in rasters:
            _refuse_unknown_format(path, options.encoding or "utf-8")
    if rasters:
        other = next(path for path in options.files if path not in rasters)
        raise ValueError(f"DATA is one table or one scene, but {other} is not a raster, and {rasters[0]} is")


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
    if given.get("categorical"):
        raise ValueError("--categorical is for tables: a scene's bands are read as numbers")
    if given.get("groups") is not None:
        raise ValueError("--groups is for tables: in a scene, each polygon is a group")
    if given.get("probabilities") is True:
        raise ValueError("a scene's probabilities are a raster: name one with --probabilities FILE.tif")


def source_of(options: Namespace) -> Source:
    """The module that reads DATA.

    This sets `options.data` to what messages call it, `options.inputs` to every file that is read and, for a
    table, `options.parts` to the files that hold its rows.
    """
    first, *others = options.files
    files = [path for path in options.files if not os.path.isdir(path)]
    for path in files:
        require_file(path)
    rasters = list(filter(scenes.holds_raster, files))
    is_scene = rasters == options.files
    options.data = f"{first} (with {len(others)} more)" if others and not is_scene else first
    if not is_scene:
        _check_formats(options, files, rasters)
        options.parts = tables.find_parts(options.files)
    options.inputs = _inputs(options, is_scene)
    _protect_inputs(options, is_scene)
    (_check_for_a_scene if is_scene else _check_for_a_table)(vars(options))
    return scenes if is_scene else tables
