"""Users' text stays text in spreadsheets, plots and pages."""

import csv
import io
from html.parser import HTMLParser

import matplotlib as mpl
import pytest
from matplotlib.figure import Figure

from pydynnn import plot
from pydynnn._text import write_csv
from pydynnn.report.page import Report


def test_no_cell_is_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1"]
    plain = ["-1", "+2.5e-3", "a=b", 'say "x",\nthen y', "é"]
    write_csv(tmp_path / "t.csv", ["=head"], [[cell] for cell in [*formulas, *plain, -3.5]])
    with open(tmp_path / "t.csv", newline="", encoding="utf-8") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=head", *("'" + cell for cell in formulas), *plain, "-3.5"]


@pytest.mark.parametrize(
    "draw",
    [plot.profiles, plot.critical_difference, lambda lines, ax: plot.curves([1, 2], lines, ax)],
)
def test_labels_are_drawn_as_written(draw):
    names = [r"$\nosuchcommand$", "_hidden", r"a\$b"]
    figure = Figure()
    draw({name: [index, index + 1] for index, name in enumerate(names)}, figure.subplots())
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert all(name in svg.getvalue() for name in names)


def test_a_report_holds_no_markup_of_the_user_s(tmp_path):
    text = '"><script src=x>&amp;'
    report = Report(tmp_path, text)
    report.heading(text)
    report.text(text)
    report.verdict(text, text)
    report.table([text], [[text], [float("nan")]], text)
    report.figure(Figure(figsize=(1, 1)), "picture", text)
    tags, data = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = data.append
    parser.feed(report.write().read_text("utf-8"))
    assert "script" not in dict(tags)
    assert dict(tags)["img"]["alt"] == text
    assert dict(tags)["img"]["src"].startswith("data:image/png")
    assert sum(text in piece for piece in data) == 10
