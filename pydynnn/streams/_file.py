"""Files and pipes as streams."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from typing import Any

from pydynnn import _checks
from pydynnn._rows import CHUNK_ROWS, Chunk, Stream
from pydynnn.streams._input import Input
from pydynnn.streams._options import TASKS, Options, ReadError, about_file
from pydynnn.streams._paths import fitted, parts_of
from pydynnn.streams._reading import Reading
from pydynnn.streams._spelling import Kind
from pydynnn.streams.formats import FORMATS, detect
from pydynnn.streams.formats.base import Block, Format

__all__ = ["read"]

_MAX_ROWS = 2**62
_CHOICES: dict[str, Any] = {"task": TASKS, "format": FORMATS, "decimal": (".", ",")}


class FileStream(Stream):
    """Files, opened anew for each pass, or a pipe, which allows one pass.

    Attributes
    ----------
    replays : bool
        Whether it can be read more than once.
    features : tuple or None
        Their names, unless later rows may have others.
    categorical : tuple
        The features that the caller or the file declares to be categories.
    """

    def __init__(self, sources: Sequence[str], options: Options) -> None:
        self._parts, self._options = parts_of(list(sources)), options
        self.paths = tuple(path for path, _ in self._parts)
        self.task, self.name = options.task or TASKS[0], ", ".join(map(_title, sources))
        self.replays = all(path != "-" and os.path.isfile(path) for path in self.paths)
        with ExitStack() as stack:
            first = next(blocks := stack.enter_context(closing(self._blocks())))
            with about_file(first[0].source.name):
                reading = Reading(chain([first], blocks), options)
            self._pipe = None if self.replays else (chain([first], blocks), stack.pop_all())
        self._facts, self._label = reading.describe(), reading.label
        self.features = None if first[0].adds_columns else tuple(reading.features)
        columns = reading.features.items()
        self.categorical = tuple(name for name, c in columns if c.declared.kind is Kind.CATEGORY)

    def label_of(self, text: str) -> Any:
        """Give the label that this spelling stands for in the file: 0, False or "0"."""
        return self._label.label_of(text) if self._label else text

    def chunks(self, rows: int = CHUNK_ROWS) -> Iterator[Chunk]:
        """Yield `(X, y)` pairs of at most `rows` rows. A pipe yields what has arrived."""
        return self.chunks_with(_checks.whole("rows", rows, 1, _MAX_ROWS))

    def chunks_with(self, rows: int, **more: Sequence[str]) -> Generator[Chunk]:
        """Yield the chunks with more names in options such as `times`, `keep` and `ignore`."""
        added: Any = {key: (*getattr(self._options, key), *names) for key, names in more.items()}
        with about_file(self.name), ExitStack() as stack:
            if self.replays:
                blocks: Any = stack.enter_context(closing(self._blocks()))
            elif self._pipe is None:
                raise ReadError("a pipe can be read only once")
            else:
                (blocks, opened), self._pipe = self._pipe, None
                stack.enter_context(opened)
            reading = Reading(blocks, replace(self._options, **added))
            # A thread that waited for a pipe could not be stopped.
            for X, y in _read_ahead(iter(reading), stack) if self.replays else reading:
                for start in range(0, len(y), rows):
                    part = slice(start, start + rows)
                    yield (X, y) if len(y) <= rows else (X.part(part), y[part])
            self._facts = reading.describe()

    def describe(self) -> dict[str, str]:
        """Say how the file was understood. After a whole pass, that includes its rows."""
        return self._facts | ({"files": f"{len(self.paths):,}"} if self.paths[1:] else {})

    def _blocks(self) -> Generator[tuple[Format, Block]]:
        names: list[str] = []
        for path, partition in self._parts:
            with about_file(_title(path)), ExitStack() as stack:
                if path == "-" and sys.stdin is None:
                    raise ReadError("it is closed")
                file: Any = (
                    sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
                )
                source = Input(_title(path), file, self._options.encoding)
                source.skip(self._options.skip)
                format = detect(source, path, self._options)(source, self._options)
                for block in format.blocks():
                    block = fitted(block, partition, names, format)
                    names = names or [*block.columns] or [""]
                    yield format, block
        if not names:
            raise ReadError("there are no rows").of_file(self.name)

    def __getstate__(self) -> dict[str, Any]:
        if not self.replays:
            raise TypeError(f"{self.name} is a pipe, which cannot be copied or read twice")
        return self.__dict__

    def __repr__(self) -> str:
        return f"<file stream: {self.name}>"


def _read_ahead(items: Iterator[Any], stack: ExitStack) -> Iterator[Any]:
    """Get each item on a second thread while the caller works on the one before. The thread ends
    with `stack`, before the files that it reads are closed."""
    thread = stack.enter_context(ThreadPoolExecutor(1))
    coming = thread.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = thread.submit(next, items, None)
        yield item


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

    Nothing ambiguous is guessed: a ValueError names each problem's line and the option for it.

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
        "day=excel" reads a spreadsheet's count of days, and "day=%s" seconds since 1970.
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
    return Options(label, **{key: _checked(key, v) for key, v in given.items() if v is not None})


def _checked(name: str, value: Any) -> Any:
    if name in ("rows", "skip"):
        return _checks.whole(name, value, int(name == "rows"), _MAX_ROWS)
    if name in _CHOICES:
        return _checks.choice(name, value, _CHOICES[name])
    if name == "header":
        return _checks.flag(name, value)
    is_one = name in ("encoding", "separator") or isinstance(value, str)
    texts = [value] if is_one or not isinstance(value, Iterable) else list(value)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"{name} must be a str, not {text!r}")
    if name == "separator":
        text = "\t" if value in ("\\t", "tab") else value
        if len(text) != 1 or text in '"\r\n\0':
            raise ValueError(f"separator must be one character other than a quote, not {value!r}")
        return text
    if name != "encoding":
        return tuple(map(str.strip, texts))
    try:
        "a".encode(value)
    except LookupError:
        raise ValueError(f"encoding {value!r} is not a text encoding") from None
    return value
