"""The manual, the docstrings and the examples run as they are written."""

import doctest
import inspect
import re
import subprocess
import sys
import tomllib

import hajipata_rs as hp
import matplotlib.pyplot as plt
import outputs
import pytest
from outputs import PAGES
from support import ROOT, north_carolina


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


@pytest.mark.parametrize("page", list(filter(outputs.examples_in, PAGES)), ids=lambda page: page.name)
def test_the_manual_shows_what_its_code_gives(page):
    advice = "run python3 dev.py docs --refresh"
    for example, output, picture in outputs.run(page, north_carolina):
        shown = example["output"] or ""
        assert outputs.same_output(shown, output), f"{advice}: the page has\n{shown}\nbut it prints\n{output}"
        if picture and outputs.can_be_compared(kept := (page.parent / example["image"]).read_bytes()):
            assert outputs.same_picture(kept, picture), advice


def test_every_picture_comes_from_code():
    drawn = {example["image"] for page in PAGES for example in outputs.examples_in(page)} - {None}
    charts = {"images/speed.png"}  # benches/chart.py draws it.
    assert {f"images/{file.name}" for file in (ROOT / "docs/images").iterdir()} == drawn | charts


@pytest.mark.parametrize(
    ("shown", "printed", "is_same"),
    [
        ("[[ 1. -0.]]", "[[1. 0.]]", True),
        ("accuracy 0.912", "accuracy 0.911", True),
        ("1.5e-05", "1.4e-05", True),
        ("44,026,820", "44,026,821", True),
        ("model seconds\nqda 0.7 0.06\n", "model seconds\nqda 0.7 2.50\n", True),
        ("model seconds\nqda 0.7 0.06\n", "model seconds\nqda 0.9 0.06\n", False),
        ("accuracy 0.912", "accuracy 0.909", False),
        ("1.", "0.95", False),
        ("2 components", "3 components", False),
        ("pike 0.5", "bream 0.5", False),
        ("[1 2]", "[1 2 3]", False),
        ("", "True", False),
    ],
)
def test_output_may_differ_only_as_machines_do(shown, printed, is_same):
    assert outputs.same_output(shown, printed) == is_same


def test_refreshing_mends_stale_output_and_pictures(tmp_path):
    page, picture = tmp_path / "page.md", tmp_path / "bar.png"
    code = "```python\nimport matplotlib.pyplot as plt\nplt.bar([0, 1], [2, {0}])\nprint({0})\n```\n"
    rest = "\n![A bar](bar.png)\n\n```sh\nnot run\n```\n"
    pictures = []
    for height, stale in (1, ""), (2, "\n```text\n1\n```\n"):
        page.write_text(code.format(height) + stale + rest)
        outputs.refresh(page, north_carolina)
        assert page.read_text() == f"{code.format(height)}\n```text\n{height}\n```\n{rest}"
        pictures.append(picture.read_bytes())
    assert not outputs.same_picture(*pictures)


def test_the_first_example_needs_only_numpy():
    (example,) = outputs.examples_in(ROOT / "README.md")
    assert set(re.findall(r"(?m)^(?:import|from) (\w+)", example["code"])) == {"hajipata_rs", "numpy"}


def test_the_contents_list_every_page():
    listed = re.findall(r"(?m)^\| \[.+?\]\((.+?)\)", (ROOT / "docs/index.md").read_text("utf-8"))
    expected = {page.name for page in (ROOT / "docs").glob("*.md")} - {"index.md"}
    assert sorted(listed) == sorted([*expected, "../CHANGELOG.md"])


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert re.search(r"(?m)^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1] == version


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "demo",
            r"accuracy 0\.9.*\n +284 of 284 labels[\s\S]*accuracy 0\.9.*\n +4,000,000 of 4,000,000 labels",
        ),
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
