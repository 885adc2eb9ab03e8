import os
import signal
from pathlib import Path

import pytest

from pydynnn import _core


def pytest_addoption(parser):
    parser.addoption(
        "--isa",
        choices=_core.supported_isas(),
        help="run on this instruction set instead of the best. Its rounding gives a learner "
        "another path, so this shows whether a test passes by luck.",
    )


def pytest_configure(config):
    if config.getoption("--isa"):
        _core.use_isa(config.getoption("--isa"))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--isa"):  # the tests that take `isa` cover every set in any run
        items[:] = [item for item in items if "isa" not in item.fixturenames]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Exception as error:
        if "WINEPREFIX" in os.environ and "Cannot locate or parse timezone" in str(error):
            pytest.skip("Wine lacks icu.dll, in which Arrow looks up time zones")
        raise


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
