"""The number of threads and the SIMD level. Importing the package reads both from the environment."""

from __future__ import annotations

import os
from typing import Any

from .. import _core
from .arguments import integer

MAX_THREADS = 4096


def set_threads(n: int) -> None:
    """Use at most `n` threads in every later call. Results do not depend on the number.

    >>> before = hp.get_threads()
    >>> hp.set_threads(1)
    >>> hp.get_threads()
    1
    >>> hp.set_threads(before)
    """
    _core.set_threads(integer("the number of threads", n, 1, MAX_THREADS))


def get_threads() -> int:
    """The most threads that a call uses: `HAJIPATA_THREADS`, else `OMP_NUM_THREADS`, else all cores.

    >>> hp.get_threads() >= 1
    True
    """
    return _core.get_threads()


def runtime_info() -> dict[str, Any]:
    """The version, the SIMD level in use, those that `HAJIPATA_SIMD` can force, and the threads.

    >>> sorted(hp.runtime_info())
    ['simd', 'simd_available', 'threads', 'version']
    """
    return {
        "version": _core.VERSION,
        "simd": _core.simd(),
        "simd_available": _core.simd_available(),
        "threads": get_threads(),
    }


def _read_environment() -> None:
    if level := os.environ.get("HAJIPATA_SIMD"):
        _core.set_simd(level.strip().lower())
    ours = os.environ.get("HAJIPATA_THREADS", "").strip()
    # OpenMP allows a list, one count for each level of nesting.
    count = ours or os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if count.isdecimal() and int(count) > 0:
        set_threads(min(int(count), MAX_THREADS))
    elif ours:
        raise ValueError(f"HAJIPATA_THREADS must be a positive whole number, not {ours!r}")


_read_environment()
