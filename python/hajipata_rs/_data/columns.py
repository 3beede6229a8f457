"""What a fitted object remembers of its training columns, so that it can check and match later ones."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

Names = tuple[str, ...] | None


class Columns(NamedTuple):
    """What a fitted object expects of later data."""

    owner: str
    width: int
    names: Names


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


def restore_names(description: dict[str, Any], width: int) -> Names:
    names = description["feature_names"]
    if names is not None and len(set(names)) != width:
        raise ValueError(f"it names {len(names)} features, but holds {width}")
    return None if names is None else tuple(map(str, names))
