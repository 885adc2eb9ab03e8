import sys

import pytest

from tests.contract.models import MODELS
from tests.contract.rows import numeric


@pytest.fixture(params=list(MODELS))
def entry(request):
    return MODELS[request.param]


@pytest.fixture
def make(entry):
    return entry.make


@pytest.fixture
def trained(make):
    """A model that has learned 777 rows of 4 numbers: no whole number of steps or batches."""
    return make().partial_fit(*numeric(777))


@pytest.fixture
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)
