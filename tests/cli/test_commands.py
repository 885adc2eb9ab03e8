import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pydynnn as dn
from pydynnn import _core, models


def scores(result):
    return {key: value for key, value in result.items() if key != "rows_per_second"}


def test_json_is_alone_on_standard_output_and_equals_the_library(cli, frame):
    run = cli("evaluate data.csv --json --delay 7 --seed 3")
    result = dn.evaluate(dn.StreamClassifier(seed=3), (frame.drop(columns="y"), frame.y), delay=7)
    assert scores(json.loads(run.out)) == scores(result.to_dict())
    assert result.accuracy > 0.8
    described = " ".join(run.err.split())
    for fact in ("label y", "numbers size, noise", "categories colour", "rows 600"):
        assert fact in described


def test_the_table_shows_the_baselines(cli):
    result = dn.evaluate(dn.StreamClassifier(seed=0), dn.streams.SEA(rows=500))
    lines = [line.split() for line in cli("evaluate sea --rows 500").out.splitlines()]
    assert lines[0] == ["stream", "majority", "last", "label"]
    columns = (result, *result.baselines.values())
    assert ["accuracy", *(f"{each.accuracy:.4f}" for each in columns)] in lines


@pytest.mark.parametrize("name", models.BY_NAME)
def test_resuming_equals_one_run(cli, frame, name):
    frame[:250].to_csv("first.csv", index=False)
    frame[250:][["y", "colour", "noise", "size"]].to_parquet("rest.parquet")
    cli(f"evaluate data.csv --model {name} --save whole")
    cli(f"evaluate first.csv --model {name} --save parts")
    assert (
        json.loads(cli("evaluate rest.parquet --resume parts --save parts --json").out)["rows"]
        == 350
    )
    X = frame.drop(columns="y")
    assert np.array_equal(dn.load("parts").predict_proba(X), dn.load("whole").predict_proba(X))


def test_plot_draws_a_picture(cli):
    assert cli("evaluate sea --rows 300 --plot curve.png").status == 0
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_info(cli):
    facts = json.loads(cli("info --json").out)
    assert (facts["version"], facts["isa"]) == (dn.__version__, _core.active_isa())
    assert cli("--version").out == f"pydynnn {dn.__version__}\n"


def test_info_shows_how_a_model_reads_its_columns(cli):
    dn.StreamClassifier().partial_fit([{"a\x1b": "1.5", "zip": "01234"}], [0]).save("model")
    assert json.loads(cli("info model --json").out) == {"a\x1b": "number", "zip": "number and id"}
    assert cli("info model").out.split() == ["'a\\x1b'", "number", "zip", "number", "and", "id"]


@pytest.fixture
def answers(cli, frame):
    """What the model saved as `model` predicts for the frame."""
    cli("evaluate data.csv --save model")
    return dn.load("model").predict(frame.drop(columns="y")).tolist()


WRITERS = {
    "as trained": lambda frame: frame.to_csv("new", index=False),
    "reordered": lambda frame: frame[["colour", "y", "noise", "size"]].to_csv("new", sep=";"),
    "unlabelled": lambda frame: frame.drop(columns="y").to_json(
        "new", orient="records", lines=True
    ),
    "capitals": lambda frame: frame.rename(columns=str.upper).to_parquet("new"),
    "unreadable extra": lambda frame: frame.assign(extra="5 kg").to_csv("new", index=False),
    "no header": lambda frame: frame.to_csv("new", index=False, header=False),
    "bare": lambda frame: frame.drop(columns="y").to_csv("new", index=False, header=False),
}


@pytest.mark.parametrize("form", WRITERS)
def test_predict_matches_columns_to_the_model(cli, frame, answers, form):
    WRITERS[form](frame)
    assert cli("predict model new").out.splitlines() == answers


def test_predict_reports_an_absent_column(cli, frame, answers):
    frame.drop(columns="noise").to_csv("new", index=False)
    assert "absent noise" in " ".join(cli("predict model new").err.split())


def test_predict_gives_probabilities(cli, frame, answers):
    expected = dn.load("model").predict_proba(frame.drop(columns="y"))
    table = pd.read_csv(io.StringIO(cli("predict model data.csv --probabilities").out))
    assert table["prediction"].tolist() == answers
    assert np.allclose(table[["p(down)", "p(up)"]], expected)
    first = json.loads(cli("predict model data.csv --jsonl").out.splitlines()[0])
    assert first["prediction"] == answers[0]
    assert first["probabilities"]["up"] == pytest.approx(expected[0, 1])


def test_a_column_is_read_as_the_model_knew_it(cli):
    rows = "1,no\n2,yes\n" * 200
    Path("a.arff").write_text(
        "@relation r\n@attribute day {1,2}\n@attribute y {no,yes}\n@data\n" + rows
    )
    Path("b.csv").write_text("day\n2\n1\n")
    cli("evaluate a.arff --save model")
    assert cli("predict model b.csv").out == "yes\nno\n"


def test_a_model_that_learned_from_arrays_matches_by_position(cli):
    X, y = dn.streams.SEA(rows=300).arrays()
    model = dn.StreamClassifier().partial_fit(X, y)
    model.save("model")
    pd.DataFrame(X, columns=list("abc")).to_csv("new.csv", index=False)
    expected = list(map(str, model.predict(X)))
    assert cli("predict model new.csv").out.split() == expected
    assert cli("predict model sea --rows 300").out.split() == expected


def test_labels_are_not_formulas_in_csv_and_are_exact_in_json(cli):
    Path("data.csv").write_text("a,y\n1,=SUM(A1)\n2,=SUM(A1)\n")
    cli("evaluate data.csv --save model")
    assert cli("predict model data.csv --rows 1").out == "'=SUM(A1)\n"
    assert (
        json.loads(cli("predict model data.csv --rows 1 --jsonl").out)["prediction"] == "=SUM(A1)"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate", "SOURCE"),
        ("evalute sea", "Did you mean"),
        ("evaluate sea --nonsense", "--nonsense"),
        ("evaluate sea --delay x", "--delay"),
        ("evaluate sea --delay -1", "--delay must be from 0"),
        ("evaluate sea --model forest", "one of stream"),
        ("evaluate gone.csv", "gone.csv: no such file"),
        ("evaluate see", "built-in stream (sea"),
        ("evaluate .", "directory"),
        ("evaluate data.csv --label z", "no column 'z'"),
        ("evaluate data.csv --label size", "continuous"),
        ("evaluate odd.csv", "line 2: column 'a' holds numbers, but '1,234' leaves"),
        ("evaluate odd.csv", "--decimal ',' to read it as 1.234"),
        ("evaluate data.csv --save gone/model", str(Path("gone/model"))),
        ("evaluate data.csv --save data.csv", "overwrite"),
        ("evaluate data.csv --plot curve.txt", ".png"),
        ("evaluate data.csv --resume data.csv", "cannot load"),
        ("evaluate data.csv --resume model --model stream", "--model"),
        ("predict gone data.csv", "gone"),
        ("predict model odd.csv", "needs the columns size, noise, colour"),
        ("predict model short.csv", "3 features"),
        ("predict model words.csv", "column 'size' holds numbers"),
    ],
)
def test_a_mistake_gets_status_2_and_one_line(cli, answers, arguments, cause):
    Path("odd.csv").write_text("a;b\n1,234;0\n")
    Path("short.csv").write_text("1,2\n3,4\n")
    Path("words.csv").write_text("size,noise,colour\n3 kg,1,red\n")
    run = cli(arguments)
    assert (run.status, run.out) == (2, "")
    [line] = run.err.splitlines()
    assert cause in line
