import numpy as np
import pytest

import pydynnn as dn
from pydynnn import DDD, _core

DEAF = dn.drift.ADWIN(clock=10**9)


def quadrants(rows=3000):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return X, (X[:, 0] > 0) ^ (X[:, 1] > 0)


def test_it_learns_what_no_line_can_and_alike_on_every_instruction_set(isa):
    X, y = quadrants(1500)
    model = DDD(detector=DEAF).partial_fit(X, y)
    assert (model.predict(X) == y).mean() > 0.9

    early = DDD().partial_fit(X[:20], y[:20]).predict_proba(X)
    _core.use_isa(_core.supported_isas()[0])
    np.testing.assert_allclose(DDD().partial_fit(X[:20], y[:20]).predict_proba(X), early, atol=1e-3)


def test_fresh_bags_take_over_when_the_old_ones_are_slow_to_unlearn():
    X, y = quadrants(6600)
    y[6000:] ^= True
    weights = np.where(np.arange(len(y)) < 6000, 3, 0.1)
    alert, deaf = (
        DDD(detector=detector).partial_fit(X, y, sample_weight=weights).predict(X[6000:])
        == y[6000:]
        for detector in ("adwin", DEAF)
    )
    assert alert.mean() > deaf.mean() + 0.05


def test_it_counts_its_drifts_and_saves_the_count():
    X, y = quadrants()
    y[1500:] ^= True
    model = DDD(detector="adwin").partial_fit(X[:1500], y[:1500])
    assert model.n_drifts_ == 0
    assert dn.from_bytes(model.partial_fit(X[1500:], y[1500:]).to_bytes()).n_drifts_ == 1


def test_the_old_bags_carry_it_through_false_alarms():
    X, y = quadrants()
    y ^= np.random.default_rng(1).random(len(y)) < 0.05
    jumpy = dn.drift.DDM(warm_start=300, drift_threshold=1.001)
    kept, dropped = (
        dn.evaluate(DDD(detector=jumpy, old_weight=weight), (X, y)).accuracy for weight in (1, 0)
    )
    assert kept > dropped + 0.01


@pytest.mark.parametrize(
    "options", [{"high_diversity_lambda": 0}, {"old_weight": -1}, {"detector": None}]
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DDD(**options)


def test_a_detector_s_subclass_is_refused_since_its_methods_would_not_run():
    class Mine(dn.drift.DDM):
        pass

    with pytest.raises(TypeError, match="subclass"):
        dn.DDD(detector=Mine())
