import numpy as np
import pytest

from pydynnn.diversity import yule_q


def by_definition(correct):
    right = np.asarray(correct, np.float64)
    wrong = 1 - right
    agree = (right @ right.T) * (wrong @ wrong.T)
    disagree = (right @ wrong.T) * (wrong @ right.T)
    total = agree + disagree
    return np.divide(agree - disagree, total, out=np.zeros_like(total), where=total > 0)


@pytest.mark.parametrize("models", [1, 3, 4, 7, 8, 9, 15, 16, 17, 50])
@pytest.mark.parametrize("rows", [1, 2, 31, 33, 255, 256, 257, 1000, 7936, 7937, 20_000])
def test_q_equals_its_definition(isa, models, rows):
    rng = np.random.default_rng([models, rows])
    correct = rng.random((models, rows)) < rng.random((models, 1)) ** 0.3
    q = yule_q(correct)
    np.testing.assert_allclose(q, by_definition(correct), rtol=0, atol=2e-7)
    np.testing.assert_array_equal(q, q.T)
    assert np.abs(q).max() <= 1


@pytest.mark.parametrize("rows", [10, 20_000])
def test_degenerate_models(isa, rows):
    all_but_one = np.arange(rows) > 0
    q = yule_q([np.ones(rows), np.zeros(rows), all_but_one, all_but_one, ~all_but_one])
    expected = np.zeros((5, 5))
    expected[2:, 2:] = [[1, 1, -1], [1, 1, -1], [-1, -1, 1]]
    np.testing.assert_array_equal(q, expected)


def test_any_layout_and_number_type():
    correct = np.random.default_rng(0).random((40, 30)) < 0.7
    for answers in (correct.T, correct[::2, ::-3], correct.astype(">i2"), correct.tolist()):
        np.testing.assert_allclose(yule_q(answers), by_definition(answers), atol=2e-7)
    assert yule_q(np.zeros((0, 5), bool)).shape == (0, 0)


@pytest.mark.parametrize(
    ("correct", "cause"),
    [
        ([1, 0], "shape"),
        ([[]], "rows"),
        ([[0, 2]], "booleans"),
        ([[0.5, 1]], "booleans"),
        ([[np.nan, 1]], "booleans"),
        ([["yes", "no"]], "booleans"),
        (np.zeros((50_001, 1), bool), "models"),
    ],
)
def test_bad_answers_are_refused(correct, cause):
    with pytest.raises(ValueError, match=cause):
        yule_q(correct)
