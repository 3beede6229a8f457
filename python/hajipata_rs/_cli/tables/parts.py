"""The files that hold a table's rows: those that DATA names, and the Parquet files in its folders.

pyarrow's own discovery will not do. It refuses the partitions that Polars writes, reads the code 007 as 7,
and puts part.10 before part.9.
"""

from __future__ import annotations

import os
import re
import urllib.parse
from collections.abc import Iterator
from typing import NamedTuple

from ..notes import note
from .parquet_file import is_parquet

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
#: Such a folder keeps the files of deleted rows, and only its log says which are current.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class Part(NamedTuple):
    path: str
    #: The columns that its folders stand for, as `year=2024` does.
    partition: dict[str, str | int | None]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    runs = re.split(r"([0-9]+)", name)
    return [int(run) if index % 2 else run for index, run in enumerate(runs)], name


def _walk(folder: str, partition: dict[str, str | int | None]) -> Iterator[Part]:
    for name in sorted(os.listdir(folder), key=_natural_order):
        path = os.path.join(folder, name)
        if name in _LOGS:
            raise ValueError(
                f"{folder} is a {_LOGS[name]} table, whose files may hold deleted rows: export it as Parquet"
            )
        is_folder = os.path.isdir(path)
        if is_folder and "=" in name and not name.startswith("."):
            key, value = map(urllib.parse.unquote, name.split("=", 1))
            yield from _walk(path, partition | {key: None if value == _NULL_PARTITION else value})
        elif not name.startswith((".", "_")):
            yield from _walk(path, partition) if is_folder else [Part(path, dict(partition))]


def _read_integers(parts: list[Part]) -> None:
    """A partition column holds integers if all its values are written as such."""
    for key in {key for part in parts for key in part.partition}:
        holders = [part.partition for part in parts if part.partition.get(key) is not None]
        if all(_PLAIN_INTEGER.fullmatch(str(partition[key])) for partition in holders):
            for partition in holders:
                partition[key] = int(str(partition[key]))


def _parts_in(folder: str) -> list[Part]:
    parts, others = [], []
    for part in _walk(folder, {}):
        if os.path.getsize(part.path) and is_parquet(part.path):
            parts.append(part)
        else:
            others.append(part.path)
    if not parts:
        raise ValueError(f"the folder {folder} has no Parquet files. Give files of any other format by name")
    if others:
        note(f"passed over {len(others)} file(s) that are empty or not Parquet, such as {others[0]}")
    _read_integers(parts)
    return parts


def _refuse_repeats(parts: list[Part]) -> None:
    seen: dict[object, str] = {}
    for path, _ in parts:
        status = os.stat(path)
        # Some file systems give every file the number 0.
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
        if identity in seen:
            also = "" if seen[identity] == path else f", also as {seen[identity]}"
            raise ValueError(f"{path} is given twice{also}, so its rows would count twice")
        seen[identity] = path


def find_parts(paths: list[str]) -> list[Part]:
    parts = [
        part for path in paths for part in (_parts_in(path) if os.path.isdir(path) else [Part(path, {})])
    ]
    _refuse_repeats(parts)
    return parts
