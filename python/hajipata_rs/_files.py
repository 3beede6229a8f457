"""Writing a file so that a failure or a kill leaves the earlier one intact."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Give a path to write to. If the block succeeds, that file takes the place of `path` in one step."""
    if os.path.exists(path) and not os.path.isfile(path):
        if os.path.isdir(path):
            raise IsADirectoryError(f"{os.fspath(path)} is a folder")
        yield os.fspath(path)  # A device or a pipe is written to, never replaced.
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"cannot write {os.fspath(path)}: the folder {folder} does not exist")
    # A folder of its own lets the draft have the usual permissions and its final name.
    with tempfile.TemporaryDirectory(prefix=".hajipata-", dir=folder) as scratch:
        draft = os.path.join(scratch, name)
        yield draft
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        if os.path.exists(target):
            shutil.copymode(target, draft)
        os.replace(draft, target)
