"""The bands that `--bands` names."""

from __future__ import annotations

import pathlib
import re

from ..._base.printing import abridged
from .bands import SceneBand, bands_named


def _in_a_file_named(word: str, bands: list[SceneBand]) -> list[SceneBand]:
    """Band files seldom name their band inside, but are called like T32TNT_20200101_B8A_20m.jp2."""

    def parts(text: str) -> str:
        return "_" + "".join(letter if letter.isalnum() else "_" for letter in text.casefold()) + "_"

    alone = [band for band in bands if band.layer.raster.count == 1]
    return [band for band in alone if parts(word) in parts(pathlib.Path(band.layer.path).name)]


def _band_for(word: str, bands: list[SceneBand], path: str) -> SceneBand:
    if word.isdecimal():
        if not 1 <= int(word) <= len(bands):
            raise ValueError(f"--bands asks for band {word}, but {path} has the bands 1 to {len(bands)}")
        return bands[int(word) - 1]
    found = bands_named(word, bands) or _in_a_file_named(word, bands)
    if not found:
        raise ValueError(f"--bands asks for {word!r}, but {path} has only {', '.join(map(str, bands))}")
    if len(found) > 1:
        raise ValueError(f"{word!r} in --bands could be any of {abridged(found)}: give its number")
    return found[0]


def _bands_for(word: str, bands: list[SceneBand], path: str) -> list[SceneBand]:
    """A band's own name, such as the wavelengths 450-520, wins over a range."""
    ends = re.fullmatch(r"(\d+) *[-–] *(\d+)", word)
    if not ends or bands_named(word, bands):
        return [_band_for(word, bands, path)]
    first, last = (_band_for(end, bands, path).number for end in ends.groups())
    if first > last:
        raise ValueError(f"the range {word} in --bands runs backwards: write {last}-{first}")
    return bands[first - 1 : last]


def chosen_bands(words: list[str], bands: list[SceneBand], path: str) -> list[SceneBand]:
    """In the order of `words`, each of which is a band's number or name, or a range of numbers."""
    if not words:
        raise ValueError("--bands names no band")
    chosen = [band for word in words for band in _bands_for(word.strip(), bands, path)]
    for band in chosen:
        if chosen.count(band) > 1:
            raise ValueError(f"--bands names {band} twice")
    return chosen
