"""The command's standard streams and signals."""

from __future__ import annotations

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator


def prepare_streams() -> None:
    """Python leaves a closed stream as None, and fails on letters that the console cannot show."""
    if sys.stderr is None:
        # Otherwise `print` would send messages to stdout, among the answers.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def require_stdout() -> None:
    if sys.stdout is None:
        raise OSError("standard output is closed, so there is nowhere to print the result")


def is_stdout(path: str) -> bool:
    if sys.stdout is None:
        return False
    try:
        return os.path.samestat(os.fstat(sys.stdout.fileno()), os.stat(path))
    except OSError:
        return False  # A program that calls `main` may have put a stream without a file in its place.


def flush_stdout() -> None:
    if sys.stdout is not None:
        sys.stdout.flush()


def finish_stdout() -> None:
    """After a failure, drop what cannot be written. Python would complain again when it flushes at exit."""
    try:
        flush_stdout()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def silenced_stderr() -> Iterator[None]:
    """For libraries that print straight to the process's stderr, as libtiff and GDAL do."""
    if sys.__stderr__ is None:  # Then descriptor 2 may be any file.
        yield
        return
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def exit_on_signals() -> None:
    """Exiting, unlike being killed, removes a half-written draft."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        number = getattr(signal, name, None)
        # A signal that is ignored, as under nohup, stays ignored.
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
