"""Delimited text as other programs write it, and text that only looks delimited."""

import csv
import io
import os
import random
import sys
import types
from datetime import datetime, timedelta

import pytest

from pydynnn._binding.csv import Fields
from pydynnn.streams import read
from pydynnn.streams.formats import delimited

ROWS = [({"temp": 19.5, "light": 400.0}, 1), ({"temp": 20.5, "light": 0.0}, 0)]


@pytest.mark.parametrize(
    "content",
    [
        '"temp","light","y"\n"140",19.5,400,1\n"141",20.5,0,0\n',
        '"temp" "light" "y"\n"93" 19.5 400 1\n"7" 20.5 0 0\n',
        '"temp";"light";"y"\n"Mazda RX4";19,5;400;1\n"Valiant";20,5;0;0\n',
        "temp\tlight\ty\ngene_a\t19.5\t400\t1\ngene_b\t20.5\t0\t0\n",
        "temp,light,y\n5,19.5,400,1\n9,20.5,0,0\n",
        "'temp','light','y'\n'19.5',400,'1'\n'20.5',0,'0'\n",
        "temp;light;y\n19.5; 400; '1'\n20.5; 0; '0'\n",
        "'temp' 'light' 'y'\n19.5 400 '1'\n20.5 0 '0'\n",
    ],
)
def test_row_names_and_single_quotes(rows_in, content):
    assert rows_in(content) == ROWS


def test_a_header_that_lacks_its_last_name_is_not_taken_for_row_names(rows_in):
    with pytest.raises(ValueError, match="line 2 has 3 fields"):
        rows_in("temp,light\n19.5,400,1\n20.5,0,0\n")


def test_single_quotes_may_hold_separators_and_escapes_and_spare_apostrophes(rows_in):
    rows = rows_in("a,b,y\n'x, \\'y\\'',it's,0\n'say \"z\"','tis,1\n'O''Hare',dogs',0\n")
    assert [tuple(x.values()) for x, _ in rows] == [
        ("x, 'y'", "it's"),
        ('say "z"', "'tis"),
        ("O'Hare", "dogs'"),
    ]


@pytest.mark.parametrize("place", [0, 1, 30, 4000])
@pytest.mark.parametrize("run", ["\t\t", "\t \t\t"])
def test_runs_of_tabs_get_advice_that_reads_them(advised, place, run):
    lines = [f"1.5\t2.5{run if row == place else chr(9)}{row % 3}\n" for row in range(4001)]
    options, rows = advised("".join(lines))
    assert options == {"separator": " "}
    assert rows == [({"column1": 1.5, "column2": 2.5}, row % 3) for row in range(4001)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 |f a:0.5 b:2\n-1 |f a:0.1 b:3\n", "Vowpal Wabbit"),
        ("1 | price:.23 sqft:.25\n0 2 'second | price:.18\n", "Vowpal Wabbit"),
        ("1 0.5 tag|user u1 |item i1 red\n-1 |user u2 |item i2\n", "Vowpal Wabbit"),
        ("1 |user u1 |item i1\n-1 |user u2 |item i2\n", "Vowpal Wabbit"),
        ("1 | good film\n-1 | bad film\n", "Vowpal Wabbit"),
        ("1:2:0.4 | a c\n3:0.5:0.2 | b d\n", "Vowpal Wabbit"),
        ("| a:1 b:2\n| a:2 b:1\n", "Vowpal Wabbit"),
        ("1|f a:1\n0|f a:2\n", "Vowpal Wabbit"),
        ('[\n {\n  "a": 1\n }\n]\n', "JSON array"),
        ('[{"a": 1, "y": 0}]', "JSON array"),
        ('{\n "a": [1, 2],\n "y": [0, 1]\n}\n', "one JSON object"),
        ('{"a":{"0":1,"1":2},"y":{"0":0,"1":1}}', "one JSON object"),
        ('{"columns":["a","y"],"data":[[1,0],[2,1]]}', "one JSON object"),
        ("<!DOCTYPE html>\n<html>a,b</html>\n", "HTML"),
        ('<?xml version="1.0"?>\n<rows/>\n', "XML"),
        ("%%MatrixMarket matrix coordinate real general\n1 1 2\n", "Matrix Market"),
        ("__label__a good, very good\n", "fastText"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a,b,y\nkg,cm,\n1,2,0\n3,4,1\n", "if it gives units"),
        ("a,b,y\n1,2,0\n3,4,1\nTotal,6,1\n", "row of totals"),
        ("a,b,y\nnorth,2,0\nsouth,4,1\nTotal,6,1\n", "row of totals"),
    ],
)
def test_other_text_is_refused_by_name(rows_in, content, cause):
    with pytest.raises(ValueError, match=cause):
        rows_in(content, "data.txt")


@pytest.mark.parametrize("content", ["1|2|up\n3|4|up\n", "1 | New York | up\n3 | New York | up\n"])
def test_tables_with_bars_are_not_taken_for_vowpal_wabbit(rows_in, content):
    assert [y for _, y in rows_in(content, header=False)] == ["up", "up"]


@pytest.mark.parametrize("separator", ",;\t")
def test_the_paths_for_regular_and_for_odd_blocks_agree_with_the_writer(
    rows_in, monkeypatch, separator
):
    r = random.Random(separator)
    words = ["a b", 'say "c"', "d,e;f", "é", "", "it's"]
    rows = [
        (r.choice([r.gauss(0, 1e9), None]), r.choice(words), r.randrange(3)) for _ in range(4000)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("size", "word", "y"), *rows])
    expected = [({"size": size, "word": word or None}, y) for size, word, y in rows]
    assert rows_in(text.getvalue()) == expected
    monkeypatch.setattr(delimited, "split", lambda *arguments: None)
    assert rows_in(text.getvalue()) == expected


def parsed(cells):
    return Fields("".join(f"x,{cell}\n" for cell in cells), len(cells), 2, ",", ".").parsed(1)


def test_numbers_are_parsed_exactly_as_python_parses_them():
    r = random.Random(0)
    forms = ["{!r}", "{:.3f}", "{:.18e}", "{:G}", '"{:.0f}"']
    cells = [r.choice(forms).format(r.gauss(0, 1) * 10 ** r.randint(-30, 12)) for _ in range(9000)]
    cells += ["5e-324", "1.7976931348623157e308", "9007199254740993e0", "-0.0", "1."]
    assert parsed(cells).tolist() == [float(cell.strip('"')) for cell in cells]
    whole = [0, -5, 2**63 - 1, *(r.randrange(10 ** r.randint(1, 10)) for _ in range(900))]
    assert parsed(whole).tolist() == whole


@pytest.mark.parametrize("zones", [[""], ["Z", "+05:30", "-08:00"]])
def test_times_are_parsed_exactly_as_python_parses_them(zones):
    r, first = random.Random(0), datetime.fromisoformat("1890-01-01")
    moments = (first + timedelta(days=r.uniform(0, 80_000)) for _ in range(3000))
    specs = ["minutes", "seconds", "milliseconds", "microseconds"]
    cells = [m.isoformat(r.choice("T "), r.choice(specs)) + r.choice(zones) for m in moments]
    wanted = [datetime.fromisoformat(cell + "Z" * (zones == [""])) for cell in cells]
    seconds, offsets = parsed(cells)
    assert seconds.tolist() == [each.timestamp() for each in wanted]
    assert offsets is None or offsets.tolist() == [w.utcoffset().total_seconds() for w in wanted]
    assert (offsets is None) == (zones == [""])


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        *(("1.5", odd) for odd in ("007", "-01", "1e", "1e999", "+1", "-", 2**53 + 1, "1" * 25)),
        *(("1", odd) for odd in (2**63, "0x1f", "1 ", "01", "1:", "/1", "1é", "1234567a")),
        *(("2024-02-29", odd) for odd in ("2023-02-29", "2024-13-01", "2024-01-01T24:00")),
        *(("2024-02-29", odd) for odd in ("2024-01-01T10:00Z", "2024-01-01T10", "0000-01-01")),
    ],
)
def test_a_column_with_one_odd_field_is_left_as_text(usual, odd):
    codes, texts = parsed([usual, odd, usual])
    assert (codes.tolist(), texts) == ([0, 1, 0], [usual, str(odd)])


def test_a_quoted_field_may_run_over_the_end_of_any_block(rows_in):
    rows = rows_in("y,a,text\n" + "0,1,plain\n" * 3272 + '1,2,"two\nlines"\n' * 9, label="y")
    assert [x["text"] for x, _ in rows[3271:]] == ["plain"] + ["two\nlines"] * 9


def test_a_pipe_that_claims_to_be_seekable_is_still_live(monkeypatch):
    class WindowsPipe(io.BufferedReader):
        def seekable(self):
            return True

        def read(self, size):
            raise AssertionError("this would wait for the pipe to fill")

    out, into = os.pipe()
    with WindowsPipe(io.FileIO(out)) as pipe, open(into, "wb", buffering=0) as writer:
        writer.write(b"x,y\n1.5,0\n")
        monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(buffer=pipe))
        assert next(iter(read("-"))) == ({"x": 1.5}, 0)


def test_a_wide_file_is_read_whole(rows_in):
    header = ",".join(f"c{index}" for index in range(3000))
    rows = rows_in(f"{header},y\n" + "".join(f"{row}," * 3000 + "0\n" for row in range(3)))
    assert [(len(x), set(x.values())) for x, _ in rows] == [(3000, {row}) for row in range(3)]
