"""Telling the caller how far a long call has come, through a bar or a function of theirs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .errors import require

Progress: TypeAlias = bool | Callable[[int, int], object] | None


@contextlib.contextmanager
def reporting(progress: Progress, total: int, unit: str = "rows") -> Iterator[Callable[[int], object] | None]:
    """Give the function that the core calls with the number of units done, or None if nobody listens."""
    if callable(progress):
        progress(0, total)
        yield lambda done: progress(done, total)
        progress(total, total)
    elif progress is True:
        with require("tqdm", "progress").tqdm(total=total, unit=f" {unit}", unit_scale=True) as bar:
            yield lambda done: bar.update(done - bar.n)
            bar.update(total - bar.n)
    elif progress is None or progress is False:
        yield None
    else:
        raise TypeError(
            f"progress must be True or a function of ({unit}_done, {unit}_total), not {progress!r}"
        )
