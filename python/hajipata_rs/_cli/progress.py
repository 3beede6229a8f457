"""A progress bar, on a terminal only."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .._base.errors import require

Item = TypeVar("Item")


def tracked(
    items: Iterable[Item], size: Callable[[Item], int], total: int | None, unit: str
) -> Iterator[Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    with require("tqdm", "progress").tqdm(total=total, unit=f" {unit}", unit_scale=True, leave=False) as bar:
        for item in items:
            yield item
            bar.update(size(item))
