"""The one record of a model's features, by which it checks, matches and converts later data."""

from __future__ import annotations

import collections
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .bands import Band, convert_units, has_sound_units, match_bands, match_chosen_bands, used_among
from .categories import Categories

Names = tuple[str, ...] | None


class Features(NamedTuple):
    """What a model remembers of its `width` features: a table's `names` for them, or a scene's `bands`.

    `bands` also has those that are no features. `owner` is what messages call the model. `categories` has an
    entry for each column that stands for indicators, which are among the `names`. An entry has the name of
    its `column`, the `values` that have an indicator each, the `rare` ones that share one, and the
    indicators' `names` and `shares`.

    >>> model = hp.QDA().fit(X, y)
    >>> model.features_ = hp.Features(4, ("a", "b", "c", "d"))
    >>> model.feature_names_in_
    array(['a', 'b', 'c', 'd'], dtype=object)
    """

    width: int
    names: Names = None
    bands: tuple[Band, ...] = ()
    owner: str = ""
    categories: tuple[Categories, ...] = ()

    @property
    def indicators(self) -> list[int]:
        """The positions of the features that stand for categories."""
        names = {name for column in self.categories for name in column.names}
        return [j for j, name in enumerate(self.names or ()) if name in names] if names else []

    @property
    def used_bands(self) -> list[Band]:
        """The band behind each feature, or none if the model was not fitted to a scene."""
        return used_among(self.bands)

    @property
    def titles(self) -> list[str]:
        """What messages call each feature, such as `column 'age'` or `band 4 ('red')`."""
        if self.bands:
            return list(map(str, self.used_bands))
        return [f"column {name!r}" for name in self.names or range(self.width)]

    def columns(self, present: Container[str] = ()) -> list[Source]:
        """The columns that hold the named features, in a table that has those `present`.

        Each is a name, and the length of its lists or else None. It also says whether it `is_categorical`.

        >>> [tuple(column) for column in hp.Features(3, ("e[0]", "e[1]", "age")).columns()]
        [('e', 2), ('age', None)]
        """
        names, start = self.names or (), 0
        sources: list[Source] = []
        for each in self.categories:
            # A table may hold the indicators themselves.
            if each.column in present or each.names[0] not in present:
                first = names.index(each.names[0], start)
                sources += sources_of(names[start:first], present) if first > start else ()
                sources.append(CategoricalSource(each.column))
                start = first + len(each.names)
        return sources + sources_of(names[start:], present)

    def match(self, later: Features) -> Features:
        """The record of a `later` scene, with only the bands that hold these features, in their order.

        They are found by their names, by their files' names, or else by position. If `later` has chosen its
        own `used_bands`, only those count. A doubt is a warning, and a mismatch a `ValueError`.

        >>> trained = hp.Features(1, bands=(hp.Band(1, "red", feature=0),))
        >>> trained.match(hp.Features(2, bands=(hp.Band(1, "blue"), hp.Band(2, "red")))).titles
        ["band 2 ('red')"]
        """
        scene, chosen = later.owner or "the scene", later.used_bands
        if chosen and len(chosen) != self.width:
            raise ValueError(f"{scene} has {len(chosen)} features, but the model has {self.width}")
        trained = self._bands_or_blanks()
        found = (
            match_chosen_bands(trained, chosen, scene) if chosen else match_bands(trained, later.bands, scene)
        )
        bands = tuple(band._replace(feature=feature) for feature, band in enumerate(found))
        return Features(self.width, bands=bands, owner=later.owner)

    def _bands_or_blanks(self) -> Sequence[Band]:
        """A model that knows no scene reads bands by position."""
        return self.bands or [Band(feature + 1, feature=feature) for feature in range(self.width)]

    def conversions(self, matched: Features) -> list[tuple[float, float]]:
        """A (gain, shift) for each feature, given the result of `match`.

        The later scene's stored value × gain + shift is what the training scene would have stored. A model
        that knows no scene takes the values as they are.

        >>> trained = hp.Features(1, bands=(hp.Band(1, scale=0.5, feature=0),))
        >>> trained.conversions(trained.match(hp.Features(1, bands=(hp.Band(1, scale=2, offset=-1),))))
        [(4.0, -2.0)]
        """
        if not self.bands:
            return [(1.0, 0.0)] * self.width
        return convert_units(self.used_bands, matched.used_bands, matched.owner or "the scene")

    def fill_values(self, matched: Features) -> dict[int, float]:
        """By feature, the stored values of a pixel that is missing though the `matched` scene does not say.

        They are the training scene's no-data values, and a pixel must have them all. If every band of the
        later scene declares its own, there are none.

        >>> trained = hp.Features(1, bands=(hp.Band(1, feature=0, nodata=0),))
        >>> trained.fill_values(trained.match(hp.Features(1, bands=(hp.Band(1),))))
        {0: 0}
        """
        pairs = list(zip(self.used_bands, matched.used_bands, strict=False))
        if not any(before.nodata is not None and now.nodata is None for before, now in pairs):
            return {}
        values = (before.nodata if now.nodata is None else now.nodata for before, now in pairs)
        return {feature: value for feature, value in enumerate(values) if value is not None}


Features.__module__ = "hajipata_rs"


class Source(NamedTuple):
    """A column of a table. One of lists holds the features name[0], name[1] and so on."""

    name: str
    #: The length of its lists, or None if it holds one value in each row.
    length: int | None = None

    @property
    def is_categorical(self) -> bool:
        return False


class CategoricalSource(Source):
    __slots__ = ()

    @property
    def is_categorical(self) -> bool:
        return True


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name = collections.Counter(names).most_common(1)[0][0]
        raise ValueError(f"X has two features that are called {name!r}")


def categories_among(names: Names, categories: Iterable[Categories]) -> tuple[Categories, ...]:
    """Those whose indicators all stand together among `names`, in the order in which they come there."""
    positions = {name: position for position, name in enumerate(names or ())}
    found = {positions[each.names[0]]: each for each in categories if each.names[0] in positions}
    return tuple(
        found[first]
        for first in sorted(found)
        if tuple(names or ())[first : first + len(found[first].names)] == found[first].names
    )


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
        map(
            isinstance,
            (band.number, band.scale, band.offset, band.nodata),
            (int, int | float, int | float, int | float | None),
        )
    )
    if not has_types or band.feature is None:
        return has_types
    return isinstance(band.feature, int) and has_sound_units(band)


def _are_sound(categories: tuple[Categories, ...], names: tuple[str, ...]) -> bool:
    if not all(isinstance(each, Categories) and each.is_sound() for each in categories):
        return False
    indicators = [name for each in categories for name in each.names]
    return (
        categories_among(names, categories) == categories
        and len(set(indicators)) == len(indicators)
        and len({each.column for each in categories}) == len(categories)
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
    categories = tuple(features.categories)
    if categories and not _are_sound(categories, names or ()):
        raise ValueError(
            "the record of the categories is damaged: each column needs distinct values, a weight for each, "
            "and its indicators among the names of the features"
        )
    return features._replace(names=names and tuple(names), bands=tuple(features.bands), categories=categories)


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
        if band.nodata is not None:
            entry["nodata"] = band.nodata
        yield entry


def describe_features(features: Features) -> dict[str, Any]:
    """The record's entries in a model file."""
    scene = {"scene": {"bands": list(_band_entries(features))}} if features.bands else {}
    categories = (
        {"categories": [each.describe() for each in features.categories]} if features.categories else {}
    )
    return {"feature_names": features.names, **scene, **categories}


def _bands_in(entries: Any) -> Iterator[Band]:
    used_count = 0
    for position, entry in enumerate(entries, 1):
        feature = entry.get("feature", used_count) if entry["used"] else None
        number = entry.get("number", position)
        file, nodata = entry.get("file"), entry.get("nodata")
        yield Band(number, entry["name"], entry["scale"], entry["offset"], file, feature, nodata)
        used_count += feature is not None


def restore_features(description: dict[str, Any], width: int, owner: str = "") -> Features:
    bands = tuple(_bands_in(description["scene"]["bands"])) if "scene" in description else ()
    if "scene" in description and not bands:
        raise ValueError("the record of the training scene is damaged: it has no bands")
    categories = tuple(map(Categories.restore, description.get("categories", ())))
    return checked(Features(width, description["feature_names"], bands, owner, categories), width)
