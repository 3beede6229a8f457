"""The source runs one way: no module imports itself through others, and a folder uses only earlier ones."""

import ast
import graphlib
import re
from pathlib import Path

import hajipata_rs as hp
import pytest
from support import ROOT

PACKAGE = Path(hp.__file__).parent
#: Each may use only those before it. `__init__` gathers the public names, and `_rows` serves old pickles.
PYTHON_ORDER = [
    "_core",
    "_base",
    "_data",
    "_store",
    "_results",
    "_models",
    "_rows",
    "plot",
    "__init__",
    "_cli",
    "__main__",
]
RUST = ROOT / "rust"

needs_rust = pytest.mark.skipif(not RUST.is_dir(), reason="the Rust source is absent")


def circle(graph):
    """The modules on some circle of imports, or None."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def against_the_order(graph, order):
    """The imports that reach into a later folder. A module is a tuple, whose first name is its folder."""
    return [
        (module, used)
        for module, imports in graph.items()
        for used in imports
        if order.index(used[0]) > order.index(module[0])
    ]


def python_modules():
    paths = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_bytes()) for path in paths}


PYTHON = python_modules()


def python_module(names):
    """The module that a dotted name within the package stands for, or that holds what it names."""
    if names == ("_core",) or names in PYTHON:
        return names
    if (*names, "__init__") in PYTHON:
        return (*names, "__init__")
    return python_module(names[:-1])


def dotted_names(node, module):
    """The full names of what a statement imports."""
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    start = ["hajipata_rs", *module][: -node.level] if node.level else []
    if node.module:
        start += node.module.split(".")
    return [[*start, alias.name] for alias in node.names]


def own_imports(tree, module):
    """The package's modules that are imported anywhere under `tree`."""
    names = [name for node in ast.walk(tree) for name in dotted_names(node, module)]
    return {python_module(tuple(name[1:])) for name in names if name[0] == "hajipata_rs"}


def python_graph():
    return {module: own_imports(tree, module) for module, tree in PYTHON.items()}


def test_the_checks_find_what_they_look_for():
    graph = {("a",): {("b", "x")}, ("b", "x"): {("a",)}}
    assert circle(graph)
    assert against_the_order(graph, ["a", "b"]) == [(("a",), ("b", "x"))]
    assert {("_core",), ("_base", "arguments"), ("_data", "frames")} <= python_graph()["_data", "rows"]


def test_python_has_no_circle():
    assert circle(python_graph()) is None


def test_python_folders_use_only_earlier_ones():
    assert against_the_order(python_graph(), PYTHON_ORDER) == []


def test_no_function_imports_a_module_of_the_package():
    hidden = [
        (module, node.name)
        for module, tree in PYTHON.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and own_imports(node, module)
    ]
    assert hidden == []


def modules_that_mention(name):
    return {
        module
        for module, tree in PYTHON.items()
        for node in ast.walk(tree)
        if name in (getattr(node, "id", None), getattr(node, "attr", None))
    }


def test_only_plot_and_optional_libraries_are_imported_by_name():
    assert modules_that_mention("import_module") == {("__init__",), ("_base", "errors")}


def test_one_module_chooses_between_memory_and_dask():
    users = {module for module, used in python_graph().items() if ("_data", "dask", "calls") in used}
    assert users == {("_data", "dispatch")}
    assert {module[0] for module in modules_that_mention("is_dask")} == {"_data"}


def reaches_past_the_public_interface(tree, module):
    """The imports of the library's internals, other than `_base`, and the uses of others' private members."""
    own_functions = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    found = []
    for node in ast.walk(tree):
        for package, *path in dotted_names(node, module):
            if package == "hajipata_rs" and path and path[0] not in ("_base", "_cli", *hp.__all__):
                found.append(".".join(path))
        name = node.attr if isinstance(node, ast.Attribute) else None
        if isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("attr"):
            name = getattr(node.args[1], "value", None)
        is_own = name in own_functions or getattr(getattr(node, "value", None), "id", None) == "self"
        is_private = isinstance(name, str) and re.fullmatch(r"_(?!_|replace$).*", name)
        if is_private and not is_own:
            found.append(name)
    return found


def test_the_command_is_a_client_of_the_public_interface():
    intruder = ast.parse("from .._data import rows\nfrom .. import _core\nm._fitted()\ngetattr(m, '_x')")
    assert len(reaches_past_the_public_interface(intruder, ("_cli", "x"))) == 4
    command = {module: tree for module, tree in PYTHON.items() if module[0] == "_cli"}
    found = {module: reaches_past_the_public_interface(tree, module) for module, tree in command.items()}
    assert {module: names for module, names in found.items() if names} == {}


def test_only_the_verbs_fit_and_classify():
    for call in ("fit", "partial_fit", "calibrate", "classify"):
        assert {module[1] for module in modules_that_mention(call) if module[0] == "_cli"} == {"verbs"}


def rust_code(path):
    """The source without comments, and without the modules and imports that only tests compile."""
    code = re.sub(r"//.*", "", path.read_text("utf-8"))
    # rustfmt closes a module with a brace in the first column.
    code = re.sub(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", "", code, flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"#\[cfg\(test\)\]\s*(mod|use) [^;]*;", "", code)


def declared_modules(code):
    return re.findall(r"^(?:pub(?:\(\w+\))? )?mod (\w+);", code, re.MULTILINE)


def rust_modules(folder, parent=()):
    """The code of each module that the `mod` lines lead to, in their order."""
    modules = {}
    for name in declared_modules(rust_code(folder / ("mod.rs" if parent else "lib.rs"))):
        module = (*parent, name)
        if (folder / name).is_dir():
            modules[module] = rust_code(folder / name / "mod.rs")
            modules |= rust_modules(folder / name, module)
        else:
            modules[module] = rust_code(folder / f"{name}.rs")
    return modules


def rust_graph(crate):
    modules = rust_modules(RUST / crate / "src")
    graph = {}
    for module, code in modules.items():
        # Either would hide the file that defines what is imported.
        assert not re.search(r"\bsuper::|\bcrate::\{", code), module
        graph[module] = set()
        for path, braced in re.findall(r"\bcrate((?:::\w+)+)(?:::\{([^;]*)\};)?", code):
            for last in re.findall(r"\w+", braced) or [""]:
                names = (*path.split("::")[1:], last)
                while names and names not in modules:
                    names = names[:-1]
                assert names, f"{module} imports crate{path} through lib.rs"
                graph[module].add(names)
        graph[module].discard(module)
    assert any(graph.values())
    return graph


@needs_rust
@pytest.mark.parametrize("crate", ["core", "bindings"])
def test_rust_has_no_circle(crate):
    assert circle(rust_graph(crate)) is None


@needs_rust
def test_rust_folders_use_only_earlier_ones():
    order = declared_modules(rust_code(RUST / "core" / "src" / "lib.rs"))
    assert against_the_order(rust_graph("core"), order) == []


@needs_rust
def test_the_layers_of_scoring_use_only_earlier_ones():
    order = declared_modules(rust_code(RUST / "core" / "src" / "score" / "mod.rs"))
    graph = {
        module[1:]: {used[1:] for used in imports if used[0] == "score"}
        for module, imports in rust_graph("core").items()
        if module[0] == "score" and module[1:]
    }
    assert any(graph.values())
    assert against_the_order(graph, order) == []
