"""Model files and pickles."""

from .stored import unpickle

# Pickles name the function as `hajipata_rs._store.unpickle`.
__all__ = ["unpickle"]
