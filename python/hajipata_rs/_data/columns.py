"""What a fitted object remembers of its training columns, so that it can check and match later ones."""

from __future__ import annotations

from typing import Any, NamedTuple

Names = tuple[str, ...] | None


class Columns(NamedTuple):
    """What a fitted object expects of later data."""

    owner: str
    width: int
    names: Names


def restore_names(description: dict[str, Any], width: int) -> Names:
    names = description["feature_names"]
    if names is not None and len(set(names)) != width:
        raise ValueError(f"it names {len(names)} features, but holds {width}")
    return None if names is None else tuple(map(str, names))
