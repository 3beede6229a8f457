"""Numbers in printed tables."""

from __future__ import annotations

from collections.abc import Iterable


def area_style(areas: Iterable[float]) -> str:
    """One format for a column of areas."""
    return ",.0f" if max(areas) >= 1000 else ".4g"
