"""A saved model must find its label and its classes again in a later file."""

from pathlib import Path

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


def test_a_file_without_the_label_teaches_no_stray_column(resumed, frame):
    run, found = resumed(frame, frame.drop(columns="y").assign(note="checked"))
    assert (run.status, found) == (2, ["down", "up"])


def test_fractions_do_not_join_classes_that_are_words(cli, resumed, frame):
    resumed(frame, frame.assign(y=frame["noise"]))
    assert "is continuous" in cli("evaluate second.csv --resume model --label y").err


def test_a_column_that_was_always_empty_may_come_to_hold_text(resumed, frame):
    run, _ = resumed(frame.assign(colour=None), frame)
    assert run.status == 0
    assert "categories colour" in run.err


def test_codes_are_found_again_when_written_as_floats(cli, frame):
    frame["colour"] = (frame["colour"] == "red").astype(int)
    frame.to_csv("ints.csv", index=False)
    frame.astype({"colour": float}).to_csv("floats.csv", index=False)
    cli("evaluate ints.csv --categorical colour --save model")
    first, second = (cli(f"predict model {n}.csv --probabilities").out for n in ("ints", "floats"))
    assert first == second


def test_json_keys_may_be_in_another_letter_case(cli, frame):
    cli("evaluate data.csv --save model")
    Path("same.jsonl").write_text('{"size": 0}\n{"size": 1}\n{"size": 0.1}\n')
    Path("mixed.jsonl").write_text('{"Size": 0}\n{"Size": 1}\n{"Size": 0.1}\n')
    Path("twice.jsonl").write_text('{"Size": 0, "size": 1}\n')
    same, mixed, twice = (
        cli(f"predict model {n}.jsonl --jsonl") for n in ("same", "mixed", "twice")
    )
    assert mixed.out == same.out != ""
    assert "twice, in different letter cases" in twice.err


def test_columns_without_names_are_not_matched_where_their_order_is_in_doubt(cli, frame):
    frame = frame[["y", "size", "noise"]]
    frame.to_csv("named.csv", index=False)
    frame.to_csv("bare.csv", index=False, header=False)
    cli("evaluate named.csv --label y --save model")
    assert cli("predict model bare.csv").status == 2
    assert cli("predict model bare.csv --label 1").out == cli("predict model named.csv").out

    rows = frame[["size", "noise"]].to_dict("records")
    dn.StreamClassifier().partial_fit(rows, frame["y"]).save("model")
    assert "need a header" in cli("predict model bare.csv --label 1").err
