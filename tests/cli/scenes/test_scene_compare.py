"""`hajipata compare` on a scene."""

import json

import hajipata_rs as hp
import numpy as np
import pytest
from hajipata_rs._cli import spool
from scene_files import LABELS, SCENE, box, run, write, write_shapes
from support import close


def compared(capsys, labels):
    run(f"compare scene.tif --label {labels} --models qda --json")
    printed = capsys.readouterr()
    return json.loads(printed.out)[0], printed.err


def log_loss(is_labelled, labels, groups=None):
    is_used = is_labelled & SCENE.all(axis=0)
    truth = np.unique(labels[is_used], return_inverse=True)[1]
    posteriors = hp.QDA().out_of_fold(
        SCENE[:, is_used].T, truth, groups=None if groups is None else groups[is_used]
    )
    return -np.nanmean(np.log(posteriors[np.arange(len(truth)), truth]))


def test_whole_polygons_are_held_out(capsys):
    corners = [(top, left) for top in (5, 40, 70) for left in (10, 250, 495)]
    classes = np.array([1, 1, 2, 2, 1, 2, 1, 2, 3])
    write_shapes("plots.gpkg", [box(top, left, top + 9, left + 12) for top, left in corners], classes)
    groups = np.full(LABELS.shape, -1)
    for number, (top, left) in enumerate(corners):
        groups[top : top + 9, left : left + 12] = number
    line, notes = compared(capsys, "plots.gpkg --field cover")
    close(line["log_loss"], log_loss(groups >= 0, classes[groups], groups))
    assert "missing value: 28 " in notes
    assert "108 of 108 in 3" in notes


def test_a_label_raster_has_no_groups(capsys):
    line, notes = compared(capsys, "labels.tif")
    close(line["log_loss"], log_loss(LABELS > 0, LABELS))
    assert "single pixels are held out" in notes


@pytest.mark.parametrize("masks", [False, True])
def test_pixels_with_gaps_can_wait_in_a_file(monkeypatch, masks):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 20_000)
    is_hidden = np.zeros(LABELS.shape, bool)
    is_hidden[100:120] = masks
    write("mask.tif", is_hidden[None].astype(np.uint8))
    run("fit scene.tif --label labels.tif --missing use -o other" + " --mask mask.tif" * masks)
    expected = hp.QDA(missing="use").fit(SCENE, LABELS * ~is_hidden, axis=0, nodata=0, unlabeled=0)
    close(hp.load("other").covariances_, expected.covariances_, 1e-6)
