"""A saved model must find its label and its classes again in a later file."""

import pytest

import pydynnn as dn


@pytest.fixture
def resumed(cli, frame):
    """Learn one frame and then another. Gives the second run, and the classes after it."""

    def resumed(first, second, flags="", **writing):
        first.to_csv("first.csv", index=False, **writing)
        second.to_csv("second.csv", index=False, **writing)
        assert cli(f"evaluate first.csv --save model {flags}").status == 0
        return cli("evaluate second.csv --resume model --save model"), classes()

    return resumed


def classes():
    return sorted(dn.load("model").classes_.tolist())


def test_a_new_last_column_is_not_the_label(resumed, frame):
    run, found = resumed(frame, frame.assign(shop="north"))
    assert (run.status, found) == (0, ["down", "up"])
    assert "shop" in dn.load("model").feature_names_


def test_two_columns_that_hold_the_classes_need_the_option(resumed, frame):
    run, _ = resumed(frame, frame.assign(yesterday=frame["y"].shift()))
    assert run.status == 2
    assert "any of y, yesterday; pass --label" in run.err


def test_a_label_that_is_not_last_is_found_without_a_header(resumed, frame):
    frame = frame[["y", "size", "colour"]]
    run, found = resumed(frame, frame, "--label 1", header=False)
    assert (run.status, found) == (0, ["down", "up"])


def test_a_last_column_without_any_class_needs_the_option(resumed, frame):
    run, found = resumed(frame, frame[["size", "noise", "y", "colour"]], header=False)
    assert (run.status, found) == (2, ["down", "up"])
    assert "holds none of the model's classes; pass --label" in run.err


def test_true_and_false_are_the_same_classes_in_every_format(cli, resumed, frame):
    frame["y"] = frame["y"] == "up"
    resumed(frame, frame.assign(y=frame["y"].map({True: "TRUE", False: "FALSE"})))
    frame.to_parquet("third.parquet")
    assert cli("evaluate third.parquet --resume model --save model").status == 0
    assert classes() == ["False", "True"]


def test_a_first_row_of_words_that_the_model_knows_is_a_row(cli, frame):
    frame.assign(size=frame["y"].str.upper())[["size", "colour", "y"]].to_csv("w.csv", index=False)
    cli("evaluate w.csv --save model")
    with open("new.csv", "w") as file:
        file.write("UP,red\nDOWN,blue\n")
    assert cli("predict model new.csv").out == "up\ndown\n"
