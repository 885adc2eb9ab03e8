"""What a caller can say about a file, and the error that tells them what to say."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

TASKS = ("classification", "regression")

_LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Options:
    """The checked arguments of `read`."""

    label: str | int | None = -1
    task: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rows: int | None = None
    expected: Any = None  # a saved model's columns, from `cli._matching`
    # These columns are copied into each table's `aside`, whether or not they are features.
    times: tuple[str, ...] = ()  # as times
    weights: tuple[str, ...] = ()  # as numbers
    keep: tuple[str, ...] = ()  # as they are spelled, under the key ("kept", name)


class Fix(NamedTuple):
    """An option that would settle a doubt, and when to use it."""

    option: str
    value: object
    when: str = ""


class ReadError(ValueError):
    """A file that is broken or ambiguous. The command line spells its fixes as flags."""

    def __init__(self, cause: str, *fixes: Fix) -> None:
        super().__init__(cause, *fixes)
        self.cause, self.fixes, self.file = cause, fixes, ""
        self.problems: list[ReadError] = []  # where there are several

    @classmethod
    def of_all(cls, problems: list["ReadError"]) -> "ReadError":
        error = cls(f"there are {len(problems):,} problems:", *problems[0].fixes)
        error.problems, error.file = problems[:_LISTED_PROBLEMS], problems[0].file
        return error if problems[1:] else problems[0]

    def of_file(self, name: str) -> Self:
        self.file = self.file or name
        return self

    def message(self, spell: Callable[[str, object], str]) -> str:
        if self.problems:
            return "\n  ".join([self.cause, *(each.message(spell) for each in self.problems)])
        advice = [f"{spell(fix.option, fix.value)} {fix.when}".rstrip() for fix in self.fixes]
        text = f"{self.file}: {self.cause}" if self.file else self.cause
        return f"{text}; pass {', or '.join(advice)}" if advice else text

    def __str__(self) -> str:
        return self.message("{}={!r}".format)


@contextmanager
def about_file(name: str) -> Iterator[None]:
    """Let a ReadError name this file, unless it names one already."""
    try:
        yield
    except ReadError as error:
        raise error.of_file(name) from None


def shown(value: object) -> str:
    """Quote a user's value for a one-line message, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names for a one-line message."""
    texts = [str(name) for name in names]
    plain = [t if t.isprintable() and len(t) < 60 else shown(t) for t in texts[:most]]
    return ", ".join(plain) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
