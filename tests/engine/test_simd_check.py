"""The stand-alone check of the kernels passes at every level, and can fail."""

import os
import subprocess
import sys

import hajipata_rs as hp
import pytest
import simd_check


@pytest.mark.parametrize("level", hp.runtime_info()["simd_available"])
def test_every_level_agrees_with_numpy(level):
    environment = os.environ | {"HAJIPATA_SIMD": level}
    done = subprocess.run(
        [sys.executable, simd_check.__file__], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith(f"{level}: ")


def test_a_small_difference_fails_the_check(monkeypatch, capsys):
    covariance = hp.covariance
    monkeypatch.setattr(hp, "covariance", lambda X: covariance(X) * (1 + 1e-7))
    monkeypatch.setattr(simd_check, "WIDTHS", [])
    assert simd_check.main() == 1
    assert "DIFFERENT: width 515 covariance" in capsys.readouterr().out
