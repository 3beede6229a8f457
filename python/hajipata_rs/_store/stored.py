"""Saving, loading and pickling. An object is a description and arrays; `docs/model-files.md` has both."""

from __future__ import annotations

import copy
import os
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from .. import _core
from .._base.arguments import Array
from .._base.files import writing
from .._base.printing import printable
from .._data.features import Names
from .descriptions import from_json, to_json

Description: TypeAlias = dict[str, Any]


class Stored:
    """An object that `save`, `load`, `pickle` and `copy` keep whole."""

    _kinds: ClassVar[dict[str, type[Stored]]] = {}
    #: Attributes that `_describe` covers. A pickle keeps the others, such as a subclass's, as they are.
    _described: ClassVar[tuple[str, ...]] = ("_ledger",)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == "hajipata_rs":
            Stored._kinds[cls.__name__] = cls

    def _describe(self, archive: _core.Archive) -> Description:
        """Put the arrays in `archive`, and return the rest."""
        raise NotImplementedError

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        """Set up an instance that has not been initialised."""
        raise NotImplementedError

    def _feature_names(self) -> Names:
        raise NotImplementedError

    @property
    def feature_names_in_(self) -> Array:
        """The names of the training table's columns, by which those of later tables are found."""
        if (names := self._feature_names()) is None:
            raise AttributeError("feature_names_in_ exists only after fitting on a table with named columns")
        return np.array(names, object)

    def _to_save(self, moments: bool) -> Self:
        """The object, or without `moments` one that has only what scoring needs."""
        return self

    def save(self, path: str | os.PathLike[str], moments: bool = True) -> None:
        """Write one safetensors file that `load` reads. An earlier file survives any failure.

        With `moments=False` it has only what scoring needs. It is smaller, but its model cannot
        `partial_fit`.

        >>> hp.LDA().fit(X, y).save("model.safetensors")
        """
        kind = next(each.__name__ for each in type(self).__mro__ if each in self._kinds.values())
        archive = _core.Archive()
        contents = archive.encode(to_json({"kind": kind, **self._to_save(moments)._describe(archive)}))
        with writing(os.fsdecode(path)) as file:
            file.write(contents)

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy still recognises the rows that it has seen."""
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        # A ledger is the only described attribute that changes.
        if (ledger := vars(self).get("_ledger")) is not None:
            vars(duplicate)["_ledger"] = ledger.copy()
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = memo[id(self)] = self.__copy__()
        vars(duplicate).update(copy.deepcopy(self._undescribed(), memo))
        return duplicate

    def _undescribed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._described}

    def __reduce__(self) -> tuple[Any, ...]:
        archive = _core.Archive()
        description = self._describe(archive)
        return unpickle, (type(self), description, archive.encode("null")), self._undescribed() or None


def unpickle(kind: type[Stored], description: Description, contents: bytes) -> Stored:
    restored = object.__new__(kind)
    restored._restore(description, _core.Archive.decode(contents)[0])
    return restored


# Pickles of every version name this function, so its address must not follow it from file to file.
unpickle.__module__ = "hajipata_rs._store"


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing in the file is executed.

    >>> hp.LDA().fit(X, y).save("model.safetensors")
    >>> hp.load("model.safetensors").score(X, y)
    1.0
    """
    name = printable(os.fsdecode(path))
    try:
        with open(path, "rb") as file:
            # A safetensors file has its JSON header after eight bytes: any other is refused unread.
            if file.peek(9)[8:9] != b"{":
                raise ValueError("it is cut short or not a model file (it is not in the safetensors format)")
            _core.require_memory(os.fstat(file.fileno()).st_size / 2, f"the model in {name}")
            archive, header = _core.Archive.decode(file.read())
        description = from_json(header)["object"]
        if description["kind"] not in Stored._kinds:
            raise ValueError(f"it holds an unknown kind of object, {description['kind']!r}")
        restored = object.__new__(Stored._kinds[description["kind"]])
        restored._restore(description, archive)
    except ValueError as cause:
        raise ValueError(f"cannot load {name}: {cause}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as cause:
        raise ValueError(f"cannot load {name}: its description is damaged ({cause!r})") from None
    return restored
