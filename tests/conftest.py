import pytest
from hypothesis import HealthCheck, settings

from kinds import KINDS, surface

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=15,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=KINDS)
def kind(request):
    """A function that makes an unfitted regressor, for each kind of model in turn."""
    return KINDS[request.param]


@pytest.fixture(scope="session")
def fitted(kind):
    return kind().fit(*surface())
