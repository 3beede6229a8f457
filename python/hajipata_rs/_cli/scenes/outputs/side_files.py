"""Replacing a raster together with the files that GDAL keeps beside it."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator

from ...._base.files import replacing
from ..opening import gdal_errors, open_geotiff

#: What follows a raster's whole name: overviews, a mask, metadata, an attribute table, and theirs in turn.
_ADDED_ENDING = re.compile(r"(\.ovr|\.msk|\.aux|\.aux\.xml|\.vat\.dbf|\.vat\.cpg)+", re.IGNORECASE)
#: What takes the place of its ending: older overviews, world files and RPCs.
_OTHER_ENDINGS = (".aux", ".rrd", ".tfw", ".tifw", ".tiffw", ".wld", ".rpb", "_rpc.txt")


def _named_after(path: str) -> list[str]:
    """The side files that can belong to nothing but the raster at `path`, even if that is gone."""
    folder, name = os.path.split(os.path.abspath(path))
    return [
        entry.path
        for entry in os.scandir(folder)
        if entry.name.startswith(name)
        and _ADDED_ENDING.fullmatch(entry.name[len(name) :])
        and entry.is_file()
    ]


def _sharing_its_stem(path: str) -> list[str]:
    """`map.aux` or `map.wld` may belong to another file, so it counts only if GDAL reads it with this one."""
    try:
        with open_geotiff(path) as raster:
            files: list[str] = raster.files
    except gdal_errors():
        return []
    stem = os.path.splitext(path)[0]
    return [file for file in files if file.startswith(stem) and file[len(stem) :].lower() in _OTHER_ENDINGS]


def _names_of(path: str) -> set[str]:
    """GDAL looks beside the name that it is given, so a link and its target each have side files."""
    folder, name = os.path.split(path)
    return {os.path.join(os.path.realpath(folder), name), os.path.realpath(path)}


def own_side_files(path: str) -> list[str]:
    """The files that writing a raster to `path` would overwrite or remove, or that it would be read with."""
    names = [name for name in _names_of(path) if os.path.isdir(os.path.dirname(name))]
    return [file for name in names for file in _named_after(name)]


def _set_aside(file: str, undo: contextlib.ExitStack, cleanup: contextlib.ExitStack) -> None:
    folder = tempfile.TemporaryDirectory(prefix=".hajipata-", dir=os.path.dirname(file))
    kept = os.path.join(cleanup.enter_context(folder), os.path.basename(file))
    # This comes first, so that an interruption between the two lines loses nothing.
    undo.callback(_put_back, kept, file)
    os.replace(file, kept)


def _put_back(kept: str, file: str) -> None:
    if os.path.lexists(kept):
        os.replace(kept, file)


def _remove(file: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(file)


def _exchange_side_files(
    draft: str, path: str, inputs: list[str], undo: contextlib.ExitStack, cleanup: contextlib.ExitStack
) -> None:
    real_inputs = set(map(os.path.realpath, inputs))
    for name in _names_of(path):
        for file in _named_after(name) + _sharing_its_stem(name):
            if os.path.realpath(file) not in real_inputs:
                _set_aside(file, undo, cleanup)
        for file in _named_after(draft):
            new_file = name + file.removeprefix(os.path.abspath(draft))
            undo.callback(_remove, new_file)
            shutil.copyfile(file, new_file)


@contextlib.contextmanager
def replacing_raster(path: str, inputs: list[str]) -> Iterator[str]:
    """Like `replacing`, and the draft's side files take the place of all the earlier ones but `inputs`.

    Several files cannot be replaced in one step. The earlier side files are set aside first, and put back
    if the raster itself is not replaced after all.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"cannot write a map to {path}, which is not a regular file")
    finished_draft = None
    with contextlib.ExitStack() as cleanup, contextlib.ExitStack() as undo:
        try:
            with replacing(path) as draft:
                try:
                    yield draft
                    finished_draft = os.stat(draft)
                    _exchange_side_files(draft, path, inputs, undo, cleanup)
                finally:
                    for file in _named_after(draft):
                        _remove(file)
        except BaseException:
            # An interruption can come just after the raster was replaced, so the file itself is asked.
            if finished_draft and os.path.exists(path) and os.path.samestat(finished_draft, os.stat(path)):
                undo.pop_all()
            raise
        undo.pop_all()
