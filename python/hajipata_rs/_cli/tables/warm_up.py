"""Two savings for a process that does nothing but read a text table.

They last as long as the process does, so they are not for a program that calls the command's `main`.
"""

from __future__ import annotations

import sys

import numpy as np

#: Several blocks of text, and within the 32 MB up to which glibc adapts.
_REUSED_BYTES = 16 << 20


class _NoPandas:
    """An import hook under which pandas seems not to be installed."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _spare_importing_pandas() -> None:
    """pyarrow imports pandas wherever it is installed. That takes a fifth of a second, to no purpose."""
    sys.meta_path.insert(0, _NoPandas())


def _reuse_freed_memory() -> None:
    """Otherwise glibc returns each block's memory to the system, which has to clear it for the next block.

    It keeps up to twice the largest allocation that was ever freed. This one is never touched, so it is free.
    """
    np.empty(_REUSED_BYTES, np.uint8)


def warm_up() -> None:
    _spare_importing_pandas()
    _reuse_freed_memory()
