"""The command's verbs. Each module has the line of help `ABOUT`, `add_options` and `run`."""

from __future__ import annotations

import argparse
from typing import NoReturn

from ... import __version__
from ..._base.printing import printable
from . import assess, cluster, compare, evaluate, fit, info, predict

VERBS = {
    "fit": fit,
    "compare": compare,
    "cluster": cluster,
    "predict": predict,
    "evaluate": evaluate,
    "assess": assess,
    "info": info,
}

_EXAMPLES = """\
examples:
  hajipata compare train.csv --label species --groups site
  hajipata fit train.csv --label species -o model.safetensors
  hajipata predict model.safetensors new.parquet --keep id -o answers.csv
  hajipata evaluate model.safetensors test.csv --label species
  hajipata fit B*.tif --label training.gpkg --field cover -o cover.safetensors
  hajipata cluster scene.tif -k 8 -o clusters.safetensors
  hajipata predict cover.safetensors B*.tif --smooth 5 -o map.tif
  hajipata assess map.tif --label reference.gpkg --field cover
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message may quote an argument, such as a file's name."""
        super().error(printable(message))


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="hajipata",
        description="Classify tables and raster scenes of any size with Gaussian models.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"hajipata {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, verb in VERBS.items():
        sentence = f"{verb.ABOUT[0].upper()}{verb.ABOUT[1:]}."
        verb.add_options(commands.add_parser(name, help=verb.ABOUT, description=sentence))
    return top
