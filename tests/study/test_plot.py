import numpy as np
import pytest
from matplotlib.figure import Figure

import pydynnn as dn
from pydynnn import plot


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_curve_has_its_baselines_and_drifts(ax):
    result = dn.evaluate(dn.StreamClassifier(seed=0), dn.streams.SEA(block=200))
    assert plot.curve(result, ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [result.curve_rows, result.curve])
    assert [line.get_label() for line in ax.lines] == ["model", "majority", "last label"]
    assert [mark[0, 0] for mark in ax.collections[0].get_segments()] == [200, 400, 600]


def test_a_long_profile_is_averaged_in_blocks(ax):
    points = plot.profiles({"ramp": np.arange(1, 2502)}, ax).lines[0].get_xydata()
    assert len(points) == 834
    np.testing.assert_allclose(points[:, 0], points[:, 1])


def test_bars_join_only_learners_that_do_not_differ(ax):
    noise = np.random.default_rng(0).random((4, 20))
    plot.critical_difference(dict(zip("abcd", noise + np.c_[[9, 9, 5, 5]], strict=True)), ax)
    bars = [sorted(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 4]
    assert np.mean(bars, axis=1) == pytest.approx([1.5, 3.5])
    assert all(left < right for left, right in bars)


def test_a_boundary_shades_what_is_predicted(ax):
    X = np.array([[0.0, 0.0], [4.0, 1.0]])
    plot.boundary(lambda rows: np.where(rows[:, 0] > 1, "b", "a"), X, ["a", "b"], ax)
    assert ax.images[0].get_array()[0].tolist() == [0] * 50 + [1] * 150
    with pytest.raises(ValueError, match="two columns"):
        plot.boundary(np.sum, np.ones((2, 3)), ["a", "b"], ax)
