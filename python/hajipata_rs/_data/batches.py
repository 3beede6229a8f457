"""Rows that come in batches, which a call may read many times."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from .._base.arguments import UNSET, Data
from .._base.errors import DataError


class Batches:
    """Rows, labels or weights that need not fit in memory, for the calls that sum over rows.

    `parts` must give the same batches each time that it is iterated, as a list does. Each is an array, an
    image or a table.

    >>> rows, labels = hp.Batches(np.array_split(X, 7)), hp.Batches(np.array_split(y, 7))
    >>> hp.QDA().fit(rows, labels).score(rows, labels)
    1.0
    """

    __module__ = "hajipata_rs"

    def __init__(self, parts: Iterable[Data]) -> None:
        if isinstance(parts, Iterator):
            raise TypeError(
                "Batches may be read many times, but an iterator only once: pass a list, or an object whose "
                "__iter__ starts again"
            )
        self._parts = parts

    def __iter__(self) -> Iterator[Data]:
        return iter(self._parts)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this call cannot work batch by batch: pass one batch, or join them")


def _beside_each_batch(X: Batches, others: dict[str, Data]) -> Iterator[tuple[Data, ...]]:
    for name, other in others.items():
        if not (isinstance(other, Batches) or other is None or other is UNSET or np.isscalar(other)):
            raise TypeError(f"the rows are Batches, so {name} must be too")
    cut = {name: other for name, other in others.items() if isinstance(other, Batches)}
    for batch in itertools.zip_longest(X, *cut.values(), fillvalue=UNSET):
        if any(part is UNSET for part in batch):
            raise ValueError(f"X and {' and '.join(cut)} have different numbers of batches")
        yield batch[0], *(others | dict(zip(cut, batch[1:], strict=True))).values()


def reduce_batches(work: Callable[..., Any], X: Batches, others: dict[str, Data]) -> Any:
    """The sum of `work` on each batch of `X` and the matching batches of `others`, such as its labels."""

    def results() -> Iterator[Any]:
        for index, batch in enumerate(_beside_each_batch(X, others)):
            try:
                yield work(*batch)
            except DataError as error:
                if error.row is None:
                    raise
                raise error.located(error.row, f"row {error.row} of batch {index}") from None

    parts = results()
    if (first := next(parts, None)) is None:
        raise ValueError("X has no rows: it has no batches")
    return functools.reduce(operator.add, parts, first)
