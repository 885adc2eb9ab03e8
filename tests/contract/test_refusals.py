"""A refused call names its cause and changes nothing."""

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import state

ROW = [1.0, 2.0, 3.0, 4.0]
NEW_TEXT = ["text", 2.0, 3.0, 4.0]

CALLS = {
    "short row": (lambda m: m.learn_one(ROW[:3], 7), "3 values, but the model has 4"),
    "long array": (lambda m: m.predict_one(np.zeros(5)), "5 values, but the model has 4"),
    "2-D row": (lambda m: m.learn_one(np.zeros((1, 4)), 7), "must be 1-D"),
    "text as row": (lambda m: m.predict_one("abcd"), "not str"),
    "None as row": (lambda m: m.observe(None, 1), "not NoneType"),
    "named row": (lambda m: m.learn_one({"a": 1.0}, 7), "no feature 'a'"),
    "nested value": (lambda m: m.learn_one(["text", [2], 3, 4], 7), "feature 1 .* not list"),
    "complex value": (lambda m: m.predict_one(np.ones(4, complex)), "not complex"),
    "no label": (lambda m: m.learn_one(NEW_TEXT, None), "label is missing"),
    "NaN label": (lambda m: m.learn_one(NEW_TEXT, np.nan), "label is missing"),
    "continuous label": (lambda m: m.learn_one(NEW_TEXT, 0.37), "continuous"),
    "text label": (lambda m: m.learn_one(NEW_TEXT, "1"), "type int, but '1' is of type str"),
    "bool label": (lambda m: m.learn_one(ROW, True), "type int, but True is of type bool"),
    "negative weight": (lambda m: m.learn_one(NEW_TEXT, 7, weight=-1), "weight"),
    "NaN weight": (lambda m: m.reveal("kept", 7, weight=np.nan), "weight"),
    "bad late label": (lambda m: m.reveal("kept", 0.5), "continuous"),
    "bad key": (lambda m: m.observe(NEW_TEXT, 1.5), "key must be an int or a str"),
    "one bad row": (lambda m: m.partial_fit([NEW_TEXT] * 3000 + [[1]], [7] * 3001), "1 values"),
    "one bad label": (lambda m: m.partial_fit([NEW_TEXT] * 3, [7, 8, "a"]), "type str"),
    "too few labels": (lambda m: m.partial_fit([ROW] * 3, [0, 1]), "3 rows, but y has 2"),
    "1-D batch": (lambda m: m.partial_fit(np.zeros(4), [0] * 4), "must be 2-D"),
    "bad weights": (lambda m: m.partial_fit([ROW], [7], sample_weight=[np.inf]), "sample_weight"),
    "too many classes": (lambda m: m.partial_fit([ROW] * 2001, range(2001)), "continuous"),
    "bad last row": (lambda m: dn.evaluate(m, ([ROW] * 5000 + [[1]], [7] * 5001)), "1 values"),
    "negative delay": (lambda m: dn.evaluate(m, ([ROW], [7]), delay=-1), "delay"),
}


@pytest.mark.parametrize("case", CALLS)
def test_a_refused_call_changes_nothing(trained, case):
    call, cause = CALLS[case]
    trained.observe(ROW, "kept")
    before = state(trained)
    with pytest.raises((ValueError, TypeError), match=cause):
        call(trained)
    assert state(trained) == before


def test_a_refused_first_row_fixes_no_width_or_label_type(make):
    model = make()
    with pytest.raises(TypeError):
        model.learn_one([1.0, object()], "a")
    assert state(model) == state(make())


def test_too_many_columns_are_refused(make):
    model = make()
    with pytest.raises(ValueError, match="100,000 input columns"):
        model.learn_one(np.zeros(100_001), 0)
    assert state(model) == state(make())


@pytest.mark.parametrize(
    "parameters", [{"seed": -1}, {"seed": 1.5}, {"max_waiting": 0}, {"expire_after": np.nan}]
)
def test_a_bad_shared_parameter_is_named(make, parameters):
    with pytest.raises((ValueError, TypeError), match=next(iter(parameters))):
        make(**parameters)
