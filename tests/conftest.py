import os

import hajipata_rs as hp
import pytest
from hajipata_rs import _core
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=hp.runtime_info()["simd_available"])
def simd(request):
    """Runs a test at every SIMD level of this machine."""
    before = hp.runtime_info()["simd"]
    _core.set_simd(request.param)
    yield request.param
    _core.set_simd(before)


@pytest.fixture
def threads():
    """A function that sets the thread count for the rest of the test."""
    before = hp.get_threads()
    yield hp.set_threads
    hp.set_threads(before)
