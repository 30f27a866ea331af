import pytest
from hypothesis import HealthCheck, settings

import exactnet as en

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=["soft", "portable", "avx2", "avx512"])
def backend(request):
    if request.param not in en.available_backends():
        pytest.skip(f"this CPU has no {request.param}")
    en.set_backend(request.param)
    yield request.param
    en.set_backend(None)
