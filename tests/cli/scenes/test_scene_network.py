"""No file makes the command reach the network. Every URL here is that of the test's own server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from scene_files import box, fit, write_shapes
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


def outcomes(*lines):
    """The exit codes, in a fresh process."""
    code = f"from hajipata_rs._cli import main; print(*[main(line.split()) for line in {lines!r}])"
    return run_python(code).splitlines()[-1]


@pytest.mark.parametrize("source", [SOURCES[0], SOURCES[5], None])
def test_a_remote_source_is_an_error_wherever_a_raster_is_taken(source, host):
    Path("remote.vrt").write_text(vrt(source.format(host=host)) if source else web_service(host))
    Path("remote.xml").write_bytes(Path("remote.vrt").read_bytes())
    codes = outcomes(
        "fit scene.tif remote.vrt --label labels.tif -o other",
        "fit scene.tif remote.xml --label labels.tif -o other",
        "fit scene.tif --label remote.xml -o other",
        "predict model scene.tif --mask remote.vrt -o map.tif",
        "assess remote.vrt --label labels.tif",
    )
    assert codes == "1 1 1 1 1"
    assert not was_called()


def test_a_description_of_tiles_on_a_server_is_refused(host):
    Path("tiles.vrt").write_text(
        f'<GDAL_WMS><Service name="TMS"><ServerUrl>http://{host}/${{z}}/${{x}}/${{y}}</ServerUrl></Service>'
        "<DataWindow><UpperLeftX>0</UpperLeftX><UpperLeftY>9</UpperLeftY><LowerRightX>9</LowerRightX>"
        "<LowerRightY>0</LowerRightY><TileLevel>0</TileLevel></DataWindow><BandsCount>5</BandsCount>"
        "<ZeroBlockOnServerException>true</ZeroBlockOnServerException></GDAL_WMS>"
    )
    assert outcomes("predict model tiles.vrt -o map.tif") == "1"
    assert not was_called()


@pytest.mark.parametrize(
    "text",
    [
        '<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>/vsicurl/http://HOST/a.gpkg</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>",
        '<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>http://HOST/a.geojson</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>",
        "<OGRWFSDataSource><URL>http://HOST/wfs</URL></OGRWFSDataSource>",
        '{"type": "FeatureCollection", "features": [], '
        '"crs": {"type": "link", "properties": {"href": "http://HOST/crs", "type": "proj4"}}}',
    ],
    ids=["file", "address", "service", "coordinate system"],
)
def test_the_guard_holds_for_vector_files(text, host):
    Path("plots.xml").write_text(text.replace("HOST", host))
    write_shapes("plots.gpkg", [box(0, 0, 9, 9), box(20, 0, 29, 9)], [1, 2])
    lines = [f"fit scene.tif --label plots.{ending} --field cover -o other" for ending in ("gpkg", "xml")]
    assert outcomes(*lines) == "0 1"
    assert not was_called()
    run_python(
        "import contextlib, pyogrio\nwith contextlib.suppress(Exception): pyogrio.raw.read('plots.xml')"
    )
    if not was_called():
        pytest.skip("this build of GDAL makes no request for such a source")


def test_the_environment_is_put_back(host):
    before = dict(os.environ)
    fit()
    assert dict(os.environ) == before
