"""The options that several verbs share, and the types of options."""

from __future__ import annotations

import argparse
import codecs
import csv
import io
import itertools
from collections.abc import Callable
from typing import Any

from .. import LDA, MDA, QDA, RDA, NaiveBayes, NearestMean

MODELS = {
    "qda": QDA,
    "lda": LDA,
    "rda": RDA,
    "mda": MDA,
    "naive-bayes": NaiveBayes,
    "nearest-mean": NearestMean,
}

_IN_THE_MODELS_ORDER = "the columns to use, in the model's order (default: found by the model's names)"


class Once(argparse.Action):
    """For an option that a user may expect to add up. argparse would keep only the last."""

    def __call__(self, parser: Any, options: argparse.Namespace, value: Any, name: str | None = None) -> None:
        if getattr(options, self.dest) not in (None, value):
            raise argparse.ArgumentError(self, "it can be given only once")
        setattr(options, self.dest, value)


def up_to(high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {high:g}")
        return float(text)

    return number


def count(text: str) -> int:
    up_to(1e9)(text)
    return int(text)


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name} is not one of Python's text encodings") from None
    standard_name = codecs.lookup(name).name
    # As in a browser. The two differ only where Latin-1 has control codes and Windows has € and dashes.
    return "cp1252" if standard_name == "iso8859-1" else standard_name


def _delimiter(text: str) -> str:
    if set(text) & set('"\r\n'):
        raise argparse.ArgumentTypeError("a quote or a line break cannot separate cells")
    delimiter = text.replace(r"\t", "\t")
    if len(delimiter) != 1 or not delimiter.isascii():
        raise argparse.ArgumentTypeError(f"{text} is not one ASCII character")
    return delimiter


def names(text: str) -> list[str]:
    """Names are separated by commas, and one that holds a comma is quoted as in CSV."""
    return next(csv.reader([text]))


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not a list of numbers, such as 2,4") from None


def masks_of(options: argparse.Namespace) -> list[tuple[str, list[float] | None]]:
    """Each mask, with the first values that follow it. Values that come before all masks are for the rest."""
    items = options.mask or []
    if items and all(isinstance(item, list) for item in items):
        raise ValueError("--mask-values needs a --mask")
    masks: list[tuple[str, list[float] | None]] = []
    values = items[0] if items and isinstance(items[0], list) else None
    for are_values, run in itertools.groupby(reversed(items), lambda item: isinstance(item, list)):
        if are_values:
            values = list(itertools.chain(*run))
        else:
            masks += [(text, values) for text in run]
    return masks


def add_model(verb: argparse.ArgumentParser) -> None:
    verb.add_argument(
        "model", metavar="MODEL", help="a file from `hajipata fit` or `cluster`, or from save()"
    )


def add_json(verb: argparse.ArgumentParser) -> None:
    verb.add_argument("--json", action="store_true", help="print JSON")


def add_field(verb: argparse.ArgumentParser) -> None:
    verb.add_argument(
        "--field", metavar="NAME", help="the field that holds the class of each polygon or point"
    )


def add_label(verb: argparse.ArgumentParser) -> None:
    about = "a table's column of labels; for a scene, polygons, points, or a raster with 0 for unlabelled"
    verb.add_argument("--label", required=True, action=Once, metavar="COLUMN|RASTER|VECTOR", help=about)
    add_field(verb)
    about = "accept labels as classes even if they differ only in case or spacing, or look like ids"
    verb.add_argument("--exact-labels", action="store_true", help=about)


def add_data(verb: argparse.ArgumentParser, features: str = _IN_THE_MODELS_ORDER) -> None:
    about = "a table's CSV, TSV (also compressed) or Parquet files or Parquet folders, or a scene's rasters"
    verb.add_argument("files", nargs="+", metavar="DATA", help=about)
    about = "use rows and pixels that lack some values, with the values that they have"
    verb.add_argument("--missing", choices=["use"], help=about)
    verb.add_argument("--features", type=names, action="extend", metavar="A,B", help=features)
    _add_scene_options(verb)
    _add_csv_options(verb)


def add_categorical(verb: argparse.ArgumentParser) -> None:
    about = (
        "a table's columns of text or codes that hold categories (default: those saved as such in Parquet)"
    )
    verb.add_argument("--categorical", type=names, action="extend", default=[], metavar="A,B", help=about)


def amount(text: str) -> float | str:
    return text if text == "auto" else up_to(1)(text)


def add_training(verb: argparse.ArgumentParser, groups: str) -> None:
    """The labelled rows, and the settings of the classifiers that are fitted to them."""
    add_label(verb)
    add_data(verb, "the columns to use (default: every named column but the label and the index)")
    add_categorical(verb)
    about = "give all classes one prior (default: their frequencies)"
    verb.add_argument("--priors", choices=["equal"], help=about)
    about = (
        "move each class's covariance towards the pooled one: 0 to 1, or auto, for qda (default: as needed)"
    )
    verb.add_argument("--pooling", type=amount, metavar="P", help=about)
    about = "0 to 1, or auto, for qda and lda (default: as needed)"
    verb.add_argument("--shrinkage", type=amount, metavar="S", help=about)
    about = "what shrinkage moves towards, for qda and lda (default: diagonal)"
    verb.add_argument("--shrinkage-target", choices=["diagonal", "identity"], help=about)
    about = "leave out rows with a missing feature or label"
    verb.add_argument("--skip-missing", action="store_true", help=about)
    verb.add_argument("--groups", metavar="COLUMN", help=groups)


def _add_scene_options(verb: argparse.ArgumentParser) -> None:
    group = verb.add_argument_group("scenes")
    about = "the bands to use, by name or counted from 1 across the files (default: all, or the model's)"
    group.add_argument("--bands", type=names, action="extend", metavar="1,4-9,B8A", help=about)
    about = "a stored value that means missing, beside any that the files declare"
    group.add_argument("--nodata", type=float, action=Once, metavar="V", help=about)
    # The two share a list, because their order says which values are for which mask.
    about = "a raster that hides pixels where it is not 0; may be repeated"
    group.add_argument("--mask", action="append", metavar="FILE[:BAND]", help=about)
    about = "hide only the pixels where the masks before this option hold one of these"
    group.add_argument(
        "--mask-values", type=_numbers, action="append", dest="mask", metavar="2,4", help=about
    )


def _add_csv_options(verb: argparse.ArgumentParser) -> None:
    group = verb.add_argument_group("CSV files")
    about = r"what separates cells, \t for a tab (default: found)"
    group.add_argument("--delimiter", type=_delimiter, metavar="C", help=about)
    group.add_argument("--decimal", choices=".,", default=".", metavar="C", help="the decimal mark: . or ,")
    group.add_argument("--skip", type=count, default=0, metavar="N", help="lines to skip above the header")
    add_encoding(verb)


def add_encoding(verb: argparse.ArgumentParser) -> None:
    about = "of a text file or a Shapefile: any of Python's, such as cp1252 (default: as declared, or utf-8)"
    verb.add_argument("--encoding", type=_encoding, metavar="NAME", help=about)
