"""Runs the code in the manual, and writes what it prints and draws into the pages.

    python docs/tools/outputs.py [PAGE.md ...]

The `python` blocks of a page run in order, in one namespace. What a block prints stands in a `text` block
straight after it. An image straight after those is the last figure that it drew. An `sh` block runs only if a
`text` block follows it, and then holds calls of `hajipata` on the North Carolina scene.
"""

import contextlib
import glob
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
_EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>(?:(?!```).*\n)*)```\n"
    r"(?:\n```text\n(?P<output>(?:(?!```).*\n)*)```\n)?"
    r"(?=\n!\[.*\]\((?P<image>.+\.png)\)|)",
    re.MULTILINE,
)
_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d*)?(?:e[-+]?\d+)?)")


class Result(NamedTuple):
    """What one example printed, and its picture as a PNG file's bytes if the page shows one."""

    example: re.Match
    output: str
    picture: bytes | None


def examples_in(page):
    found = _EXAMPLE.finditer(page.read_text("utf-8"))
    return [each for each in found if each["language"] == "python" or each["output"] is not None]


def _run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def _run_commands(code, scene):
    for file in [*scene.glob("lsat7_*"), *scene.glob("landsat96_*")]:
        shutil.copyfile(file, file.name)
    printed = ""
    for line in code.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        assert program == "hajipata", line
        arguments = [name for word in words for name in sorted(glob.glob(word)) or [word]]
        done = subprocess.run(
            [sys.executable, "-u", "-X", "utf8", "-m", "hajipata_rs", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout
        printed += done.stdout
    return printed


_DRAWN_BY = "Matplotlib {}.{}".format(*matplotlib.__version_info__)


def _last_figure():
    assert plt.get_fignums(), "an image follows code that draws nothing"
    plt.gcf().savefig(drawn := io.BytesIO(), format="png", dpi=90)
    # A palette makes the file a third of the size.
    picture = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    notes = PngInfo()
    notes.add_text("Software", _DRAWN_BY)
    picture.save(small := io.BytesIO(), "png", optimize=True, pnginfo=notes)
    return small.getvalue()


def run(page, find_the_scene):
    """The `Result` of each example. They run in an empty folder."""
    names, results = {"__name__": "__main__"}, []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), np.printoptions():
        for example in examples_in(page):
            if example["language"] == "python":
                printed = _run_python(example["code"], names)
            else:
                printed = _run_commands(example["code"], find_the_scene())
            output = "".join(line.rstrip() + "\n" for line in printed.rstrip().splitlines())
            results.append(Result(example, output, _last_figure() if example["image"] else None))
            plt.close("all")
    return results


def _without_times(text):
    """A table whose last column is `seconds` loses the numbers in it."""
    return re.sub(r"(?<= seconds\n)(.+\n)+", lambda rows: re.sub(r"(?m) +[\d.]+$", "", rows[0]), text)


def _last_digit(number):
    """The worth of its last digit, or 1 for a whole number."""
    digits, _, exponent = number.partition("e")
    return 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def _same_number(shown, printed):
    a, b = (float(number.replace(",", "")) for number in (shown, printed))
    rounding = min(map(_last_digit, (shown, printed))) if "." in shown + printed else 0
    return abs(a - b) <= max(1.01 * rounding, 1e-3 * abs(a))


def same_output(shown, printed):
    """Whether they differ only as machines do: in times, in last digits, and in the spaces around those."""
    a, b = (_NUMBER.split(_without_times(text)) for text in (shown, printed))
    words = [[part.split() for part in parts[::2]] for parts in (a, b)]
    return words[0] == words[1] and all(map(_same_number, a[1::2], b[1::2]))


def can_be_compared(shown):
    """Whether this release of Matplotlib drew the PNG file. Another lays a figure out differently."""
    return Image.open(io.BytesIO(shown)).info["Software"] == _DRAWN_BY


def same_picture(shown, drawn):
    """Whether two PNG files look alike from afar. Fonts and smoothing differ between machines."""
    a, b = (Image.open(io.BytesIO(file)).convert("RGB") for file in (shown, drawn))
    small = [np.asarray(picture.reduce(24), float) for picture in (a, b)]
    return a.size == b.size and np.abs(small[0] - small[1]).mean() < 1.5


def refresh(page, find_the_scene):
    text = page.read_text("utf-8")
    for example, output, picture in reversed(run(page, find_the_scene)):
        block = f"\n```text\n{output}```\n" if output else ""
        text = text[: example.end("code")] + "```\n" + block + text[example.end() :]
        if picture:
            (page.parent / example["image"]).write_bytes(picture)
    page.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    sys.path.append(os.fspath(ROOT / "tests"))
    from support import north_carolina

    plt.switch_backend("agg")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page, north_carolina)
