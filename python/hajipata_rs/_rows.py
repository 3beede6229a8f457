"""A `Boundary` that release 0.1.0 pickled names `hajipata_rs._rows.Columns`. This module lets it load."""

from ._data.columns import Columns

__all__ = ["Columns"]
