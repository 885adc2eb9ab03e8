"""Fuzz the text readers with Atheris: `python -m tools.fuzz.readers -max_total_time=600`.

Any input must be read or refused with a one-line ReadError, and the fast path that splits plain
lines in C must agree with the careful one. Arguments go to libFuzzer.
"""

import contextlib
import gzip
import io
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import atheris
import numpy as np  # noqa: F401  (imported first, so that it is not instrumented)

with atheris.instrument_imports(include=["pydynnn"]):
    from pydynnn.streams import _input
    from pydynnn.streams._options import Expected, Options, ReadError
    from pydynnn.streams._reading import Reading
    from pydynnn.streams.formats import arff, delimited

MODEL = Expected(("a", "b"), {"b": ["red"]}, {"a"}, ("up", "down"), ordered=True)
OPTIONS = [
    Options(),
    Options(label=None),
    Options(header=True, decimal=",", missing=("-9", "x")),
    Options(header=False, separator=" ", date_format="%d/%m/%Y"),
    Options(label="a", categorical=("b",), skip=1, encoding="cp1252"),
    Options(expected=MODEL),
    Options(expected=MODEL, label=None),
    Options(format="arff"),
    Options(format="jsonl"),
]
SEEDS = [
    b"a,b,y\n1.5,red,0\n2,blue,1\nn/a,,1\n3,red,0\n4,red,1\n5,7,1\n",
    b'Title\r\n\r\na;b;y;\r\n1,5;"x;\r\n""y";up;\r\n1.234,5;z;down;\r\n;;;\r\n',
    b",a,b,y\n0,2024-01-02T03:04:05Z,true,1\n1,12:30,false,2\n2,3/4/2024,true,1\n",
    b"sep=|\n# note\n1|2|3\n4|5|6\n7|8|9\n1|2|3\n",
    b"@relation r\n@attribute a real\n@attribute 'b' {x,'y \\'z'}\n@attribute d date dd/MM/yy\n"
    b"@attribute c {0,1}\n@data\n1,x,01/02/03,0\n?,x,?,1\n2,x,?,1\n% note\n{0 2, 3 1}\n",
    b'{"a":1,"b":"x","n":{"k":[1,null]},"y":true}\n{"b":2.5,"y":false}\n',
    gzip.compress(b"a\tb\n1\t2\n", mtime=0),
]


class Pipe(io.BytesIO):
    """Delivers a few bytes at a time, and so makes many small blocks."""

    def seekable(self):
        return False

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[:24])


def outcome(choice, content):
    file = io.BufferedReader((Pipe if choice & 1 else io.BytesIO)(content))
    options = OPTIONS[choice // 2 % len(OPTIONS)]
    try:
        reading = Reading(_input.Input(file, options.encoding), "data", options)
        chunks = [(X.names, X.values.tolist(), y.tolist()) for X, y in reading]
    except ReadError as error:
        if "\n" in str(error):
            raise
        return None
    assert all(len(rows) == len(labels) for _, rows, labels in chunks)
    return repr((chunks, reading.describe()))


def check(data):
    if not data or b"PAR1" in data:  # Parquet is parsed by PyArrow
        return
    fast = outcome(data[0], data[1:])
    with contextlib.ExitStack() as stack:
        for module in (arff, delimited):
            stack.enter_context(mock.patch.object(module, "split_plain", return_value=None))
        careful = outcome(data[0], data[1:])
    assert fast == careful, (fast, careful)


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
