"""The colours and names with which a GIS shows a map's classes."""

from __future__ import annotations

import os
from xml.etree import ElementTree

from ...._base.palette import Colour, map_colours


def colour_table(legend: dict[int, str]) -> dict[int, Colour]:
    """Red, green, blue and opacity for each code. 0 is transparent."""
    colours = zip(legend, map_colours(legend.values()), strict=True)
    return {0: (0, 0, 0, 0)} | {code: (*colour, 255) for code, colour in colours}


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
