import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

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
matplotlib.use("agg")


@pytest.fixture(scope="session", params=KINDS)
def kind(request):
    """A function that makes an unfitted regressor, for each kind of model in turn."""
    return KINDS[request.param]


@pytest.fixture(scope="session")
def fitted(kind):
    return kind().fit(*surface())


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Tests run side by side."""
    with threadpool_limits(1, "blas"):
        yield
