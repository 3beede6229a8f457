import pytest
from hajipata_rs._cli.scenes import windows
from scene_files import LABELS, SCENE, write


@pytest.fixture(autouse=True)
def scene_folder(tmp_path, monkeypatch):
    """A working folder with a scene and its labels, and windows so small that it takes several."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(windows, "_WINDOW_BYTES", 1 << 20)
    write("scene.tif", SCENE, nodata=0)
    write("labels.tif", LABELS[None])
