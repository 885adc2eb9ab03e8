"""The flags that `evaluate` and `compare` share: when labels come, and what is scored."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

import typer

from pydynnn import _checks
from pydynnn._rows import Stream

_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)")
_UNITS = {
    "milliseconds": 1e-3,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
    "weeks": 604_800,
}


def _option(metavar: str, help: str) -> Any:
    return typer.Option(
        metavar=metavar, help=help, show_default=False, rich_help_panel="When labels come"
    )


Delay = Annotated[str, _option("ROWS|DURATION", "How late each label comes, such as 100 or 12h.")]
Horizon = Annotated[
    str | None, _option("DURATION", "Forecast each row from this far back, such as 7d.")
]
Time = Annotated[str | None, _option("COLUMN", "Each row's time, to sort by. It stays a feature.")]
LabelTime = Annotated[
    str | None, _option("COLUMN", "When each label is reported; empty for never. Never a feature.")
]
Timeout = Annotated[str | None, _option("DURATION", "How long a row waits for its label.")]
DefaultLabel = Annotated[str | None, _option("LABEL", "What a row that times out is taken for.")]
Warmup = Annotated[str, _option("ROWS|DURATION", "Leave the first rows out of the scores.")]
Weight = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="How much each row counts. Never a feature.")
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="Of two classes, the one sought. Default: a rare one."),
]


def duration(flag: str, text: str) -> timedelta:
    """Read a number and a unit, such as 90s, 15m, 12h, 7d or "2 weeks". A bare one is seconds."""
    found = _DURATION.fullmatch(text.strip() + "s" * text.strip()[-1:].isdigit())
    if found:
        unit = {"m": "minutes", "ms": "milliseconds"}.get(found[2], found[2])
        sizes = [size for name, size in _UNITS.items() if name.startswith(unit)]
        if len(sizes) == 1 and (seconds := float(found[1]) * sizes[0]) < 1e12:
            return timedelta(seconds=seconds)
    raise ValueError(f"{flag} must be a duration such as 90s, 15m, 12h or 7d, not {text!r}")


def span(flag: str, text: str) -> int | timedelta:
    """Read a bare number as rows, and one with a unit as a duration."""
    if text.strip()[-1:].isalpha() and text.strip()[:1].isdigit():
        return duration(flag, text)
    try:
        rows = int(text)
    except ValueError:
        raise ValueError(
            f"{flag} must be a whole number of rows, or a duration such as 12h, not {text!r}"
        ) from None
    return _checks.whole(flag, rows, 0, 2**31 - 1)


def label_of(stream: Stream, text: str | None) -> Any:
    """Give the label that `text` would be in the stream's own label column."""
    if text is None:
        return None
    if hasattr(stream, "label_of"):
        return stream.label_of(text)
    return int(text) if text.isdecimal() else text


@dataclass(frozen=True)
class Backtest:
    """The flags, checked before any file is read."""

    delay: int | timedelta
    warmup: int | timedelta
    time: str | None
    label_time: str | None

    @classmethod
    def of(cls, delay: str, warmup: str, time: str | None, label_time: str | None) -> "Backtest":
        flags = cls(span("--delay", delay), span("--warmup", warmup), time, label_time)
        if label_time is not None and flags.delay:
            raise ValueError("give either --delay or --label-time, not both")
        needs = {
            "--label-time": label_time is not None,
            f"--delay {delay}": isinstance(flags.delay, timedelta),
            f"--warmup {warmup}": isinstance(flags.warmup, timedelta),
        }
        for flag, needs_time in needs.items():
            if needs_time and time is None:
                raise ValueError(f"{flag} needs --time COLUMN, the time of each row")
        return flags

    @property
    def by_clock(self) -> bool:
        return self.label_time is not None or isinstance(self.delay, timedelta)

    def check_timeout(self, timeout: object, default_label: object) -> None:
        if default_label is not None and timeout is None:
            raise ValueError("a default label needs --timeout")
        if timeout is not None and not self.by_clock:
            raise ValueError("a timeout needs --label-time, or a --delay that is a duration")

    def reading(self, weight: str | None = None) -> dict[str, Any]:
        """Give the keywords with which `SourceOptions.open` sets these columns apart."""
        times = [name for name in (self.time, self.label_time) if name is not None]
        weights = [] if weight is None else [weight]
        return {"times": times, "weights": weights, "aside": times[1:] + weights}
