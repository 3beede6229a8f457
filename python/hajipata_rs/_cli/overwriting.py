"""Refusing outputs that would take the place of an input, or of each other."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from .process import is_stdout


def _are_one_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))


def refuse_lost_inputs(outputs: list[str], inputs: list[str]) -> None:
    for output, path in itertools.product(outputs, filter(os.path.isfile, inputs)):
        if _are_one_file(output, path):
            raise ValueError(f"the output {output} is also an input, which would be lost")
    for first, second in itertools.combinations(outputs, 2):
        if _are_one_file(first, second):
            raise ValueError(f"two outputs would both go to {second}: give each its own name")


def refuse_outputs_in_folders(outputs: list[str], folders: list[str]) -> None:
    for output, folder in itertools.product(outputs, folders):
        # The output may be a link into the folder, or a link out of it.
        places = [*Path(os.path.realpath(output)).parents]
        places += Path(os.path.realpath(os.path.dirname(output)), "file").parents
        if any(_are_one_file(str(place), folder) for place in places):
            raise ValueError(
                f"the output {output} is inside the input folder {folder}, where it would be taken for a "
                "part of the table: write it somewhere else"
            )


def refuse_lost_side_files(output: str, side_files: list[str], inputs: list[str]) -> None:
    for side_file, path in itertools.product(side_files, filter(os.path.isfile, inputs)):
        if os.path.samefile(side_file, path):
            raise ValueError(
                f"{side_file} is a side file of the output {output}, but also an input, which would be lost"
            )


def refuse_spoilt_inputs(inputs: list[str]) -> None:
    """For a command that prints its result."""
    for path in filter(os.path.isfile, inputs):
        if is_stdout(path):
            raise ValueError(f"standard output goes to the input {path}, which would be spoilt")
