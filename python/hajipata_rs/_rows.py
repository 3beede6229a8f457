"""A `Boundary` that release 0.1.0 pickled names `hajipata_rs._rows.Columns`. This module lets it load."""

from typing import NamedTuple


class Columns(NamedTuple):
    owner: str
    width: int
    names: tuple[str, ...] | None
