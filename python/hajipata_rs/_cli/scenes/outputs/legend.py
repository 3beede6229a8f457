"""The colours and names with which a GIS shows a map's classes."""

from __future__ import annotations

import colorsys
import itertools
import os
import re
from collections.abc import Iterator
from xml.etree import ElementTree

Colour = tuple[int, ...]

#: What a reader of land-cover maps expects, by the first word of the class's name.
_CUSTOMARY = {
    "water|lakes?|rivers?|sea|ocean": "466b9f",
    "forests?|woods?|woodlands?|trees?": "1c6330",
    "agricultur(e|al)|crops?|croplands?|arable|farmland": "e6c84f",
    "developed|urban|built|buildings?|settlements?": "c4281b",
    "grass|grasslands?|herbaceous|pastures?|meadows?": "a3cc7a",
    "shrubs?|shrublands?|scrub": "a68c52",
    "bare|barren|sediment|sand|soil|rock": "d2cdc0",
    "wetlands?|marsh|swamp": "7ab8bf",
    "snow|ice": "e8f0fa",
}
#: Okabe and Ito's colours, which the colour-blind can tell apart.
_FIRST_COLOURS = ("0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "f0e442")
#: Steps of this share of the colour wheel never come back to a hue, and keep neighbours far apart.
_GOLDEN_TURN = 0.381966


def _spare_colours() -> Iterator[Colour]:
    yield from (tuple(bytes.fromhex(colour)) for colour in _FIRST_COLOURS)
    for step in itertools.count():
        shares = colorsys.hsv_to_rgb(
            step * _GOLDEN_TURN % 1, (0.8, 0.45)[step % 2], (0.55, 0.95, 0.75)[step % 3]
        )
        yield tuple(round(255 * share) for share in shares)


def colour_table(legend: dict[int, str]) -> dict[int, Colour]:
    """Red, green, blue and opacity for each code. 0 is transparent."""
    unused, spare = dict(_CUSTOMARY), _spare_colours()
    table: dict[int, Colour] = {0: (0, 0, 0, 0)}
    for code, name in legend.items():
        words = next((words for words in unused if re.match(rf"({words})(?![a-z])", name.lower())), None)
        table[code] = (*(bytes.fromhex(unused.pop(words)) if words else next(spare)), 255)
    return table


def add_category_names(path: str, legend: dict[int, str]) -> None:
    """A GeoTIFF has no place for them, so GDAL reads them from its `.aux.xml`. rasterio cannot write them."""
    side_file = f"{path}.aux.xml"
    root = (
        ElementTree.parse(side_file).getroot()
        if os.path.exists(side_file)
        else ElementTree.Element("PAMDataset")
    )
    band = root.find("PAMRasterBand")
    if band is None:
        band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for code in range(max(legend) + 1):
        ElementTree.SubElement(categories, "Category").text = legend.get(code, "")
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(side_file, "utf-8", short_empty_elements=False)
