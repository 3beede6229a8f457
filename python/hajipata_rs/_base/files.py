"""Writing a file so that a failure or a kill leaves the earlier one intact.

The contents go to a draft in the same folder, which then takes the file's name in one step.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from .printing import printable

#: The names of a process's open files. On Linux, /dev/fd is a link into /proc.
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40
#: A draft's name ends like its target's, but must stay within the 255 bytes that a name may have.
_NAME_CHARACTERS = 40


def _descriptor(path: str) -> re.Match[str] | None:
    """The open file that `path` stands for, as /dev/stdout does.

    Links are followed one at a time, because the last would lead on to the file's ordinary name.
    """
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        if found := _DESCRIPTOR.fullmatch(path):
            return found
        if not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return None


def _open_descriptor(path: str, descriptor: re.Match[str]) -> BinaryIO:
    """Go on where the file stands. Opening it by name for writing would empty it."""
    if descriptor["process"] not in (None, str(os.getpid())):
        return open(path, "ab")
    try:
        return open(int(descriptor["number"]), "wb", closefd=False)
    except OSError:
        raise OSError(f"cannot write {printable(path)}: it is not open") from None


def _create_draft(draft: str, target: str) -> None:
    """A new file gets its folder's usual permissions, and the draft of a private file is private too."""
    mode = 0o666
    if os.path.exists(target):
        mode = stat.S_IMODE(os.stat(target).st_mode) | stat.S_IRUSR | stat.S_IWUSR
    try:
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    except OSError as error:
        raise OSError(error.errno, error.strerror, target) from None


@contextlib.contextmanager
def _drafting(path: str) -> Iterator[str]:
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(printable(f"cannot write {path}: the folder {folder} does not exist"))
    draft = os.path.join(folder, f".hajipata-{os.urandom(8).hex()}-{name[-_NAME_CHARACTERS:]}")
    try:
        _create_draft(draft, target)
        yield draft
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        if os.path.exists(target):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    except BaseException:
        # Windows neither replaces nor removes a read-only file, and the draft has its target's permissions.
        with contextlib.suppress(OSError):
            os.chmod(draft, stat.S_IRUSR | stat.S_IWUSR)
        with contextlib.suppress(OSError):
            os.remove(draft)
        raise


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Give a path to write to. If the writing succeeds, that file takes the place of `path` in one step.

    A device or a pipe is written to, never replaced.
    """
    path = os.fsdecode(path)
    if os.path.isdir(path):
        raise IsADirectoryError(f"{printable(path)} is a folder")
    if _descriptor(path):
        raise OSError(f"cannot replace {printable(path)}, which stands for an open file")
    if os.path.exists(path) and not os.path.isfile(path):
        yield path
    else:
        with _drafting(path) as draft:
            yield draft


@contextlib.contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    """Like `replacing`, but it gives a stream, and adds to an open file such as /dev/stdout."""
    if descriptor := _descriptor(path):
        with _open_descriptor(path, descriptor) as stream:
            yield stream
    else:
        with replacing(path) as draft, open(draft, "wb") as stream:
            yield stream
