import csv
import json
import sys

import pytest

from pydynnn.cli import main
from pydynnn.papers.study._swarm import paper, tuning
from pydynnn.papers.study._swarm.problems import PAPER_PROBLEMS, PAPER_TRAINERS


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run a command into tmp_path/out, and return its status and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pydynnn", *arguments, "--out", str(tmp_path / "out")])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_study_goes_on_without_electricity(command, openml, monkeypatch, tmp_path):
    scenarios = {problem: ["A4"] for problem in paper._QUICK_SCENARIOS}
    monkeypatch.setattr(paper, "_QUICK_SCENARIOS", scenarios)
    status, printed, notes = command("study", "swarm", "--quick", "--jobs", "1")
    assert status == 0
    assert "Electricity is left out" in notes
    assert "7. RBP ranks better" in printed
    with open(tmp_path / "out/ranks.csv", newline="") as file:
        ranks = list(csv.DictReader(file))
    assert [(row["problem"], row["trainer"]) for row in ranks] == [
        (problem, trainer) for problem in PAPER_PROBLEMS[:4] for trainer in PAPER_TRAINERS
    ]
    assert sum(float(row["generalisation_rank"]) for row in ranks) == 4 * 36
    assert len((tmp_path / "out/results.csv").read_text().splitlines()) == 1 + 4 * 8 * 5
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert page.count('<strong class="verdict') == 7
    assert all(text in page for text in ("Electricity is left out", "Table 8", "Figure 8"))

    status, _, notes = command("study", "swarm", "--jobs", "1")
    assert status == 2
    assert "other settings (quick" in notes


def test_tune(command, monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "RANGES", {"initial_range": (0.5, 100.0)})
    status, printed, _ = command("tune", "sphere", "--scenario", "A4", "--runs", "2", "--jobs", "1")
    assert status == 0
    assert "rbp    initial_range=0.5" in printed
    assert tuple(json.loads((tmp_path / "out/tuned.json").read_text())) == PAPER_TRAINERS


def test_compare(command, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("a,class\n" + "1,x\n2,y\n" * 100)
    arguments = ("sea", str(file), "--model", "stream", "--rows", "150", "--seeds", "2")
    status, printed, _ = command("compare", *arguments, "--jobs", "1")
    assert status == 0
    assert "rows.csv" in printed
    with open(tmp_path / "out/results.csv", newline="") as results:
        assert [row["rows"] for row in csv.DictReader(results)] == ["150"] * 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("study", "swarm", "--electricity", "absent.arff"), "absent.arff"),
        (("study", "swarm", "--jobs", "2", "--scheduler", "unused"), "not both"),
        (("tune", "cube"), "problem must be one of"),
        (("tune", "sea", "--scenario", "Z9"), "scenario must be one of"),
        (("compare", "sea", "--model", "oak"), "model must be one of"),
    ],
)
def test_a_mistake_gets_one_line(command, tmp_path, arguments, cause):
    status, printed, notes = command(*arguments)
    assert (status, printed, notes.count("\n")) == (2, "", 1)
    assert cause in notes
    assert not (tmp_path / "out").exists()
