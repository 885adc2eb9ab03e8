"""The flags that `evaluate` and `compare` share: when labels come, and what is scored."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

from pydynnn import _checks
from pydynnn._rows import Stream
from pydynnn.cli._flags import flag

_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)")
_UNITS = ("milliseconds", "seconds", "minutes", "hours", "days", "weeks")

timing = partial(flag, panel="When labels come")


def duration(name: str, text: str) -> timedelta:
    """Read a number and a unit, such as 90s, 15m, 12h, 7d or "2 weeks". A bare one is seconds."""
    found = _DURATION.fullmatch(text.strip() + "s" * text.strip()[-1:].isdigit())
    if found:
        unit = {"m": "minutes", "ms": "milliseconds"}.get(found[2], found[2])
        units = [each for each in _UNITS if each.startswith(unit)]
        if len(units) == 1 and float(found[1]) * timedelta(**{units[0]: 1}).total_seconds() < 1e12:
            return timedelta(**{units[0]: float(found[1])})
    raise ValueError(f"{name} must be a duration such as 90s, 15m, 12h or 7d, not {text!r}")


def span(name: str, text: str) -> int | timedelta:
    """Read a bare number as rows, and one with a unit as a duration."""
    if text.strip()[-1:].isalpha() and text.strip()[:1].isdigit():
        return duration(name, text)
    if not re.fullmatch(r"\s*[-+]?\d+(?:_\d+)*\s*", text):
        forms = "a whole number of rows, or a duration such as 12h"
        raise ValueError(f"{name} must be {forms}, not {text!r}")
    return _checks.whole(name, int(text), 0)


def label_of(stream: Stream, text: str | None) -> Any:
    """Give the label that `text` would be in the stream's own label column."""
    if text is not None and hasattr(stream, "label_of"):
        return stream.label_of(text)
    return int(text) if text and text.isdecimal() else text


@dataclass
class Backtest:
    """The flags, which are checked before any file is read."""

    delay: Annotated[str, timing("ROWS|DURATION", "How late each label comes: 100, or 12h.")] = "0"
    time: Annotated[
        str | None, timing("COLUMN", "Each row's time, to sort by. It stays a feature.")
    ] = None
    label_time: Annotated[
        str | None,
        timing("COLUMN", "When each label is reported; empty for never. Never a feature."),
    ] = None
    timeout: Annotated[str | None, timing("DURATION", "How long a row waits for a label.")] = None
    default_label: Annotated[
        str | None, timing("LABEL", "What a row that times out is taken for.")
    ] = None
    warmup: Annotated[str, timing("ROWS|DURATION", "Leave the first rows out of the scores.")] = "0"
    positive: Annotated[
        str | None, flag("LABEL", "Of two classes, the one sought. Default: a rare one.")
    ] = None

    def __post_init__(self) -> None:
        self.spans = {"delay": span("--delay", self.delay), "warmup": span("--warmup", self.warmup)}
        if self.label_time is not None and self.spans["delay"]:
            raise ValueError("give either --delay or --label-time, not both")
        timed = [name for name, value in self.spans.items() if isinstance(value, timedelta)]
        self._by_clock = self.label_time is not None or "delay" in timed
        if self.time is None and (self._by_clock or timed):
            given = f"--{timed[0]} {getattr(self, timed[0])}" if timed else "--label-time"
            raise ValueError(f"{given} needs --time COLUMN, the time of each row")

    def check_timeout(self, timeout: object, default_label: object) -> None:
        if default_label is not None and timeout is None:
            raise ValueError("a default label needs --timeout")
        if timeout is not None and not self._by_clock:
            raise ValueError("a timeout needs --label-time, or a --delay that is a duration")

    def arguments(self, stream: Stream) -> dict[str, Any]:
        """Give the keywords of `evaluate`, but for the time-out, which may be the model's."""
        columns = {"time": self.time, "label_time": self.label_time}
        return {**self.spans, **columns, "positive": label_of(stream, self.positive)}

    def reading(self, weight: str | None = None) -> dict[str, Any]:
        """Give the keywords with which `SourceOptions.open` sets these columns apart."""
        times = [name for name in (self.time, self.label_time) if name is not None]
        weights = [] if weight is None else [weight]
        return {"times": times, "weights": weights, "aside": times[1:] + weights}
