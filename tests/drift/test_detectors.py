import copy
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from river import drift as river

from pydynnn import drift
from pydynnn.drift import ADWIN, DDM, EDDM

every_detector = pytest.mark.parametrize(
    "kind", [getattr(drift, name) for name in drift.__all__ if name != "Detector"]
)


def errors(seed, rates, rows=1000):
    return np.random.default_rng(seed).random(len(rates) * rows) < np.repeat(rates, rows)


def signals(detector, values):
    for value in values.tolist():
        detector.update(value)
        drifted = detector.drift_detected
        yield "drift" if drifted else getattr(detector, "warning_detected", False)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (DDM, {}),
        (DDM, {"warm_start": 100, "warning_threshold": 1.5, "drift_threshold": 2.5}),
        (EDDM, {}),
        (EDDM, {"warm_start": 10, "alpha": 0.9, "beta": 0.8}),
    ],
)
def test_every_warning_and_drift_is_rivers(kind, settings, seed):
    values = errors(seed, [0.1, 0.4, 0.05, 0.3, 0.7])
    expected = list(signals(getattr(river.binary, kind.__name__)(**settings), values))
    assert list(signals(kind(**settings), values)) == expected
    assert "drift" in expected


@pytest.mark.parametrize("settings", [{}, {"delta": 1e-6, "clock": 8}])
def test_adwin_finds_what_rivers_does_and_no_later(settings):
    lags = []
    for seed in range(20):
        values = errors(seed, [0.1, 0.5]) * np.random.default_rng(seed).uniform(0.8, 1, 2000)
        expected = list(signals(river.ADWIN(**settings), values)).index("drift")
        lags.append(ADWIN(**settings).update_many(values)[0] - expected)
    assert min(lags) >= -32
    assert max(lags) <= 0
    assert np.median(lags) == 0


@pytest.mark.parametrize(("kind", "most"), [(ADWIN, 2), (DDM, 10), (EDDM, 100)])
def test_false_alarms_in_100_000_values(kind, most):
    assert np.mean([len(kind().update_many(errors(s, [0.2], 100_000))) for s in range(20)]) <= most


@pytest.mark.parametrize(("kind", "most"), [(ADWIN, 80), (DDM, 120), (EDDM, 200)])
def test_delay_after_the_error_rate_jumps(kind, most):
    alarms = [kind().update_many(errors(seed, [0.1, 0.5])) for seed in range(50)]
    delays = [np.min(found[found >= 1000], initial=2000) - 1000 for found in alarms]
    assert np.median(delays) <= most


def test_adwin_also_finds_a_fall():
    assert 1000 < ADWIN().update_many(errors(0, [0.5, 0.1]))[0] < 1150


@every_detector
def test_a_copy_goes_on_alike_and_a_reset_starts_afresh(kind):
    values = errors(0, [0.1, 0.5, 0.1, 0.6])
    expected = list(signals(kind(), values))
    detector = kind()
    detector.update_many(values[:1010])
    for twin in (pickle.loads(pickle.dumps(detector)), copy.deepcopy(detector)):
        assert list(signals(twin, values[1010:])) == expected[1010:]
    detector.reset()
    assert list(signals(detector, values)) == expected


@every_detector
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_refused_value_changes_nothing(kind, bad):
    detector = kind()
    detector.update_many(errors(0, [0.2]))
    before = pickle.dumps(detector)
    with pytest.raises(ValueError, match="not"):
        detector.update(bad)
    with pytest.raises(ValueError, match="not"):
        detector.update_many([0, 1, bad])
    assert pickle.dumps(detector) == before


def test_settings_are_shown_and_checked():
    assert str(inspect.signature(ADWIN)) == "(*, delta: float = 0.002, clock: int = 32) -> None"
    assert repr(ADWIN(clock=8)) == "ADWIN(delta=0.002, clock=8)"
    with pytest.raises(ValueError, match="delta"):
        ADWIN(delta=0)
    with pytest.raises(TypeError, match="clock"):
        ADWIN(clock=1.5)
    with pytest.raises(TypeError, match="detla"):
        ADWIN(detla=0.1)
    with pytest.raises(ValueError, match="1 for an error"):
        DDM().update(0.5)
    with pytest.raises(TypeError, match="ADWIN, DDM, EDDM"):
        drift.Detector()


@every_detector
def test_a_clone_starts_afresh_unless_asked_to_remember(kind):
    values = errors(0, [0.1, 0.5, 0.1, 0.6])
    expected = list(signals(kind(), values))
    detector = kind()
    detector.update_many(values[:1010])
    assert list(signals(detector.clone(), values)) == expected
    assert list(signals(detector.clone(include_attributes=True), values[1010:])) == expected[1010:]


def test_threads_may_share_a_detector():
    """Without the GIL, a race would lose values or overrun ADWIN's buckets."""

    def feed(detector):
        detector.update_many(np.ones(20_000))
        for _ in range(20_000):
            detector.update(1)
        return pickle.dumps(detector)

    shared, alone = ADWIN(), ADWIN()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(feed, [shared] * 4))
    assert pickle.dumps(shared) == [feed(alone) for _ in range(4)][-1]


def test_the_size_counts_the_state_in_c():
    assert sys.getsizeof(ADWIN()) > 48 * 6 * 8 > sys.getsizeof(DDM())
