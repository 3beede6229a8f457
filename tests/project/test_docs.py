"""The manual, the docstrings and the examples run as they are written."""

import doctest
import inspect
import re
import subprocess
import sys

import hajipata_rs as hp
import matplotlib.pyplot as plt
import pytest
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def public_objects():
    """Functions, classes, methods and properties, each once."""
    found = {
        getattr(module, name): name
        for module in (hp, hp.plot)
        for name in module.__all__
        if callable(getattr(module, name))
    }
    for kind in [each for each in found if inspect.isclass(each) and not issubclass(each, Exception)]:
        # A named tuple's own docstring explains its fields.
        passed_over = [*dir(tuple), *kind._fields] if issubclass(kind, tuple) else []
        for name in (name for name in dir(kind) if not name.startswith("_") and name not in passed_over):
            member = inspect.getattr_static(kind, name)
            found.setdefault(getattr(member, "__func__", member), f"{kind.__name__}.{name}")
    return found


def run_examples(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "docstring", None, 0)
    outcome = doctest.DocTestRunner().run(test, clear_globs=False)
    assert outcome.attempted > 0
    assert outcome.failed == 0
    return test.globs


@pytest.mark.parametrize("member", public_objects(), ids=public_objects().get)
def test_docstrings(member):
    assert member.__doc__
    if not isinstance(member, property):
        run_examples(member.__doc__, run_examples(hp.__doc__, {}))


def code_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name)
def test_the_code_in_the_manual(page, tmp_path):
    (tmp_path / "images").mkdir()
    names = {"__name__": "__main__"}
    for block in code_of(page):
        exec(block, names)
    assert "hp" in names
    assert all((page.parent / "images" / image.name).exists() for image in (tmp_path / "images").iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo", r"hajipata_rs +accuracy (0\.9\d+) .*\n +NumPy +accuracy \1"),
        ("land_cover", r"accuracy 0\.9[\s\S]*cloud rejected: 100%[\s\S]*in memory: True"),
        ("large_table", r"accuracy 0\.9[\s\S]*streamed one: True"),
        (
            "embeddings",
            r"accuracy: (8[7-9]|9[01])%\n.*9\d% before calibrating, 8\d% after\n.*\n"
            r"known intents rejected: [2-6]%\nunknown intents rejected: 100%",
        ),
    ],
)
def test_examples(name, expected):
    assert re.search(
        expected, subprocess.check_output([sys.executable, ROOT / "examples" / f"{name}.py"], text=True)
    )
