"""The package as it is installed."""

import importlib.resources

import pytest
from support import run_python

OPTIONAL = {
    "dask",
    "matplotlib",
    "narwhals",
    "pandas",
    "polars",
    "pyarrow",
    "rasterio",
    "scipy",
    "sklearn",
    "tqdm",
    "xarray",
}


def test_arrays_need_no_optional_library():
    code = "import sys; hp.QDA().fit([[0], [1], [5], [7]], [0, 0, 1, 1]).classify([[2]]); print(*sys.modules)"
    assert not OPTIONAL & set(run_python(code).split())


def test_it_ships_its_types():
    assert {"py.typed", "_core.pyi"} <= {
        file.name for file in importlib.resources.files("hajipata_rs").iterdir()
    }


@pytest.mark.parametrize(
    ("library", "extra", "call"),
    [
        ("narwhals", "frames", "import polars; hp.mean(polars.DataFrame({'a': [1]}))"),
        ("tqdm", "progress", "hp.load('model').classify([[0]], progress=True)"),
        ("matplotlib", "plot", "hp.plot"),
        ("pyarrow", "cli", "main(['predict', 'model', 'rows.csv'])"),
        ("rasterio", "raster", "main(['predict', 'model', 'scene.tif', '-o', 'map.tif'])"),
    ],
)
def test_a_missing_library_is_named_with_its_extra(library, extra, call, tmp_path):
    (tmp_path / "rows.csv").touch()
    (tmp_path / "scene.tif").touch()
    code = f"""
    import sys
    from hajipata_rs._cli import main
    hp.LDA.from_parameters([[0], [1]], [[1]]).save("model")
    sys.modules["{library}"], sys.stderr = None, sys.stdout
    try:
        {call}
    except ImportError as error:
        print(error)
    """
    message = run_python(code, cwd=tmp_path)
    assert f"pip install {library}" in message
    assert f".[{extra}]" in message
