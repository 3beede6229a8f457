"""The one record of a model's features, by which it checks, matches and converts later data."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .._base.printing import printable

Names = tuple[str, ...] | None


class Band(NamedTuple):
    """A band of a training scene. Its stored value × `scale` + `offset` is the physical one.

    `number` counts from 1 across the scene's files. `file` is for a scene of several. `feature` is the band's
    position among the model's features, or None if it is not used.

    >>> print(hp.Band(4, "red", scale=1e-4, feature=0))
    band 4 ('red')
    """

    number: int
    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    file: str | None = None
    feature: int | None = None

    def __str__(self) -> str:
        if self.name:
            return f"band {self.number} ({self.name!r})"
        return f"band {self.number} ({printable(self.file)})" if self.file else f"band {self.number}"


class Features(NamedTuple):
    """What a model remembers of its `width` features: a table's `names` for them, or a scene's `bands`.

    `bands` also has those that are no features. `owner` is what messages call the model.

    >>> model = hp.QDA().fit(X, y)
    >>> model.features_ = hp.Features(4, ("a", "b", "c", "d"))
    >>> model.feature_names_in_
    array(['a', 'b', 'c', 'd'], dtype=object)
    """

    width: int
    names: Names = None
    bands: tuple[Band, ...] = ()
    owner: str = ""

    @property
    def used_bands(self) -> list[Band]:
        """The band behind each feature, or none if the model was not fitted to a scene."""
        return sorted((band for band in self.bands if band.feature is not None), key=lambda b: b.feature or 0)

    @property
    def titles(self) -> list[str]:
        """What messages call each feature, such as `column 'age'` or `band 4 ('red')`."""
        if self.bands:
            return list(map(str, self.used_bands))
        return [f"column {name!r}" for name in self.names or range(self.width)]

    def columns(self, present: Container[str] = ()) -> list[Source]:
        """The columns that hold the named features, in a table that has those `present`.

        Each is a name, and the length of its lists or None for plain numbers.

        >>> [tuple(column) for column in hp.Features(3, ("e[0]", "e[1]", "age")).columns()]
        [('e', 2), ('age', None)]
        """
        return sources_of(self.names or (), present)


Band.__module__ = Features.__module__ = "hajipata_rs"


class Source(NamedTuple):
    """A column of a table. One of lists holds the features name[0], name[1] and so on."""

    name: str
    #: The length of its lists, or None if it holds plain numbers.
    length: int | None = None


def feature_names(sources: Iterable[Source]) -> tuple[str, ...]:
    names: list[str] = []
    for name, length in sources:
        names += [name] if length is None else (f"{name}[{item}]" for item in range(length))
    return tuple(names)


def sources_of(names: Sequence[str], present: Container[str] = ()) -> list[Source]:
    """The columns that hold the features `names`. One that is `present` under its own name is no list's."""
    sources: list[Source] = []
    stem, length = "", 0
    for name in names:
        if length and name == f"{stem}[{length}]" and name not in present:
            length += 1
            continue
        if length:
            sources.append(Source(stem, length))
        stem = name.removesuffix("[0]")
        length = int(stem != name and name not in present)
        if not length:
            sources.append(Source(name))
    return [*sources, Source(stem, length)] if length else sources


def _is_sound(band: Band) -> bool:
    has_types = all(isinstance(text, str | None) for text in (band.name, band.file)) and all(
        map(isinstance, (band.number, band.scale, band.offset), (int, int | float, int | float))
    )
    if not has_types or band.feature is None:
        return has_types
    return (
        isinstance(band.feature, int)
        and band.scale != 0
        and all(map(math.isfinite, (band.scale, band.offset)))
    )


def checked(features: Features, width: int) -> Features:
    """Refuse a record that cannot be that of a model with so many features."""
    names = features.names
    if features.width != width:
        raise ValueError(f"the record has {features.width} features, but the model has {width}")
    if names is not None:
        are_texts = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        if not are_texts or not len(names) == len(set(names)) == width:
            raise ValueError(f"the record of the features is damaged: it needs {width} distinct names")
    if features.bands and not (
        all(map(_is_sound, features.bands))
        and [band.feature for band in features.used_bands] == list(range(width))
    ):
        raise ValueError(
            f"the record of the training scene is damaged: each of {width} features needs one band, with a "
            "finite scale and offset"
        )
    return features._replace(names=names and tuple(names), bands=tuple(features.bands))


def _band_entries(features: Features) -> Iterator[dict[str, Any]]:
    is_in_order = features.used_bands == [band for band in features.bands if band.feature is not None]
    for position, band in enumerate(features.bands, 1):
        is_used = band.feature is not None
        entry = {"name": band.name, "scale": band.scale, "offset": band.offset, "used": is_used}
        # The other keys are left out where the order of the entries says the same.
        if band.number != position:
            entry["number"] = band.number
        if is_used and not is_in_order:
            entry["feature"] = band.feature
        if band.file:
            entry["file"] = band.file
        yield entry


def describe_features(features: Features) -> dict[str, Any]:
    """The record's entries in a model file."""
    scene = {"scene": {"bands": list(_band_entries(features))}} if features.bands else {}
    return {"feature_names": features.names, **scene}


def _bands_in(entries: Any) -> Iterator[Band]:
    used_count = 0
    for position, entry in enumerate(entries, 1):
        feature = entry.get("feature", used_count) if entry["used"] else None
        number = entry.get("number", position)
        yield Band(number, entry["name"], entry["scale"], entry["offset"], entry.get("file"), feature)
        used_count += feature is not None


def restore_features(description: dict[str, Any], width: int, owner: str = "") -> Features:
    bands = tuple(_bands_in(description["scene"]["bands"])) if "scene" in description else ()
    if "scene" in description and not bands:
        raise ValueError("the record of the training scene is damaged: it has no bands")
    return checked(Features(width, description["feature_names"], bands, owner), width)
