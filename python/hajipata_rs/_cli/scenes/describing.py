"""Speaking of features as bands. The library counts columns from 0, and a scene's user bands from 1."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ... import DataError, Features

_ADVICE = "Pass --missing use, choose other --bands, or remove the class from the labels"


@contextlib.contextmanager
def errors_in_bands(features: Features, place: str | None = None) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise error.located(error.row, place, features.titles, _ADVICE) from None
