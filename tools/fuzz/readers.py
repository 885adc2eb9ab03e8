"""Fuzz the text readers with Atheris: `python -m tools.fuzz.readers -max_total_time=600`.

Any input must be read, or refused with a line for each problem. The splitter in C must give the
same rows and refusals as the path for irregular blocks. Arguments go to libFuzzer.
"""

import gzip
import io
import sys
import tempfile
import types
import warnings
from pathlib import Path
from unittest import mock

import atheris
import numpy as np

with atheris.instrument_imports(include=["pydynnn.streams", "pydynnn.cli._matching"]):
    import pydynnn as dn
    from pydynnn.cli._matching import Saved
    from pydynnn.streams._file import FileStream
    from pydynnn.streams._options import Options, ReadError
    from pydynnn.streams.formats import base

MODEL = Saved(
    dn.StreamClassifier().partial_fit(
        dn.streams.Table("ab", np.array([[1.5, "red"]] * 2, object)), ["up", "down"]
    )
)
OPTIONS = [
    Options(),
    Options(label=None),
    Options(header=True, decimal=",", missing=("-9", "x")),
    Options(header=False, separator=" ", date_format=("%d/%m/%Y", "%H.%M")),
    Options(label="a", categorical=("b",), skip=1, encoding="cp1252"),
    Options(expected=MODEL),
    Options(expected=MODEL, label=None),
    Options(format="arff"),
    Options(format="jsonl"),
    Options(format="libsvm"),
    Options(task="regression", numeric=("a",)),
    Options(times=("a",), keep=("b",)),
]
SEEDS = [
    b"a,b,y\n1.5,red,0\n2,blue,1\nn/a,,1\n3,red,0\n4,red,1\n5,7,1\n",
    b'Title\r\n\r\na;b;y;\r\n1,5;"x;\r\n""y";up;\r\n1.234,5;z;down;\r\n;;;\r\n',
    b",a,b,y\n0,2024-01-02T03:04:05Z,true,1\n1,12:30,false,2\n2,3/4/2024,true,1\n",
    b"sep=|\n# note\n1|2|3\n4|5|6\n7|8|9\n1|2|3\n",
    b"@relation r\n@attribute a real\n@attribute 'b' {x,'y \\'z'}\n@attribute d date dd/MM/yy\n"
    b"@attribute c {0,1}\n@data\n1,x,01/02/03,0\n?,x,?,1\n2,x,?,1\n% note\n{0 2, 3 1}\n",
    b'{"a":1,"b":"x","n":{"k":[1,null]},"y":true}\n{"b":2.5,"y":false}\n',
    b'{"a":"2024-01-02","b":["x","y"],"y":1}\n{"a":null,"b":[],"y":2}\n',
    b"a,b,y\n2024-01-02,12 kg,1\n2024-01-03 04:05:06,3+,0\n2024-01-04,<5,1\n2024-01-05,$5,1\n",
    b"'a','b','y'\n1,'x, \\'z','-1'\n2,w,'1'\n",
    b'"a" "b" "y"\n"7" 1\t\t2 0\n"9" 3 4 1\n',
    b"+1 qid:3 1:0.5 7:1e3 # note\n-1\n1 9:2 4:1\n",
    b"1 |f a:1 b\n-1 'tag|g c:2\n",
    gzip.compress(b"a\tb\n1\t2\n", mtime=0),
]


class Pipe(io.BytesIO):
    """Delivers a few bytes at a time, and so makes many small blocks."""

    def seekable(self):
        return False

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[:24])


def outcome(choice, content, fields):
    file = io.BufferedReader((Pipe if choice & 1 else io.BytesIO)(content))
    with (
        mock.patch.object(sys, "stdin", types.SimpleNamespace(buffer=file)),
        mock.patch.object(base, "Fields", fields),
    ):
        try:
            stream = FileStream(["-"], OPTIONS[choice // 2 % len(OPTIONS)])
            # A gap may be None or NaN, and a whole number an int or a float.
            rows = [
                ({k: v for k, v in x.items() if v == v and v is not None}, y) for x, y in stream
            ]
        except ReadError as error:
            if str(error).count("\n") != len(error.problems):
                raise
            return None
    return rows


def check(data):
    if not data or any(mark in data for mark in (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        return  # these are parsed by PyArrow
    ways = base.Fields, mock.Mock(side_effect=ValueError)
    in_c, in_python = (outcome(data[0], data[1:], fields) for fields in ways)
    assert in_c == in_python, (in_c, in_python)


def main():
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            for choice in range(2 * len(OPTIONS)):
                Path(corpus, f"{number}-{choice}").write_bytes(bytes([choice]) + seed)
        atheris.Setup([sys.argv[0], "-max_len=400", "-timeout=20", *sys.argv[1:], corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
