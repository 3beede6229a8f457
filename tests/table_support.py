"""A small table, and what the tests of the command on tables share."""

import csv
import io
import re
import sys

import numpy as np
import pandas as pd
from support import blobs

X, Y = blobs(40, 3, gap=1)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=np.array(["oak", "elm", "épicéa"])[Y])
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
COMMAND = [sys.executable, "-m", "hajipata_rs"]


def write(name, contents):
    with open(name, "wb") as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)


def cells(output):
    return list(csv.DictReader(io.StringIO(output)))


def with_cell(value, row=5, column="b"):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    write("odd.csv", table.to_csv(index=False))


def advice(message):
    """The options that a message tells the user to pass."""
    return re.findall(r"--(?:skip \d+|decimal ,|encoding [\w-]+|skip-missing|exact-labels)", message)
