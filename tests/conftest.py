import gc
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(20_000)  # at the default, collecting takes a tenth of the run


@pytest.fixture(autouse=True)
def no_ambient_proxy(monkeypatch):
    """A proxy from the environment would take the traffic past the tests' own servers."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
