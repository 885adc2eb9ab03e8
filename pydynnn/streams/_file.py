"""Files and pipes as streams."""

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from pydynnn import _checks
from pydynnn._rows import CHUNK_ROWS, Chunk, Stream
from pydynnn.streams._input import Input
from pydynnn.streams._labels import label_of
from pydynnn.streams._options import TASKS, Options, ReadError
from pydynnn.streams._paths import fitted, parts_of
from pydynnn.streams._reading import Reading
from pydynnn.streams.formats import FORMATS, detect
from pydynnn.streams.formats.base import Block, Format

__all__ = ["read"]

_MAX_ROWS = 2**62


class FileStream(Stream):
    """Files, opened anew for each pass, or a pipe, which allows one pass."""

    def __init__(self, sources: Sequence[str], options: Options) -> None:
        self._parts, self._options = parts_of(sources), options
        self.paths = tuple(part.path for part in self._parts)
        self.task = options.task or TASKS[0]
        self.name = self._at = ", ".join(map(_title, sources))
        self._replays = True
        blocks = self._blocks()
        with ExitStack() as stack, self._named_errors():
            stack.enter_context(closing(blocks))
            reading = Reading(blocks, options)
            self._pipe = None if self._replays else (reading, stack.pop_all())
        self._facts = reading.describe()
        self.categorical, self._label_kind = reading.categorical(), reading.label_kind()

    def label_of(self, text: str) -> Any:
        """Give the label that this spelling stands for in the file: 0, False or "0"."""
        return label_of(text, self._label_kind, self.task)

    def chunks(self, rows: int = CHUNK_ROWS) -> Iterator[Chunk]:
        """Yield `(X, y)` pairs of at most `rows` rows. A pipe yields what has arrived."""
        return self._read(_checks.whole("rows", rows, 1, _MAX_ROWS))

    def describe(self) -> dict[str, str]:
        """Say how the file was understood. After a whole pass, that includes its rows."""
        return self._facts | ({"files": f"{len(self.paths):,}"} if self.paths[1:] else {})

    def _blocks(self) -> Generator[tuple[Format, Block]]:
        names: list[str] = []
        for part in self._parts:
            self._at = _title(part.path)
            if part.path == "-" and sys.stdin is None:
                raise ReadError("it is closed")
            with ExitStack() as stack:
                file: Any = sys.stdin.buffer if part.path == "-" else None
                file = file or stack.enter_context(open(part.path, "rb"))
                source = Input(file, self._options.encoding)
                self._replays &= part.path != "-" and not source.live
                source.skip(self._options.skip)
                format = detect(source, part.path, self._options)(source, self._options)
                for block in format.blocks():
                    block = fitted(block, part, names, format)
                    names = names or [*block.columns] or [""]
                    yield format, block
        if not names:
            raise ReadError("there are no rows")

    def _read(self, rows: int) -> Iterator[Chunk]:
        with ExitStack() as stack, self._named_errors():
            if self._replays:
                reading = Reading(stack.enter_context(closing(self._blocks())), self._options)
            elif self._pipe is None:
                raise ReadError("a pipe can be read only once")
            else:
                (reading, opened), self._pipe = self._pipe, None
                stack.enter_context(opened)
            for X, y in reading:
                for start in range(0, len(y), rows):
                    part = slice(start, start + rows)
                    yield (X, y) if len(y) <= rows else (X.part(part), y[part])
            self._facts = reading.describe()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ReadError as error:
            raise ReadError(f"{self._at}: {error.cause}", *error.fixes) from None

    def __getstate__(self) -> dict[str, Any]:
        if not self._replays:
            raise TypeError(f"{self.name} is a pipe, which cannot be copied or read twice")
        return self.__dict__

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_path" in state:  # as the first release pickled it
            options = checked_options(**vars(state["_options"]))
            state = vars(FileStream([state["_path"]], options))
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<file stream: {self.name}>"


def _title(path: str) -> str:
    return "standard input" if path == "-" else path if path.isprintable() else repr(path)


def read(
    source: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    label: str | int | None = -1,
    task: str | None = None,
    rows: int | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    skip: int = 0,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | Iterable[str] | None = None,
    missing: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
) -> FileStream:
    """Stream CSV, ARFF, JSON Lines, LIBSVM, Parquet or Feather in flat memory.

    Nothing ambiguous is guessed: a ValueError names the line, and the option that settles it.

    Parameters
    ----------
    source : path, or several to read in order
        A file, which may be compressed, a pattern, a Parquet folder, or "-" for standard input.
    label : str, int or None
        The label column's name, or its index. With None, every `y` is None.
    task : {"classification", "regression"}, optional
        With "regression", labels are floats.
    rows : int, optional
        Stop after this many rows.
    format : {"csv", "arff", "jsonl", "libsvm", "parquet", "feather"}, optional
        By default, found from the content and then the name.
    encoding : str
        The encoding of a text file.
    skip : int
        Lines to pass over at the start.
    header : bool, optional
        Whether a CSV file's first line names the columns; if not, they are "column1" and so on.
    separator : str, optional
        The character between a CSV file's fields. A space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    date_format : str or sequence of str, optional
        `strptime` patterns for dates that are not in ISO form. "day=%d/%m/%Y" is for one column.
    missing : str or sequence of str
        More spellings of a gap, such as "-999".
    categorical, numeric, ignore : str or sequence of str
        Columns that hold categories, whatever they look like; that hold numbers in a wrapper,
        such as "12 kg"; and that are left out.

    Returns
    -------
    Stream
        Its rows are `(dict, label)` pairs, and its `describe()` says how the file was understood.

    Examples
    --------
    >>> import pathlib
    >>> _ = pathlib.Path("sales.csv").write_text("price;sold\\n1,50;yes\\n")
    >>> list(read("sales.csv"))
    [({'price': 1.5}, 'yes')]
    """
    given = {name: value for name, value in locals().items() if name != "source"}
    sources = [source] if isinstance(source, str | bytes | os.PathLike) else source
    return FileStream(list(map(os.fsdecode, sources)), checked_options(**given))


def checked_options(label: str | int | None = -1, **given: Any) -> Options:
    """Check the options of `read`. Those that are None or left out take their defaults."""
    if label is not None and not isinstance(label, str):
        label = _checks.whole("label", label, -(2**31))
    checks: dict[str, Callable[[str, Any], Any]] = {
        "rows": lambda name, value: _checks.whole(name, value, 1, _MAX_ROWS),
        "skip": lambda name, value: _checks.whole(name, value, 0, _MAX_ROWS),
        "task": lambda name, value: _checks.choice(name, value, TASKS),
        "format": lambda name, value: _checks.choice(name, value, FORMATS),
        "decimal": lambda name, value: _checks.choice(name, value, (".", ",")),
        "header": _checks.flag,
        "encoding": _encoding,
        "separator": _separator,
    }
    named = ((name, value) for name, value in given.items() if value is not None)
    return Options(label, **{name: checks.get(name, _texts)(name, value) for name, value in named})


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
