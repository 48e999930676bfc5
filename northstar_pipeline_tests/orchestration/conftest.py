import time
from types import SimpleNamespace

import pytest

from northstar_pipeline.orchestration import file_settling, sensor
from northstar_pipeline_tests.support.dagster_site import Clock, DagsterSite


@pytest.fixture
def open_site(monkeypatch):
    clock, sites = Clock(), []
    monkeypatch.setattr(sensor, "time", clock)
    # A run would wait for real, since the time at which a file arrived cannot be set back.
    monkeypatch.setattr(file_settling, "time", SimpleNamespace(time=time.time, sleep=lambda seconds: None))

    def open_(ws):
        sites.append(DagsterSite(ws, clock))
        return sites[-1]

    yield open_
    for site in sites:
        site.instance.dispose()


@pytest.fixture
def site(chain, open_site):
    """The built chain, after the sensor has seen its file settle."""
    site = open_site(chain)
    assert site.settle() == "Nothing to build."
    return site
