import pytest

import csl
from tests.cli.running import chart


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder that holds the small chart as chart.json."""
    monkeypatch.chdir(tmp_path)
    csl.save(chart(), "chart.json")
    return tmp_path
