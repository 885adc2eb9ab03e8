import datetime
import decimal
import gzip
import json
import os
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import arff

from pydynnn.streams import read

ARFF = r"""% a comment
@RELATION the weather's
@attribute 'wind speed' Numeric
@attribute sky {clear, 'rain, \'heavy\''}
@attribute note string
@attribute day date "dd/MM/yyyy 'at' HH"
@attribute class {0,1}

@data
1.5,clear,a,'02/01/1970 at 00',1
? , 'rain, \'heavy\'', "50% b", ?, 0,  % and another
{2 c, 4 1}
"""


def test_arff_with_quotes_dates_gaps_and_sparse_rows(rows_in):
    assert rows_in(ARFF, "no suffix") == [
        ({"wind speed": 1.5, "sky": "clear", "note": "a", "day": 86_400}, 1),
        ({"wind speed": None, "sky": "rain, 'heavy'", "note": "50% b", "day": None}, 0),
        ({"wind speed": 0, "sky": "clear", "note": "c", "day": None}, 1),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,fog,a,?,0", "'fog' is not among"),
        ("x,clear,a,?,0", "'x' is not one"),
        ("1,clear,a,?", "4 values"),
        ("1,clear,'a,?,0", "never closed"),
        ("1,clear,a,?,0,{2}", "weight"),
        ("{5 1}", "no attribute's index"),
        ("{0 1, 0 2}", "repeated"),
        ("{0 1", "not a sparse row"),
    ],
)
def test_a_bad_arff_row_is_refused_by_line(rows_in, row, cause):
    with pytest.raises(ValueError, match=f"line 13.*{cause}"):
        rows_in(ARFF + row, "data.arff")


def test_json_keys_may_move_nest_and_come_late(rows_in):
    filler = [{"a": 1, "b": "red" * 9, "y": False}] * 1500
    records = [*filler, {"y": True, "c": {"d": [2, None]}, "a": "2.5", "on": True}, {"a": 3}]
    rows = rows_in("".join(json.dumps(record) + "\n" for record in records), "data.txt")
    assert len(rows) == 1501
    assert rows[-1][0] == {"a": 2.5, "b": None, "c.d": [2, None], "on": 1}
    assert rows[-1][1] is True


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a":1,"y":0}\n{"y":1,"a":2}\n', "label is in doubt"),
        ('{"a":1,"y":0}\n{"a":1,"y"\n', "line 2 is not one whole JSON object"),
        ('[{"a":1,"y":0}]', "line 1 is not a JSON object"),
        ('{"a":1,"y":0}\n{"a":2,"y":1}\n{"a":1,"y":"x"}\n', "line 3.*'x' is not one"),
        ('{"a":' + "[" * 5000 + "]" * 5000 + "}", "too deep"),
    ],
    ids=range(5),
)
def test_bad_json_is_refused_by_line(rows_in, content, cause):
    with pytest.raises(ValueError, match=cause):
        rows_in(content, "data.jsonl")


def test_parquet_types(rows_in, tmp_path):
    columns = {
        "count": pa.array([1, None], pa.int8()),
        "price": [decimal.Decimal("1.25"), None],
        "text": ["1.5", "n/a"],
        "kind": pa.array(["7", None]).dictionary_encode(),
        "at": pa.array([1500, None], pa.timestamp("ms", "Europe/Paris")),
        "day": [datetime.date(1970, 1, 2), None],
        "point": [{"on": True}, None],
        "list": [b"1", b"2"],
        "y": [True, False],
    }
    pq.write_table(pa.table(columns), tmp_path / "data")
    with pytest.raises(ValueError, match="ignore='list'"):
        rows_in(None, "data")
    x = dict(count=1, price=1.25, text=1.5, kind="7", at=1.5, day=86_400) | {"point.on": 1}  # noqa: C408
    assert rows_in(None, "data", ignore="list") == [(x, True), (dict.fromkeys(x), False)]


def test_a_pandas_index_is_not_the_label(rows_in, tmp_path):
    pd.DataFrame({"a": [1, 2, 3], "y": list("pqp")}, index=[7, 3, 9]).to_parquet(tmp_path / "f")
    assert rows_in(None, "f") == [({"a": 1}, "p"), ({"a": 2}, "q"), ({"a": 3}, "p")]


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_a_pandas_index_of_times_is_kept(rows_in, tmp_path, writer):
    frame = pd.DataFrame({"a": [1], "y": ["p"]}, index=pd.to_datetime(["1970-01-02"]))
    getattr(frame, writer)(tmp_path / "f")
    assert rows_in(None, "f") == [({"time": 86_400, "a": 1}, "p")]


@pytest.mark.parametrize("writer", ["write_ipc", "write_parquet", "write_ndjson"])
def test_typed_formats_keep_lists_and_the_word_na(rows_in, tmp_path, writer):
    shops = ["NA", None, "EU"]
    frame = pl.DataFrame(
        {
            "text": shops,
            "category": pl.Series(shops, dtype=pl.Categorical),
            "enum": pl.Series(shops, dtype=pl.Enum(["EU", "NA"])),
            "tags": [["a"], [], None],
            "vector": [[0.5, 1.5]] * 3,
            "y": ["NA", "EU", "null"],
        }
    )
    getattr(frame, writer)(tmp_path / "f")
    assert rows_in(None, "f") == list(zip(frame.drop("y").to_dicts(), frame["y"], strict=True))


def test_damaged_parquet_is_refused(rows_in, tmp_path):
    pq.write_table(pa.table({"a": [1], "y": [0]}), tmp_path / "whole")
    with pytest.raises(ValueError, match="Parquet data is damaged"):
        rows_in((tmp_path / "whole").read_bytes()[:-20], "cut.parquet")


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet"])
def test_what_polars_writes_is_read_exactly(rows_in, tmp_path, writer):
    random = np.random.default_rng(0)
    words = ["a b", 'say "c"', "d,e", "two\nlines", "é"]
    frame = pl.DataFrame(
        {
            "wide": random.normal(size=4000) * 10.0 ** random.integers(-300, 300, 4000),
            "gaps": [None if value < 0.1 else value for value in random.random(4000).tolist()],
            "words": random.choice(words, 4000),
            "y": random.integers(0, 3, 4000),
        }
    )
    getattr(frame, writer)(tmp_path / "data")
    assert rows_in(None, "data") == list(zip(frame.drop("y").to_dicts(), frame["y"], strict=True))


def test_a_file_replays_in_any_chunk_size_and_describes_itself(tmp_path):
    path = tmp_path / "data.csv.gz"
    path.write_bytes(gzip.compress(b"a;b;y\n1;p;0\n2;q;\n3;p;1\n4;p;1\n"))
    stream = pickle.loads(pickle.dumps(read(path)))
    assert [y.tolist() for _, y in stream.chunks(2)] == [[0, 1], [1]]
    assert [y.tolist() for _, y in stream.chunks(5)] == [[0, 1, 1]]
    assert stream.describe() == {
        "format": "gzipped CSV, separated by semicolons, header on line 1",
        "label": "y (whole numbers)",
        "classes": "0, 1",
        "numbers": "a",
        "categories": "b",
        "rows": "3, and 1 skipped for lack of a label",
    }


@pytest.mark.skipif(os.name != "posix", reason="needs a path for a pipe")
@pytest.mark.parametrize(
    ("start", "row"),
    [
        ("a,y\n", "{},up\n"),
        ("", "{},up\n"),
        ("", '{{"a": {}, "y": "up"}}\n'),
        ("@relation r\n@attribute a real\n@attribute y {up}\n@data\n", "{},up\n"),
    ],
)
def test_a_pipe_yields_each_row_before_the_next_is_written(start, row):
    out, into = os.pipe()
    with open(out, "rb"), open(into, "w", buffering=1) as pipe:
        pipe.write(start + row.format(0))
        stream = read(f"/dev/fd/{out}")
        rows = iter(stream)
        for number in range(3):
            x, y = next(rows)
            assert (list(x.values()), y) == ([number], "up")
            pipe.write(row.format(number + 1))
        rows.close()
    with pytest.raises(ValueError, match="only once"):
        list(stream)


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(rows):
        path = tmp_path / "long.csv"
        path.write_text("a,b,y\n" + "".join(f"{i},user{i:0>200},0\n" for i in range(rows)))
        tracemalloc.start()
        for _ in read(path).chunks():
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(30_000) < 1.3 * peak(10_000)


PUBLIC_FILES = {
    "electricity/elec2.data": 45_312,
    "electricity/elecNorm.arff": 45_312,
    "files/powersupply_head.arff": 22_292,
    "files/weka_credit-g.arff": 1000,
    "files/weka_hypothyroid_header.csv": 1499,
    "files/weka_hypothyroid_noheader.csv": 1500,
    "files/weka_labor.arff": 57,
    "files/weka_soybean.arff": 683,
}


def frame_of(stream):
    parts = [pd.DataFrame(X.values, columns=X.names).assign(y=y) for X, y in stream.chunks()]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(("name", "rows"), PUBLIC_FILES.items())
def test_public_files_have_their_published_rows(data_dir, name, rows):
    assert sum(len(y) for _, y in read(data_dir / name).chunks()) == rows


@pytest.mark.parametrize(("name", "rows"), [("InstancesTest", 21), ("appleStocks2011", 153)])
def test_public_files_without_classes_are_refused(data_dir, name, rows):
    path = data_dir / f"files/weka_{name}.arff"
    with pytest.raises(ValueError, match="continuous"):
        read(path)
    assert len(list(read(path, label=None))) == rows


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("electricity/elec2.data", None),
        ("files/weka_hypothyroid_header.csv", 0),
        ("files/weka_hypothyroid_noheader.csv", None),
        ("streams/weather.csv.gz", 0),
        ("streams/outdoor.csv.gz", 0),
    ],
)
def test_public_csv_agrees_with_pandas(data_dir, name, header):
    ours = frame_of(read(data_dir / name))
    theirs = pd.read_csv(data_dir / name, header=header, na_values=["?", " "])
    for column, other in zip(ours, theirs, strict=True):
        expected = theirs[other].dropna().tolist()
        if theirs[other].dtype.kind in "if":  # digits such as "01" keep their spelling
            ours[column] = ours[column].astype(float)
        assert ours[column].isna().equals(theirs[other].isna())
        assert np.array_equal(ours[column].dropna().tolist(), expected) or np.allclose(
            ours[column].dropna().tolist(), expected, rtol=1e-14, atol=0
        )


def test_public_arff_agrees_with_scipy(data_dir):
    path = data_dir / "electricity/elecNorm.arff"
    ours, theirs = frame_of(read(path)), arff.loadarff(path)[0]
    for column, name in zip(ours, theirs.dtype.names, strict=True):
        expected = theirs[name].astype(str) if name in ("day", "class") else theirs[name]
        assert ours[column].tolist() == expected.tolist()


def test_ignoring_a_nested_key_leaves_out_all_below_it_and_a_slip_is_reported(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"user": {"id": 1, "name": "a"}, "users": 2, "y": 0}\n')
    stream = read(path, ignore=["user", "usr"])
    assert list(stream) == [({"users": 2}, 0)]
    assert stream.describe()["not found"] == "usr"


def test_a_number_among_boolean_labels_is_refused(rows_in):
    with pytest.raises(ValueError, match=r"line 2.*'2' is not one"):
        rows_in('{"a": 1, "y": true}\n{"a": 1, "y": 2}\n', "rows.jsonl")


def test_wide_rows_may_have_hundreds_of_classes(rows_in):
    rows = rows_in("".join("0.125," * 200 + f"{row % 400}\n" for row in range(1200)))
    assert len({y for _, y in rows}) == 400


@pytest.mark.parametrize("space", ["\u00a0", "\x1c", "\u3000"])
def test_a_stray_space_of_another_kind_in_libsvm_is_refused_with_its_line(rows_in, space):
    with pytest.raises(ValueError, match=r"line 2: .* is not LIBSVM's index:value"):
        rows_in(f"1 1:2 3:4\n0 2:1 {space}\n", "data.svm")


@pytest.mark.parametrize("space", [" ", "\u00a0", "\x1f"])
@pytest.mark.parametrize("rows", [3, 300])
def test_an_arff_value_that_is_only_a_space_is_refused_in_a_file_of_any_length(
    rows_in, space, rows
):
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {0,1}\n@data\n"
    with pytest.raises(ValueError, match="has 2 values for 3 attributes"):
        rows_in(header + "1,2,0\n" * rows + f"1,{space},1\n", "data.arff")
