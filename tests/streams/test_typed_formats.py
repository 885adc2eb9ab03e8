"""What ARFF, JSON Lines and Parquet declare or nest."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pydynnn._columns import cells_of
from pydynnn.cli._source import SourceOptions
from pydynnn.streams import read

MARCH_5 = datetime(2020, 3, 5, 10, tzinfo=UTC).timestamp()


def arff(attribute, rows):
    return f"@relation r\n@attribute x {attribute}\n@attribute y {{a,b}}%classes\n@data\n{rows}"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("attribute", "rows", "values"),
    [
        ("{'?',k}", "'?',a\n?,a\n{1 b}\n{0 ?}\n", ["?", None, "?", None]),
        ("string", '"?",a\n?,a\n', ["?", None]),
        ("{'?',k}", "k,a\n?,b\n" * 100, ["k", None] * 100),
        ("numeric%note", "1,a%note\n2,b % note\n{0 3}%note\n", [1, 2, 3]),
        ("{5%,10%}", "5%,a\n10%,b % note\n", ["5%", "10%"]),
    ],
    ids=range(5),
)
def test_arff_marks_and_comments_follow_weka(rows_in, attribute, rows, values):
    assert [x["x"] for x, _ in rows_in(arff(attribute, rows))] == values


@pytest.mark.parametrize(
    ("pattern", "text", "seconds"),
    [
        ("dd MMMMM yyyy HH:mm:ss", "05 March 2020 10:00:00", MARCH_5),
        ("yyyy-MM-dd HH:mm:ss z", "2020-03-05 10:00:00 GMT", MARCH_5),
        ("yyyy-MM-dd HH:mm zzzz", "2020-03-05 12:00 GMT+02:00", MARCH_5),
        ("EEE, d MMM y h a", "Thu, 5 Mar 2020 10 AM", MARCH_5),
        ("yyyy.DDD 'at' HH", "2020.065 at 10", MARCH_5),
        ("HH:mm", "01:00", 3600),
        ("MM/dd", "01/02", 86_400),
    ],
)
def test_arff_dates_follow_their_pattern(rows_in, pattern, text, seconds):
    assert rows_in(arff(f'date "{pattern}"', f'"{text}",a\n')) == [({"x": seconds}, "a")]


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [("yyyy ww", "2020 10", "'yyyy ww' is not supported"), ("HH:mm z", "10:00 PST", "'HH:mm z'")],
)
def test_an_arff_date_that_cannot_be_read_names_its_pattern(rows_in, pattern, text, cause):
    with pytest.raises(ValueError, match=cause):
        rows_in(arff(f'date "{pattern}"', f'"{text}",a\n'))


NESTED = [
    {"tags": ["a", "b"], "ids": [7], "point": [1.5, 2], "user": {"likes": ["c"]}, "y": 0},
    {"tags": [], "ids": [8, 9], "point": [3, 4], "user": {"likes": None}, "y": 1},
]


def test_json_lists_stay_whole_and_objects_become_columns(rows_in):
    assert [x for x, _ in rows_in(json_lines(NESTED))] == [
        {"tags": ["a", "b"], "ids": [7], "point": [1.5, 2], "user.likes": ["c"]},
        {"tags": [], "ids": [8, 9], "point": [3, 4], "user.likes": None},
    ]


def test_json_objects_with_ever_new_keys_stay_whole(rows_in):
    records = [{"words": {f"w{row}": 1, "the": 2}, "y": row % 2} for row in range(400)]
    assert rows_in(json_lines(records)) == [({"words": r["words"]}, r["y"]) for r in records]


def test_kept_json_and_parquet_cells_are_spelled_as_in_the_file(tmp_path):
    (tmp_path / "j").write_text('{"id": 12345678901234567891, "a": 1.50, "y": 0}\n')
    pq.write_table(pa.table({"id": [2**62 + 1, None], "a": [1.0, 2], "y": [0, 1]}), tmp_path / "p")
    for name, texts in {
        "j": ["12345678901234567891", "1.50"],
        "p": [str(2**62 + 1), "1.0"],
    }.items():
        [(X, _)] = SourceOptions().open(str(tmp_path / name), keep=["id", "a"]).chunks()
        assert [cells_of(column)[0] for column in X.aside.values()] == texts


def test_a_parquet_page_with_a_wrong_checksum_is_refused(rows_in, tmp_path):
    table = pa.table({"a": np.arange(50.0), "y": np.arange(50) % 2})
    pq.write_table(table, tmp_path / "f", write_page_checksum=True, compression="none")
    data = bytearray((tmp_path / "f").read_bytes())
    data[data.index(np.array([1.0, 2.0]).tobytes()) + 6] ^= 0x10
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        rows_in(bytes(data))


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_time_stamps_do_not_wrap(rows_in, tmp_path, store_schema):
    times = [datetime(9999, 12, 31, tzinfo=UTC), datetime(1, 1, 2, tzinfo=UTC)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    pq.write_table(pa.table({"at": times, "y": [0, 1]}), tmp_path / "f", **options)
    assert [x["at"] for x, _ in rows_in(None, "f")] == [time.timestamp() for time in times]


def test_parquet_keeps_each_time_stamps_offset(tmp_path):
    times = [datetime(2020, month, 1, tzinfo=ZoneInfo("Europe/Paris")) for month in (1, 7)]
    pq.write_table(pa.table({"at": times, "y": [0, 1]}), tmp_path / "f")
    rows = [(x["at"], x["at"].offset) for x, _ in read(tmp_path / "f")]
    assert rows == [(times[0].timestamp(), 3600), (times[1].timestamp(), 7200)]


def test_parquet_categories_of_numbers_are_texts_but_labels_stay_numbers(rows_in, tmp_path):
    columns = {"shop": [10, None], "size": [0.5, 2.0], "long": [2**62, 2**62 + 1], "y": [0, 1]}
    frame = pd.DataFrame({name: pd.Categorical(cells) for name, cells in columns.items()})
    frame.to_parquet(tmp_path / "f")
    assert rows_in(None, "f") == [
        ({"shop": "10", "size": 0.5, "long": str(2**62)}, 0),
        ({"shop": None, "size": 2, "long": str(2**62 + 1)}, 1),
    ]
    assert read(tmp_path / "f").categorical == ("shop", "long")


def test_parquet_lists_of_texts_or_of_ids_are_tags(rows_in, tmp_path):
    pq.write_table(pa.table({"t": [["a"], None], "i": [[1, 2], []], "y": [0, 1]}), tmp_path / "f")
    rows = rows_in(None, "f")
    assert rows == [({"t": ["a"], "i": [1, 2]}, 0), ({"t": None, "i": []}, 1)]


@pytest.mark.parametrize("frequency", ["Y", "Q-MAR", "M", "W", "D", "h"])
def test_parquet_periods_are_their_first_moments(rows_in, tmp_path, frequency):
    periods = pd.period_range("2020-03-05", periods=2, freq=frequency)
    pd.DataFrame({"due": [periods[1], None], "y": [0, 1]}, periods).to_parquet(tmp_path / "f")
    first, second = (period.start_time.timestamp() for period in periods)
    expected = [({"time": first, "due": second}, 0), ({"time": second, "due": None}, 1)]
    assert rows_in(None, "f") == expected


@pytest.mark.parametrize("frequency", ["Q", "M", "D"])
def test_a_period_index_in_a_csv_file_is_kept(rows_in, frequency):
    periods = pd.period_range("2020-03-05", periods=2, freq=frequency)
    rows = rows_in(pd.DataFrame({"a": [1, 2], "y": [0, 1]}, periods).to_csv())
    assert [x["time"] for x, _ in rows] == [period.start_time.timestamp() for period in periods]
