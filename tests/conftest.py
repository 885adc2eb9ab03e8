import os
import signal
from pathlib import Path

import pytest

from pydynnn import _core


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell's background job ignores SIGINT, and so would the processes that tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    """Run the test once on every instruction set that this CPU has."""
    before = _core.active_isa()
    _core.use_isa(request.param)
    yield request.param
    _core.use_isa(before)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("PYDYNNN_DATA"):
        pytest.skip("PYDYNNN_DATA does not name the folder of public data sets")
    return Path(os.environ["PYDYNNN_DATA"])
