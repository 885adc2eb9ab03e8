"""The SOURCE argument, and the options that say how to read it."""

import dataclasses
import os
from collections.abc import Sequence
from functools import partial
from glob import glob
from typing import Annotated, Any

import typer

from pydynnn._rows import Stream
from pydynnn.cli._flags import flag
from pydynnn.cli._matching import Saved
from pydynnn.cli._output import note
from pydynnn.models import Regressor
from pydynnn.streams._file import FileStream, checked_options
from pydynnn.streams._named import BUILT_IN
from pydynnn.streams.formats import FORMATS

_SOURCES = (
    "A file, a quoted pattern such as 'logs/*.csv', a Parquet folder, - for standard input, "
    f"or one of {', '.join(BUILT_IN)}. Several are read in order."
)
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCES)]

_Text = str | None
_Texts = list[str] | None
_flag = partial(flag, panel="Reading SOURCE")


@dataclasses.dataclass(frozen=True)
class SourceOptions:
    """The options of `streams.read`, as flags."""

    label: Annotated[
        _Text, _flag("COLUMN", "The label's name or number from 1. Default: last.")
    ] = None
    task: Annotated[
        _Text, _flag("TASK", "classification (default), or regression for a number.")
    ] = None
    rows: Annotated[
        int | None, _flag("N", "Stop after N rows. A built-in stream takes any length.")
    ] = None
    ignore: Annotated[_Texts, _flag("COLUMN", "Leave out a column. Repeatable.")] = None
    categorical: Annotated[_Texts, _flag("COLUMN", "Read a column as categories. Repeatable.")] = (
        None
    )
    numeric: Annotated[
        _Texts, _flag("COLUMN", "Read the number in cells like '12 kg'. Repeatable.")
    ] = None
    missing: Annotated[_Texts, _flag("TEXT", "Another spelling of a gap. Repeatable.")] = None
    header: Annotated[
        bool | None, _flag(None, "Whether the first line is a header.", "--header/--no-header")
    ] = None
    skip: Annotated[int | None, _flag("LINES", "Pass over the first lines.")] = None
    separator: Annotated[_Text, _flag("CHARACTER", "What separates the fields.")] = None
    decimal: Annotated[_Text, _flag("MARK", "The decimal mark: '.' or ','.")] = None
    date_format: Annotated[
        _Texts, _flag("PATTERN", "How dates are spelled, such as %d/%m/%Y. Repeatable.")
    ] = None
    encoding: Annotated[_Text, _flag("NAME", "The text's encoding. Default: utf-8.")] = None
    format: Annotated[_Text, _flag("NAME", f"One of {', '.join(FORMATS)}.")] = None

    def open(
        self,
        source: str | Sequence[str],
        *,
        seed: int = 0,
        model: Any = None,
        labels: bool = True,
        times: Sequence[str] = (),
        weights: Sequence[str] = (),
        keep: Sequence[str] = (),
        aside: Sequence[str] = (),
    ) -> Stream:
        """Open SOURCE, to match a model if one is given. A built-in name beats a file's.

        The columns in `times`, `weights` and `keep` are copied into each chunk. They are features
        too, unless they are in `aside`.
        """
        sources = [source] if isinstance(source, str) else list(source)
        given = {key: value for key, value in vars(self).items() if value is not None}
        if len(sources) == 1 and (name := sources[0]) in BUILT_IN:
            if named := [*times, *weights, *keep]:
                raise ValueError(f"{name} is built in, so it has no column {named[0]!r}")
            for key in sorted(given.keys() - {"rows", "task"}):
                note(f"{name} is built in, so --{key.replace('_', '-')} does not apply to it")
            return BUILT_IN[name](rows=self.rows, seed=seed)
        for name in sources:
            if name != "-" and not os.path.lexists(name) and not glob(name, recursive=True):
                others = "" if "." in name else f", nor a built-in stream ({', '.join(BUILT_IN)})"
                raise FileNotFoundError(f"{name}: no such file{others}")
        given["ignore"] = [*(self.ignore or ()), *aside]
        if not labels:
            given["ignore"] += [] if self.label is None else [self.label]
            given["label"] = None
        if isinstance(model, Regressor):
            given.setdefault("task", "regression")
        options = checked_options(**given, times=times, weights=weights, keep=keep)
        # A model that has seen no row expects nothing.
        saved = None if model is None else Saved(model)
        expected = saved if saved and saved.features else None
        return FileStream(sources, dataclasses.replace(options, expected=expected))


class Description:
    """Prints how a file is understood: at the start, and at the end whatever has changed."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._printed = stream, dict[str, str]()
        self.update()

    def update(self) -> None:
        if not isinstance(self._stream, FileStream):
            return
        if not self._printed:
            note(self._stream.name)
        facts = self._stream.describe()
        for subject, text in facts.items():
            if self._printed.get(subject) != text:
                note(f"  {subject:<11}{text}")
        self._printed = facts
