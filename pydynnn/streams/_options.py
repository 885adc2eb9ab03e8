"""What a caller can say about a file, and the error that tells them what to say."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydynnn import _core
from pydynnn.streams._cells import BOOLEANS, GAP_WORDS

MAX_COLUMNS = 100_000
TASKS = ("classification", "regression")


class HashedCategories(Collection[object]):
    """The categories of a model that keeps only their hashes. Any text can be looked up, but only
    those that files spell in several ways can be listed."""

    def __init__(self, model: Any, feature: Hashable) -> None:
        self._model, self._feature = model, feature

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and _core.knows_category(self._model, self._feature, text)

    def __iter__(self) -> Iterator[str]:
        words = sorted({*GAP_WORDS, *BOOLEANS})
        spellings = (each for word in words for each in (word, word.upper(), word.title()))
        return filter(self.__contains__, dict.fromkeys(spellings))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Expected(NamedTuple):
    """What a trained model knows of its columns, so that a file can be read to match."""

    features: tuple[Hashable, ...]
    categories: Mapping[Hashable, Collection[object]]  # of the features that have held text
    numeric: Collection[Hashable]  # the features that have held a number
    classes: tuple[object, ...]
    ordered: bool  # whether the features have an order, which those of dicts have not
    task: str = TASKS[0]
    tags: Collection[Hashable] = ()  # the features that have held a list
    version_1: bool = False  # whether it learned from files as the first release read them

    @classmethod
    def of(cls, model: Any) -> "Expected | None":
        """Ask a model. One that has seen no row expects nothing."""
        encoder, labels = model._tables()
        if not encoder.names:
            return None
        categories: dict[Hashable, Any] = {
            name: HashedCategories(model, name) for name, kind in encoder.fields if kind == "text"
        }
        for name, category in () if encoder.takes_tokens else encoder.columns:
            if isinstance(category, str):
                categories.setdefault(name, []).append(category)
        regresses = isinstance(model, _core.RegressorCalls)
        return cls(
            tuple(encoder.names),
            categories,
            _core.numeric_features(model),
            classes=() if regresses else tuple(labels.values),
            ordered=encoder.layout != "dict",
            task=TASKS[regresses],
            tags={name for name, kind in encoder.fields if kind == "tags"},
            version_1=False,
        )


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
    expected: Expected | None = None
    times: tuple[str, ...] = ()  # columns to copy as seconds
    keep: tuple[str, ...] = ()  # columns to copy as they are spelled


class Fix(NamedTuple):
    """An option that would settle a doubt, and when to use it."""

    option: str
    value: object
    when: str = ""


class ReadError(ValueError):
    """A file that is broken or ambiguous. The command line spells its fixes as flags."""

    def __init__(self, cause: str, *fixes: Fix) -> None:
        super().__init__(cause, *fixes)
        self.cause, self.fixes = cause, fixes

    def message(self, spell: Callable[[str, object], str]) -> str:
        advice = [f"{spell(fix.option, fix.value)} {fix.when}".rstrip() for fix in self.fixes]
        return f"{self.cause}; pass {', or '.join(advice)}" if advice else self.cause

    def __str__(self) -> str:
        return self.message("{}={!r}".format)


def shown(value: object) -> str:
    """Quote a user's value for a one-line message, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names for a one-line message."""
    texts = [str(name) for name in names]
    plain = [
        text if text.isprintable() and len(text) < 60 else shown(text) for text in texts[:most]
    ]
    return ", ".join(plain) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
