"""The file of predictions and the report."""

import base64
import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import pydynnn as dn

HOSTILE = ["</table><script>alert(1)</script>", "=cmd|' /C calc'!A0", "$x^$ 日本\0"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_predictions_give_back_the_scores_and_a_late_class_has_its_column(tmp_path):
    X, y = dn.streams.SEA(rows=4200).arrays()
    y[-50:] = -1
    frame = pd.DataFrame(X, columns=["a", "b", "label"])
    result = dn.evaluate(
        dn.StreamClassifier(), (frame, y), warmup=50, predictions=tmp_path / "p.csv", keep="label"
    )
    table = pd.read_csv(tmp_path / "p.csv")
    assert list(table) == ["label", "label_", "prediction", "p(-1)", "p(0)", "p(1)"]
    np.testing.assert_allclose(table["label"], X[:, 2])
    assert table["label_"].tolist() == y.tolist()
    assert metrics.accuracy_score(y[50:], table["prediction"][50:]) == result.accuracy
    of_truth = table.iloc[:, 3:].to_numpy()[np.arange(4200), y + 1][50:]
    assert -np.log(of_truth.clip(1e-15)).mean() == pytest.approx(result.log_loss, abs=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "p.csv").write_text("earlier")
    with pytest.raises(UnicodeError):
        dn.evaluate(dn.StreamClassifier(), (np.eye(1), ["\ud800"]), predictions=tmp_path / "p.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_no_cell_of_the_predictions_is_a_formula(tmp_path):
    rows = [{"=id": "@SUM(A1)"}, {"=id": "-7"}, {}]
    path = tmp_path / "p.csv"
    dn.evaluate(dn.StreamClassifier(), (rows, ["=1+1"] * 3), predictions=path, keep=["=id"])
    with open(path, newline="") as file:
        assert [row[:3] for row in csv.reader(file)] == [
            ["'=id", "label", "prediction"],
            ["'@SUM(A1)", "'=1+1", ""],
            ["-7", "'=1+1", "'=1+1"],
            ["", "'=1+1", "'=1+1"],
        ]


@pytest.mark.parametrize("where", ["gone/p.csv", "."])
def test_a_file_that_cannot_be_written_is_refused_before_the_work(spy, tmp_path, where):
    with pytest.raises(OSError, match=tmp_path.name):
        dn.evaluate(spy, (np.eye(2), [0, 1]), predictions=tmp_path / where)
    assert spy.calls == []


@pytest.mark.parametrize("classes", [2, 3])
def test_the_report_stands_alone_and_keeps_text_as_text(tmp_path, classes):
    random = np.random.default_rng(0)
    y = random.integers(0, classes, 2500)
    X = pd.DataFrame({"<img src=x>": y + random.normal(size=2500), "b": random.normal(size=2500)})
    result = dn.evaluate(dn.StreamClassifier(), (X, np.array(HOSTILE, object)[y]), warmup=100)
    result.save_report(tmp_path / "page.html", title="</title><b>&amp;")
    page = Page(tmp_path / "page.html")
    assert page.tags.isdisjoint({"script", "link", "a", "iframe"})
    assert {"</title><b>&amp;", *HOSTILE[:2], "Calibration", "Drift"} <= set(page.texts)
    assert f"{result.log_loss:.4f}" in page.texts
    assert ("Precision against recall" in page.texts) == (classes == 2)
    assert len(page.sources) == 5 - classes
    for source in page.sources:
        drawing = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert b"<path" in drawing


@pytest.mark.parametrize("rows", [0, 1])
def test_a_report_of_almost_nothing_is_still_a_page(spy, tmp_path, rows):
    dn.evaluate(spy, (np.zeros((rows, 1)), ["a"] * rows)).save_report(tmp_path / "page.html")
    assert ("No row was scored." in Page(tmp_path / "page.html").texts) == (rows == 0)
