"""Files and pipes as streams."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from pydynnn import _checks
from pydynnn._rows import CHUNK_ROWS, Stream, Table
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams._reading import Reading, Rows
from pydynnn.streams.formats import FORMATS

__all__ = ["read"]

_MAX_ROWS = 2**62


class FileStream(Stream):
    """A file, opened anew for each pass, or a pipe, which allows one pass."""

    def __init__(self, path: str, options: Options) -> None:
        self._path = path
        self._options = options
        self.name = "standard input" if path == "-" else path if path.isprintable() else repr(path)
        self._pipe: tuple[Reading, ExitStack] | None = None
        with ExitStack() as stack, self._named_errors():
            source = self._open(stack)
            reading = Reading(source, path, options)
            self._replays = path != "-" and not source.live
            if not self._replays:
                self._pipe = reading, stack.pop_all()
        self._facts = reading.describe()

    def chunks(self, rows: int = CHUNK_ROWS) -> Iterator[Rows]:
        """Yield `(Table, y)` pairs of at most `rows` rows. A pipe yields what has arrived."""
        return self._read(_checks.whole("rows", rows, 1, _MAX_ROWS))

    def describe(self) -> dict[str, str]:
        """Say how the file was understood. After a whole pass, that includes its rows."""
        return dict(self._facts)

    def _open(self, stack: ExitStack) -> Input:
        if self._path != "-":
            file = stack.enter_context(open(self._path, "rb"))  # noqa: SIM115
        elif sys.stdin is None:
            raise ReadError("it is closed")
        else:
            file = cast(io.BufferedReader, sys.stdin.buffer)
        return Input(file, self._options.encoding)

    def _read(self, rows: int) -> Iterator[Rows]:
        with ExitStack() as stack, self._named_errors():
            if self._replays:
                reading = Reading(self._open(stack), self._path, self._options)
            elif self._pipe is None:
                raise ReadError("a pipe can be read only once")
            else:
                (reading, opened), self._pipe = self._pipe, None
                stack.enter_context(opened)
            for X, y in reading:
                for start in range(0, len(y), rows):
                    part = slice(start, start + rows)
                    yield Table(X.names, X.values[part]), y[part]
            self._facts = reading.describe()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ReadError as error:
            raise ReadError(f"{self.name}: {error.cause}", *error.fixes) from None

    def __getstate__(self) -> dict[str, Any]:
        if not self._replays:
            raise TypeError(f"{self.name} is a pipe, which cannot be copied or read twice")
        return self.__dict__

    def __repr__(self) -> str:
        return f"<file stream: {self.name}>"


def read(
    source: str | os.PathLike[str],
    *,
    label: str | int | None = -1,
    rows: int | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    skip: int = 0,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    missing: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
) -> FileStream:
    """Stream a CSV, TSV, ARFF, JSON Lines or Parquet file in flat memory. Text may be gzipped.

    Nothing ambiguous is guessed: a ValueError names the line, and the option that settles it.

    Parameters
    ----------
    source : path
        A file, or "-" for standard input.
    label : str, int or None
        The label column's name, or its index. With None, every `y` is None.
    rows : int, optional
        Stop after this many rows.
    format : {"csv", "arff", "jsonl", "parquet"}, optional
        By default, found from the content and then the name.
    encoding : str
        The encoding of a text file.
    skip : int
        Lines to pass over at the start.
    header : bool, optional
        Whether a CSV file's first line names the columns. Without a header they are called
        "column1", "column2" and so on.
    separator : str, optional
        The character between a CSV file's fields. A space stands for any run of spaces.
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    date_format : str, optional
        A `datetime.strptime` pattern, for dates that are not in ISO form.
    missing : str or sequence of str
        More spellings of a gap, such as "-999".
    categorical : str or sequence of str
        Columns that hold categories, whatever they look like.
    ignore : str or sequence of str
        Columns to leave out.

    Returns
    -------
    Stream
        Its rows are `(dict, label)` pairs, and its `describe()` says how the file was understood.
    """
    options = checked_options(
        label=label,
        rows=rows,
        format=format,
        encoding=encoding,
        skip=skip,
        header=header,
        separator=separator,
        decimal=decimal,
        date_format=date_format,
        missing=missing,
        categorical=categorical,
        ignore=ignore,
    )
    return FileStream(os.fsdecode(source), options)


def checked_options(**given: Any) -> Options:
    """Check the options of `read`. Those that are None or left out take their defaults."""
    label = given.pop("label", -1)
    if label is not None and not isinstance(label, str):
        label = _checks.whole("label", label, -(2**31))
    checks: dict[str, Callable[[str, Any], Any]] = {
        "rows": lambda name, value: _checks.whole(name, value, 1, _MAX_ROWS),
        "skip": lambda name, value: _checks.whole(name, value, 0, _MAX_ROWS),
        "format": lambda name, value: _checks.choice(name, value, FORMATS),
        "header": _checks.flag,
        "encoding": _encoding,
        "separator": _separator,
        "decimal": _decimal,
        "date_format": _text,
        "missing": _texts,
        "categorical": _texts,
        "ignore": _texts,
    }
    checked = {
        name: checks[name](name, value) for name, value in given.items() if value is not None
    }
    return Options(label=label, **checked)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r}")
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
    return tuple(_text(name, item).strip() for item in values)


def _encoding(name: str, value: object) -> str:
    try:
        "a".encode(_text(name, value))
    except LookupError:
        raise ValueError(f"encoding {value!r} is not a text encoding") from None
    return str(value)


def _separator(name: str, value: object) -> str:
    text = _text(name, value)
    text = "\t" if text in ("\\t", "tab") else text
    if len(text) != 1 or text in '"\r\n\0':
        raise ValueError(f"separator must be one character other than a quote, not {value!r}")
    return text


def _decimal(name: str, value: object) -> str:
    if value not in (".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {value!r}")
    return str(value)
