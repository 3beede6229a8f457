"""An interrupted copy is refused, in the formats that GDAL would read without complaint."""

import json
import os
import re
from pathlib import Path

import pyogrio.raw
import pytest
import rasterio.shutil
import rasterio.warp
import shapely
from scene_files import GRID, SCENE, box, fit, refusal, run, write, write_shapes


def cut(path, size):
    os.truncate(path, os.path.getsize(path) - size)


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize(
    ("driver", "path"), [("ENVI", "a.img"), ("EHdr", "a.bil"), ("PNG", "a.png"), ("PNM", "a.pgm")]
)
def test_a_raster_behind_any_number_of_vrts(driver, path, depth, capsys):
    write("small.tif", (SCENE[:1, :60, :50] // 16).astype("uint8"))
    rasterio.shutil.copy("small.tif", path, driver=driver)
    outer = path
    for level in range(depth):
        source = f"<SimpleSource><SourceFilename>{outer}</SourceFilename></SimpleSource>"
        outer = f"{level}.vrt"
        Path(outer).write_text(
            f'<VRTDataset rasterXSize="50" rasterYSize="60"><VRTRasterBand dataType="Byte" band="1">{source}'
            "</VRTRasterBand></VRTDataset>"
        )
    run(f"cluster {outer} -k 1 -o model")
    cut(path, 200)
    assert outer in (message := refusal(capsys, f"predict model {outer} -o map.tif")) or path in message
    assert not Path("map.tif").exists()


@pytest.mark.parametrize("path", ["plots.geojsonl", "plots.geojsons"])
def test_a_geojson_sequence(path, capsys):
    plots = [box(20 * k, 30 * k, 20 * k + 9, 30 * k + 9) for k in range(12)]
    plots = [shapely.geometry.shape(rasterio.warp.transform_geom(GRID["crs"], "EPSG:4326", p)) for p in plots]
    write_shapes(path, plots, [1, 2] * 6, crs="EPSG:4326")
    fit(labels=f"{path} --field cover")
    cut(path, 30)
    message = refusal(capsys, f"fit scene.tif --label {path} --field cover -o model")
    assert re.search("cut short or damaged: .* line 12 ", message)


@pytest.mark.parametrize("form", ["carriage returns", "type last", "misspelt type"])
def test_geojson_features_that_gdal_would_pass_over(form, capsys):
    place = {"type": "Point", "coordinates": [139.9, 36.1]}
    features = [{"type": "Feature", "properties": {"cover": k}, "geometry": place} for k in (1, 2, 2)]
    text = {
        "carriage returns": "\r".join(map(json.dumps, features)),
        "type last": "\n".join(json.dumps(dict(reversed(each.items()))) for each in features),
        "misspelt type": json.dumps(
            {"type": "FeatureCollection", "features": [*features[:2], features[2] | {"type": "Feature."}]}
        ),
    }[form]
    Path("plots.json").write_text(text)
    if form == "type last" and len(pyogrio.raw.read("plots.json")[2]) == 3:
        pytest.skip("this GDAL reads them all")
    assert "has 3 features, but" in refusal(capsys, "assess labels.tif --label plots.json --field cover")
