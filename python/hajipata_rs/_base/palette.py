"""The colours of a map's classes, in a GeoTIFF and in a plot alike. Only water is blue."""

from __future__ import annotations

import colorsys
import itertools
import re
from collections.abc import Iterable, Iterator

#: Red, green and blue, from 0 to 255.
Colour = tuple[int, ...]

#: What a reader of land-cover maps expects, by the first word of the class's name. A shade is used once.
_CUSTOMARY = {
    "(open|deep|shallow)?[ _-]?water(s|bod(y|ies))?|lakes?|rivers?|sea|ocean": "466b9f 7fb2e5 1f3f7a",
    "forests?|woods?|woodlands?|trees?": "1c6330",
    "agricultur(e|al)|crops?|croplands?|arable|farmland": "e6c84f",
    "developed|urban|built|buildings?|settlements?": "c4281b",
    "grass|grasslands?|herbaceous|pastures?|meadows?": "a3cc7a",
    "shrubs?|shrublands?|scrub": "a68c52",
    "bare|barren|sediment|sand|soil|rock": "dcc5a8",
    "wetlands?|marsh|swamp": "74b394",
    "snow|ice": "f2eee8",
}
#: Okabe and Ito's colours, which the colour-blind can tell apart, with a wine and a grey for their two blues.
_FIRST_COLOURS = ("e69f00", "009e73", "cc79a7", "d55e00", "f0e442", "882255", "666666")
#: Steps of this share of a range never come back to a hue, and keep neighbours far apart.
_GOLDEN_TURN = 0.381966
#: As shares of the colour wheel: from magenta, through red, to green.
_FIRST_HUE, _HUE_RANGE = 0.85, 0.55


def _spare_colours() -> Iterator[Colour]:
    yield from (tuple(bytes.fromhex(colour)) for colour in _FIRST_COLOURS)
    for step in itertools.count():
        hue = (_FIRST_HUE + _HUE_RANGE * (step * _GOLDEN_TURN % 1)) % 1
        shares = colorsys.hsv_to_rgb(hue, (0.8, 0.45)[step % 2], (0.55, 0.95, 0.75)[step % 3])
        yield tuple(round(255 * share) for share in shares)


def map_colours(names: Iterable[str]) -> list[Colour]:
    unused, spare = {words: shades.split() for words, shades in _CUSTOMARY.items()}, _spare_colours()
    colours = []
    for name in names:
        fitting = (
            left for words, left in unused.items() if re.match(rf"\s*({words})(?![a-z])", name.lower())
        )
        shades = next(fitting, None)
        colours.append(tuple(bytes.fromhex(shades.pop(0))) if shades else next(spare))
    return colours
