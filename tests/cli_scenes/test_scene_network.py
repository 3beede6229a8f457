"""No file makes the command reach the network. Every URL here is that of the test's own server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from scene_files import fit
from support import run_python

#: It runs in a process of its own, since rasterio can hold the interpreter's lock during a request.
SERVER = """
import http.server, socketserver

class Server(socketserver.TCPServer):
    def verify_request(self, request, address):
        with open("connections", "a") as log:
            log.write("x")
        return True

with Server(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
"""
SOURCES = [
    "/vsicurl/http://{host}/a.tif",
    "/vsicurl/https://{host}/a.tif",
    "/vsicurl_streaming/http://{host}/a.tif",
    "/vsizip//vsicurl/http://{host}/a.zip/a.tif",
    "http://{host}/a.tif",
    "WMTS:http://{host}/capabilities.xml",
    'NETCDF:"http://{host}/a.nc":band',
]


@pytest.fixture
def host(scene_folder, monkeypatch):
    """The address of a server that must not be called."""
    fit()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.terminate()


def was_called():
    return Path("connections").exists()


def vrt(source):
    return (
        '<VRTDataset rasterXSize="530" rasterYSize="300">'
        '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>'
        f'<VRTRasterBand dataType="Byte" band="1"><SimpleSource><SourceFilename>{source}</SourceFilename>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )


def web_service(host):
    """GDAL makes a request as soon as it opens this."""
    return f"<GDAL_WMTS><GetCapabilitiesUrl>http://{host}/capabilities.xml</GetCapabilitiesUrl></GDAL_WMTS>"


def exit_codes():
    """Of each command, in a fresh process, because GDAL remembers URLs that failed."""
    code = """
    from hajipata_rs._cli import main
    lines = [
        "fit scene.tif --label labels.tif -o other",
        "evaluate model scene.tif --label labels.tif",
        "predict model scene.tif -o map.tif",
    ]
    print(*[main(line.split()) for line in lines])
    """
    return run_python(code).splitlines()[-1]


def test_overviews_named_in_metadata(host):
    for raster, source in [("scene", SOURCES[0]), ("labels", SOURCES[4]), ("map", SOURCES[2])]:
        item = f'<MDI key="OVERVIEW_FILE">{source.format(host=host)}</MDI>'
        metadata = f'<PAMDataset><Metadata domain="OVERVIEWS">{item}</Metadata></PAMDataset>'
        Path(f"{raster}.tif.aux.xml").write_text(metadata)
    Path("map.tif").write_bytes(Path("labels.tif").read_bytes())
    assert exit_codes() == "0 0 0"
    assert not was_called()


def test_overview_files(host):
    Path("map.tif").write_bytes(Path("labels.tif").read_bytes())
    for name in ("scene.tif.ovr", "labels.tif.ovr", "map.tif.ovr", "map.tif.msk"):
        Path(name).write_text(web_service(host))
    assert exit_codes() == "0 0 0"
    assert not was_called()


@pytest.mark.parametrize(
    ("name", "codes"), [("scene.tif.msk", "1 1 1"), ("scene.tif", "1 1 1"), ("map.tif", "0 0 0")]
)
def test_a_vrt_under_another_name(name, codes, host):
    Path(name).write_text(vrt(SOURCES[0].format(host=host)))
    assert exit_codes() == codes
    assert not was_called()


@pytest.mark.parametrize("source", SOURCES)
def test_the_guard_holds_for_any_format(source, host):
    Path("scene.vrt").write_text(vrt(source.format(host=host)))
    code = """
    import contextlib, rasterio
    from hajipata_rs._cli.scenes.offline import offline
    with {guard}, contextlib.suppress(rasterio.errors.RasterioError), rasterio.open("scene.vrt") as scene:
        scene.read()
    """
    run_python(code.format(guard="offline()"))
    assert not was_called()
    run_python(code.format(guard="contextlib.nullcontext()"))
    if not was_called():
        pytest.skip("this build of GDAL makes no request for such a source")


def test_the_environment_is_put_back(host):
    before = dict(os.environ)
    fit()
    assert dict(os.environ) == before
