import os

import pytest
from hypothesis import HealthCheck, settings

from tests.datasets import DATA_DIR

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    if DATA_DIR is None:
        if os.environ.get("CSL_REQUIRE_DATA"):
            pytest.fail("CSL_DATA_DIR is not set")
        pytest.skip("set CSL_DATA_DIR to run the tests on real data")
    return DATA_DIR


@pytest.fixture(params=["reference", "compiled"])
def engine(request):
    """Runs a test on both engines. A missing core fails it."""
    return request.param


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and parallel workers must collect the same names."""
    return argname if isinstance(val, bytes) else None
