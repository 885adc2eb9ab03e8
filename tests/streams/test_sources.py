"""Compressed files, folders, several files in order, LIBSVM and Feather."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import sqlite3
import tarfile
import threading
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from sklearn.datasets import dump_svmlight_file

from pydynnn.streams import read

CSV = b"a,y\n1.5,0\n2.5,1\n"
ROWS = [({"a": 1.5}, 0), ({"a": 2.5}, 1)]


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (a)")
    content = connection.serialize()
    connection.close()
    return content


PACKERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"d/": "", "d/a.csv": data, "__MACOSX/d/._a.csv": "x"}),
}


@pytest.mark.parametrize("packing", PACKERS)
def test_packed_files_are_read_and_refused_when_cut_short(rows_in, packing):
    pack = PACKERS[packing]
    assert rows_in(pack(CSV), "data") == ROWS
    assert rows_in(pack(b'{"a": 1.5, "y": 0}\n'), "data") == ROWS[:1]
    with pytest.raises(ValueError, match=f"{packing} data is damaged or cut short"):
        rows_in(pack(CSV)[:-5], "data")


@pytest.mark.parametrize("packing", ["gzip", "zstd"])
def test_an_endless_line_is_refused_in_bounded_memory(rows_in, packing):
    content = PACKERS[packing](b"x" * 10**6) * 4000
    tracemalloc.start()
    with pytest.raises(ValueError, match="line 1 is longer than"):
        rows_in(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "Excel workbook"),
        (zipped({"mimetype": "", "META-INF/manifest.xml": ""}), "OpenDocument"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel workbook"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), r"2 files \(train.csv, test.csv\)"),
        (zipped({"a.csv.gz": gzip.compress(CSV)}), "gzip data inside zip"),
        (saved(tarred), "tar archive"),
        (saved(lambda file: np.save(file, [1])), "NumPy array"),
        (saved(lambda file: np.savez(file, [1])), "NumPy array"),
        (pickle.dumps([1]), "pickle"),
        (database(), "SQLite"),
        (pa.compress(CSV, "lz4", asbytes=True), "LZ4"),
        (gzip.compress(saved(lambda file: pq.write_table(pa.table({"a": [1]}), file))), "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(rows_in, content, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        rows_in(content)
    assert "pass encoding" not in str(refusal.value)


def test_the_encoding_that_failed_is_not_advised(rows_in):
    with pytest.raises(ValueError, match=r"not cp1252 text; pass encoding='utf-8'"):
        rows_in("a,y\nÁ,0\n", encoding="cp1252")


def test_several_files_are_read_in_order(tmp_path):
    contents = {"2.csv": "a,b,y\n1,x,0\n", "10.csv": "y;a;b\n1;2;z\n", "11.csv": "3,x,0\n3,x,1\n"}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    rows = list(read(tmp_path / "*.csv"))
    assert [(*x.values(), y) for x, y in rows] == [
        (1, "x", 0),
        (2, "z", 1),
        (3, "x", 0),
        (3, "x", 1),
    ]
    assert list(read([tmp_path / name for name in contents], rows=2)) == rows[:2]


@pytest.mark.parametrize(
    ("second", "cause"),
    [("b,y\n1,0\n", "its columns differ .* a, b"), ("a,y\n1,0\n1,0\n$1,0\n", "line 4.*plain")],
)
def test_a_fault_in_a_later_file_names_that_file(tmp_path, second, cause):
    (tmp_path / "1.csv").write_bytes(CSV)
    (tmp_path / "2.csv").write_text(second)
    with pytest.raises(ValueError, match=f"2.csv: {cause}"):
        list(read(tmp_path / "*.csv"))


def test_a_later_file_may_have_another_decimal_mark(tmp_path):
    (tmp_path / "1.csv").write_bytes(CSV)
    (tmp_path / "2.csv").write_text("a;y\n" + "1,5;0\n" * 9000)
    assert {x["a"] for x, _ in read(tmp_path / "*.csv")} == {1.5, 2.5}


def test_a_parquet_folder_gives_its_partitions_as_columns(tmp_path):
    table = pa.table(
        {"a": [1, 2, 3], "y": [0, 1, 0], "day": [10, 2, 2], "shop": ["a/b", "c", None]}
    )
    pq.write_to_dataset(table, tmp_path, partition_cols=["day", "shop"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").write_text("exported")
    assert list(read(tmp_path)) == [
        ({"day": 2, "shop": None, "a": 3}, 0),
        ({"day": 2, "shop": "c", "a": 2}, 1),
        ({"day": 10, "shop": "a/b", "a": 1}, 0),
    ]


def write_part(folder, name="0.parquet"):
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"a": [1.5], "y": [0]}), folder / name)


@pytest.mark.parametrize("source", ["", "orders", "orders/year=1", "orders/*/*.parquet"])
@pytest.mark.parametrize(("mark", "title"), [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")])
def test_a_lakehouse_table_is_refused_however_it_is_named(tmp_path, source, mark, title):
    write_part(tmp_path / "orders" / "year=1")
    (tmp_path / "orders" / mark).mkdir()
    with pytest.raises(ValueError, match=title):
        read(tmp_path / source)


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine makes no symbolic links")
def test_linked_partitions_are_followed_once(tmp_path):
    write_part(tmp_path / "sales" / "year=2")
    write_part(tmp_path / "archive")
    (tmp_path / "sales" / "year=1").symlink_to(tmp_path / "archive")
    (tmp_path / "archive" / "loop").symlink_to(tmp_path / "sales")
    assert [x["year"] for x, _ in read(tmp_path / "sales")] == [1, 2]


@pytest.mark.parametrize("pattern", ["**/*.parquet", "**"])
def test_two_stars_match_any_depth(tmp_path, pattern):
    for folder in ("", "a", "a/b"):
        write_part(tmp_path / folder)
    assert len(list(read(tmp_path / pattern))) == 3


def test_the_next_block_is_read_on_a_thread_that_ends_with_the_pass(tmp_path):
    (tmp_path / "f").write_bytes(CSV + b"1.5,0\n" * 50_000)
    before, chunks = set(threading.enumerate()), read(tmp_path / "f").chunks()
    next(chunks)
    assert len(set(threading.enumerate()) - before) == 1
    chunks.close()
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("as_stream", [False, True])
def test_feather_is_read_as_parquet_is(rows_in, tmp_path, as_stream):
    columns = {
        "a": [1.5, None] * 8200,
        "shop": pa.array([7, 8] * 8200).dictionary_encode(),
        "at": pa.array([None, 5] * 8200, pa.timestamp("s")),
        "y": ["up", "down"] * 8200,
    }
    table = pa.table(columns)
    if as_stream:
        with pa.ipc.new_stream(tmp_path / "f", table.schema) as writer:
            writer.write(table)
    else:
        feather.write_feather(table, tmp_path / "f")
    pair = [
        ({"a": 1.5, "shop": "7", "at": None}, "up"),
        ({"a": None, "shop": "8", "at": 5}, "down"),
    ]
    assert rows_in(None, "f") == pair * 8200
    with pytest.raises(ValueError, match="Feather data is damaged"):
        rows_in((tmp_path / "f").read_bytes()[:-100], "cut")


def test_libsvm_agrees_with_scikit_learn(tmp_path):
    random = np.random.default_rng(0)
    X = random.integers(1, 99, (600, 30)) / 8 * (random.random((600, 30)) < 0.1)
    y = random.choice([-1, 1], 600)
    dump_svmlight_file(X, y, str(tmp_path / "f"), comment="note", query_id=np.arange(600))
    stream = read(tmp_path / "f")
    assert all(chunk.is_sparse for chunk, _ in stream.chunks(7))
    wanted = [{index: row[index] for index in np.flatnonzero(row)} for row in X]
    assert list(stream) == list(zip(wanted, y, strict=True))
    assert sum(len(chunk.data.values) for chunk, _ in stream.chunks(7)) == np.count_nonzero(X)


def test_libsvm_rows_may_be_short_unsorted_or_have_a_numeric_target(rows_in):
    rows = rows_in("+1.5 3:1\n-2\n0 9:2 4:1e3 # note\n", task="regression")
    assert rows == [({3: 1}, 1.5), ({}, -2), ({4: 1000, 9: 2}, 0)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1 2:1 2:3", "index 2 twice"), ("1 2:1 x:3", "'x:3' is not LIBSVM"), ("1,2 3:1", "several")],
)
def test_a_bad_libsvm_row_is_refused_by_line(rows_in, line, cause):
    with pytest.raises(ValueError, match=f"line 3.*{cause}"):
        rows_in(f"1 1:1 2:1\n0 2:1\n{line}\n")
