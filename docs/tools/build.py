"""Builds the site into `target/site`. Any warning, such as one of a broken link, is an error.

The sources are gathered in one folder first, because the reference has a generated page for each class.
"""

import inspect
import shutil
import sys
from pathlib import Path

import hajipata_rs as hp
from sphinx.cmd.build import build_main

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parents[1]
SOURCES, SITE = ROOT / "target" / "site-sources", ROOT / "target" / "site"
#: The pages under docs/ may link to these.
LINKED = ["README.md", "CHANGELOG.md", "LICENSE", "docs", "examples", "benches", ".github"]

ERRORS = ["DataError", "NotFittedError", "ConvergenceWarning", "DataConversionWarning"]
#: The classes that have a page each, in this order. Any other comes after them.
CLASSES = [
    *("QDA", "LDA", "RDA", "MDA", "NaiveBayes", "NearestMean", "Gaussian", "GaussianMixture"),
    *("Standardizer", "Decorrelator", "Whitener", "PolynomialRegression", "Classification", "Report"),
]


def entry(name):
    member = getattr(hp, name)
    if not inspect.isclass(member):
        return f".. autofunction:: {name}\n"
    # What an exception or a named tuple inherits is Python's. The latter's docstring explains its fields.
    fields = ", ".join(getattr(member, "_fields", ["__init__"]))
    options = (
        "members:",
        "inherited-members: tuple, AttributeError, BaseException, object",
        f"exclude-members: {fields}",
    )
    return f".. autoclass:: {name}\n" + "".join(f"   :{option}\n" for option in options)


def reference_pages():
    """By name, the title and the text of each."""
    classes = [name for name in hp.__all__ if inspect.isclass(getattr(hp, name)) and name not in ERRORS]
    functions = [name for name in hp.__all__ if inspect.isroutine(getattr(hp, name))]
    pages = {name: (name, entry(name)) for name in dict.fromkeys(CLASSES + classes)}
    pages["functions"] = "Functions", "\n".join(map(entry, functions))
    pages["plot"] = "Plots", ".. automodule:: hajipata_rs.plot\n   :members:\n"
    pages["errors"] = "Errors and warnings", "\n".join(map(entry, ERRORS))
    listed = "".join(f"   {name}\n" for name in pages)
    pages["index"] = (
        "Classes and functions",
        f".. automodule:: hajipata_rs\n\n.. toctree::\n   :maxdepth: 1\n\n{listed}",
    )
    return pages


def gather():
    for folder in SOURCES, SITE:
        shutil.rmtree(folder, ignore_errors=True)
    (SOURCES / "api").mkdir(parents=True)
    for name in LINKED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, SOURCES / name)
    for name, (title, text) in reference_pages().items():
        page = f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: hajipata_rs\n\n{text}"
        (SOURCES / "api" / f"{name}.rst").write_text(page, "utf-8")


if __name__ == "__main__":
    gather()
    strictly = "--fail-on-warning", "--quiet", "--doctree-dir", str(SOURCES / "_doctrees")
    if code := build_main([*strictly, "--conf-dir", str(TOOLS), str(SOURCES), str(SITE)]):
        sys.exit(code)
    shutil.copy(SITE / "README.html", SITE / "index.html")
    print("The site starts at", SITE / "index.html")
