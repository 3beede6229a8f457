"""Telling a table from a scene, and refusing the options and outputs that do not suit it."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Any

from . import scenes, tables
from .process import is_stdout

_FOR_SCENES = ("bands", "mask", "mask_values", "field", "smooth", "confidence")


def require_file(path: str) -> None:
    if not os.path.isfile(path):
        raise ValueError(f"{path} {'is not a regular file' if os.path.exists(path) else 'does not exist'}")


def _refuse_lost_inputs(options: Namespace) -> None:
    output = vars(options).get("output")
    inputs = [*options.files, vars(options).get("label" if options.command == "fit" else "model", "")]
    if (
        output
        and os.path.exists(output)
        and any(os.path.isfile(each) and os.path.samefile(each, output) for each in inputs)
    ):
        raise ValueError(f"the output {output} is also an input, which would be lost")
    for path in options.files:
        if output in (None, "-") and is_stdout(path):
            raise ValueError(f"standard output goes to the input {path}, which would be spoilt")


def _check_for_a_table(given: dict[str, Any]) -> None:
    for name in _FOR_SCENES:
        if given.get(name) is not None:
            raise ValueError(f"--{name.replace('_', '-')} is for scenes, but {given['data']} is a table")
    if isinstance(given.get("probabilities"), str):
        raise ValueError(
            f"a table's probabilities are columns of its answers, and cannot go to {given['probabilities']}: "
            "give --probabilities without a file"
        )
    if given["command"] == "predict" and scenes.is_raster(given["output"] or ""):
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
    """The module that reads DATA. This sets `options.data`: a table's path, or what to call a scene."""
    first, *others = options.files
    for path in options.files:
        require_file(path)
    _refuse_lost_inputs(options)
    table = next((path for path in options.files if not scenes.is_raster(path)), None)
    options.data = first
    if table is None:
        _check_for_a_scene(vars(options))
        return scenes
    if others:
        raise ValueError(
            f"DATA is one table, or the raster files of one scene, but {table} is not a raster and is one of "
            f"{len(options.files)} files"
        )
    _check_for_a_table(vars(options))
    return tables
