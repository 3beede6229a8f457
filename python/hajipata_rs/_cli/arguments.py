"""The command's options and help."""

from __future__ import annotations

import argparse
import codecs
import csv
import io
import math
from collections.abc import Callable

from .. import LDA, MDA, QDA, RDA, NaiveBayes, NearestMean, __version__
from .._models.mixture_settings import COVARIANCE_TYPES

MODELS = {
    "qda": QDA,
    "lda": LDA,
    "rda": RDA,
    "mda": MDA,
    "naive-bayes": NaiveBayes,
    "nearest-mean": NearestMean,
}

_EXAMPLES = """\
examples:
  hajipata fit train.csv --label species -o model.safetensors
  hajipata predict model.safetensors new.parquet --keep id -o answers.csv
  hajipata evaluate model.safetensors test.csv --label species
  hajipata fit scene.tif --label training.tif --priors equal -o cover.safetensors
  hajipata cluster scene.tif -k 8 -o clusters.safetensors
  hajipata predict cover.safetensors scene.tif --min-p-value 0.001 -o map.tif
"""


def _up_to(high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {high:g}")
        return float(text)

    return number


def amount(text: str) -> float | str:
    return text if text == "auto" else _up_to(1)(text)


def count(text: str) -> int:
    _up_to(1e9)(text)
    return int(text)


def clusters(text: str) -> int | str:
    if text != "auto" and count(text) < 1:
        raise argparse.ArgumentTypeError("there must be at least one cluster")
    return text if text == "auto" else int(text)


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
    return text.replace(r"\t", "\t")


def _names(text: str) -> list[str]:
    """Names are separated by commas, and one that holds a comma is quoted as in CSV."""
    return next(csv.reader([text]))


def _add_data(command: argparse.ArgumentParser, features: str, has_label: bool) -> None:
    command.add_argument("data", metavar="DATA", help="a CSV or TSV (also .gz), Parquet or GeoTIFF file")
    if has_label:
        about = "the column of labels; for a GeoTIFF, a raster on the same grid with 0 for unlabelled"
        command.add_argument("--label", required=True, metavar="COLUMN|RASTER", help=about)
        about = "accept labels as classes even if they differ only in case or spacing, or look like ids"
        command.add_argument("--exact-labels", action="store_true", help=about)
    command.add_argument("--features", type=_names, metavar="A,B", help=features)
    group = command.add_argument_group("CSV files")
    group.add_argument(
        "--delimiter",
        type=_delimiter,
        metavar="C",
        help=r"what separates cells, \t for a tab (default: found)",
    )
    group.add_argument("--decimal", choices=".,", default=".", metavar="C", help="the decimal mark: . or ,")
    group.add_argument("--skip", type=count, default=0, metavar="N", help="lines to skip above the header")
    group.add_argument(
        "--encoding",
        type=_encoding,
        default="utf-8",
        metavar="NAME",
        help="any of Python's, such as cp1252 or utf-16 (default: utf-8)",
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="hajipata",
        description="Classify tables and GeoTIFF scenes of any size with Gaussian models.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"hajipata {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        if name not in ("fit", "cluster"):
            added.add_argument(
                "model", metavar="MODEL", help="a file from `hajipata fit` or `cluster`, or from save()"
            )
        if name in ("evaluate", "info"):
            added.add_argument("--json", action="store_true", help="print JSON")
        return added

    fit = command("fit", "fit a classifier to labelled data and save it")
    _add_data(
        fit, "the columns to use (default: every named column but the label and the index)", has_label=True
    )
    fit.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    fit.add_argument("--model", choices=list(MODELS), default="qda", help="default: qda")
    fit.add_argument(
        "--priors", choices=["equal"], help="give all classes one prior (default: their frequencies)"
    )
    fit.add_argument(
        "--pooling",
        type=amount,
        metavar="P",
        help="move each class's covariance towards the pooled one: 0 to 1, or auto, for qda "
        "(default: as needed)",
    )
    fit.add_argument(
        "--shrinkage",
        type=amount,
        metavar="S",
        help="0 to 1, or auto, for qda and lda (default: as needed)",
    )
    fit.add_argument(
        "--shrinkage-target",
        choices=["diagonal", "identity"],
        help="what shrinkage moves towards, for qda and lda (default: diagonal)",
    )
    fit.add_argument(
        "--skip-missing", action="store_true", help="leave out rows with a missing feature or label"
    )

    cluster = command("cluster", "find clusters in unlabelled data and save them as a Gaussian mixture")
    _add_data(cluster, "the columns to use (default: every named column but the index)", has_label=False)
    about = "how many clusters, or auto for the lowest BIC of 1 to 16"
    cluster.add_argument("-k", dest="clusters", type=clusters, required=True, metavar="N|auto", help=about)
    cluster.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    cluster.add_argument("--covariance-type", choices=COVARIANCE_TYPES, default="full", help="default: full")
    cluster.add_argument("--seed", type=count, default=0, metavar="N", help="for the start (default: 0)")
    cluster.add_argument("--skip-missing", action="store_true", help="leave out rows with a missing feature")

    in_order = "the columns to use, in the model's order (default: found by the model's names)"
    predict = command("predict", "write each row's or pixel's label")
    _add_data(predict, in_order, has_label=False)
    predict.add_argument(
        "-o", "--output", metavar="OUT", help="a .csv, .parquet or .tif file (default: CSV on stdout)"
    )
    predict.add_argument(
        "--keep", type=_names, default=[], metavar="A,B", help="columns to copy to the output"
    )
    predict.add_argument(
        "--min-p-value", type=_up_to(1), metavar="P", help="reject rows whose chi-squared tail is below P"
    )
    predict.add_argument(
        "--max-distance",
        type=_up_to(math.inf),
        metavar="D",
        help="reject rows farther than D from their class",
    )
    predict.add_argument(
        "--min-probability", type=_up_to(1), metavar="P", help="reject rows whose posterior is below P"
    )

    _add_data(command("evaluate", "compare a model's answers with known labels"), in_order, has_label=True)
    command("info", "describe a saved model")
    return top
