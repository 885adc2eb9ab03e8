"""Entity history in plain words. The order of the features is that of entity_record.h."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from pydynnn import _core

_UNITS = {"year": 365 * 86_400, "week": 7 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}


def checked(entities: object) -> tuple[Hashable, ...] | None:
    """Give the `entities` parameter as plain names."""
    if entities is None:
        return None
    if isinstance(entities, str | bytes) or not isinstance(entities, Iterable):
        raise TypeError(f"entities must be a list of feature names, not {entities!r}")
    return tuple(dict.fromkeys(_core.plain_names(entities)))


def summary(model: _core.Model) -> dict[str, Any]:
    """What the model remembers of entities at present; empty with ``entities=[]``.

    ``entities`` are the columns that it follows, and ``shared`` two of them that hold the same
    entities, if any. ``clock`` is "time=", "time stamp" or "rows", and ``time_stamp`` the column
    that serves as one. There are ``records`` of up to ``max_records`` entities. ``inputs`` names
    what the model reads from them, unless history is ``paused`` because it has not helped.
    """
    status = _core.history_status(model)
    if status is None:
        return {}
    followed, shared = status["blocks"][:-2], status["blocks"][-2:]
    return {
        "entities": [block[0] for block in followed if block],
        "shared": [block[0] for block in shared if block],
        **{key: status[key] for key in ("clock", "time_stamp", "paused", "records", "max_records")},
        "inputs": list(input_names(model).values()),
    }


def input_names(model: _core.Model) -> dict[int, str]:
    """Give the name of each input that is in use, by its number."""
    status = _core.history_status(model)
    if status is None:
        return {}
    blocks, names = status["blocks"], {}
    classes = [repr(label) for label in model._tables()[1].values] or [
        "at most usual",
        "above usual",
    ]
    classes += ["a report", "a report", "a report"][len(classes) :]
    for index, block in enumerate(blocks):
        if block is None:
            continue
        subject, spans, partners = block
        if index >= len(blocks) - 2:  # it reads the other column's value among this one's records
            other = blocks[2 * len(blocks) - 3 - index][0]
            subject, partners = (
                f"{other} as {subject}",
                [subject if p == other else p for p in partners],
            )
        periods = [_period(span, status["clock"] == "rows") for span in spans]
        features = _features(periods, classes, status["habits"], partners)
        names[index] = [f"{subject}: {feature}" for feature in features]
    return {
        i: names[at[0]][at[1]] for i, at in enumerate(status["inputs"]) if at and at[0] in names
    }


def _period(span: float, in_rows: bool) -> str:
    if in_rows:
        return f"the last {span:,.10g} rows" if span >= 1 else f"the last {span:.1g} rows"
    unit, length = next(((u, n) for u, n in _UNITS.items() if span % n == 0), ("second", 1))
    return f"the last {unit}" if span == length else f"the last {span / length:g} {unit}s"


def _features(
    periods: list[str], classes: list[str], habits: list[Any], partners: list[Any]
) -> Iterator[str]:
    usual, long = periods[3:5]
    yield from ("rows so far", "time since its last row")
    yield from (f"rows in {period}" for period in periods)
    yield from ("usual rate of rows", f"rows in {long} against its usual rate")
    yield from ("run of equal outcomes", "time since its outcome changed")
    yield from ("surprise at its latest outcome", "surprise at its recent outcomes")
    yield f"time since {classes[0]}"
    for label in classes[1:3]:
        yield f"time since {label}"
        yield from (f"share of {label} in its last {count} outcomes" for count in (3, 15))
        yield f"{label} per row"
        yield from (f"{label} per row in {period}" for period in periods[3:])
    for number in habits:
        yield f"{number} against its habit"
        yield f"{number} against its habit, in standard deviations"
        yield f"{number} against its habit, over {usual}"
    for column in partners:
        yield f"share of its rows with this {column}"
        yield f"new values of {column} in {usual}"
        yield f"share of rows with a new {column} in {long}"
        yield f"how new this {column} is to it"
