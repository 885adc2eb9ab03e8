"""`pydynnn predict`."""

import csv
import json
import math
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import pydynnn
from pydynnn._columns import cells_of
from pydynnn._rows import CHUNK_ROWS
from pydynnn._text import spreadsheet_safe
from pydynnn.cli._flags import flag, with_groups
from pydynnn.cli._output import printable
from pydynnn.cli._source import Description, SourceOptions, Sources
from pydynnn.evaluation.predictions import header
from pydynnn.models import Classifier

_CHUNK_SCORES = 1 << 16  # probabilities held at once
_PROBABILITIES = "Add a header, and a column for each class."
_INTERVALS = "Add a header, and the ends of each interval."
_COVERAGE = "What the intervals should cover. Default: 0.9."
_QUANTILES = "Add a header, and quantiles such as 0.1,0.5,0.9."
_KEEP = "Add a header, and copy a column. Repeatable."
_JSONL = "Print a JSON object a row, with probabilities or interval."


@with_groups
def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL_FILE", help="What --save wrote.")],
    source: Sources,
    source_options: SourceOptions,
    probabilities: Annotated[bool, flag(None, _PROBABILITIES, "--probabilities")] = False,
    intervals: Annotated[bool, flag(None, _INTERVALS, "--intervals")] = False,
    coverage: Annotated[float | None, flag("SHARE", _COVERAGE)] = None,
    quantiles: Annotated[str | None, flag("LEVELS", _QUANTILES)] = None,
    keep: Annotated[list[str] | None, flag("COLUMN", _KEEP)] = None,
    jsonl: Annotated[bool, flag(None, _JSONL, "--jsonl")] = False,
    seed: Annotated[int, flag("N", "Seeds a built-in stream.")] = 0,
) -> None:
    """Print the class or value of each row of SOURCE, one a line. Nothing is learned."""
    model: Any = pydynnn.load(model_file)
    intervals |= coverage is not None
    classes = model.classes_.tolist() if isinstance(model, Classifier) else None
    if classes is None and probabilities:
        raise ValueError(f"{model_file} is a regressor, which gives --intervals, not probabilities")
    if classes is not None and (intervals or quantiles is not None):
        raise ValueError(f"{model_file} is a classifier: it gives --probabilities, not intervals")
    if not (model.counters["learned"] if classes is None else classes):
        raise ValueError(f"{model_file} has not learned from any label yet")
    if coverage is not None and not 0 < coverage < 1:
        raise ValueError(f"--coverage must be between 0 and 1, not {coverage}")
    levels = [] if quantiles is None else _levels(quantiles)
    keep = list(dict.fromkeys(keep or ()))
    stream = source_options.open(source, seed=seed, model=model, labels=False, keep=keep)
    description = Description(stream)

    detailed = probabilities or intervals or jsonl
    details = ["probabilities"] if jsonl else [f"p({label})" for label in classes or ()]
    own = ["prediction", *(details if classes else ["low", "high"]) * detailed]
    names = header(keep, [*own, *(f"q({level})" for level in levels)])
    is_shown = sys.stdout.isatty()

    def safe(cell: object) -> object:
        return spreadsheet_safe(printable(cell) if is_shown else cell)

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if len(names) > 1 and not jsonl:
        writer.writerow(map(safe, names))
    chunks: Any = stream.chunks(max(1, _CHUNK_SCORES // len(classes)) if classes else CHUNK_ROWS)
    for X, _ in chunks:
        columns = [cells_of(X.aside["kept", name]).tolist() for name in keep]
        if not detailed:
            columns.append(model.predict(X).tolist())
        elif classes:
            columns += _with_probabilities(model, X, jsonl)
        else:
            bounds = model.predict_interval(X, coverage=coverage or 0.9)
            columns += [model.predict(X).tolist(), *_columns(bounds, jsonl)]
        if levels:
            columns += _columns(model.predict_quantiles(X, levels), jsonl)
        for row in zip(*columns, strict=True):
            if jsonl:
                print(json.dumps(dict(zip(names, row, strict=True))))
            else:
                writer.writerow(map(safe, row))
        sys.stdout.flush()  # whoever feeds a pipe may be waiting for these answers
    description.update()


def _with_probabilities(model: Classifier, X: Any, as_dicts: bool) -> list[list[Any]]:
    scores = model.predict_proba(X)
    labels, classes = model.classes_[scores.argmax(axis=1)].tolist(), model.classes_.tolist()
    if as_dicts:
        return [labels, [dict(zip(classes, row, strict=True)) for row in scores.round(8).tolist()]]
    return [labels, *scores.round(8).T.tolist()]


def _levels(text: str) -> list[float]:
    with suppress(ValueError):
        levels = list(dict.fromkeys(map(float, text.split(","))))
        if all(0 < level < 1 for level in levels):
            return levels
    raise ValueError(f"--quantiles takes levels between 0 and 1, such as 0.1,0.9, not {text!r}")


def _columns(numbers: Any, as_json: bool) -> list[list[Any]]:
    """JSON has no infinity."""
    return [[None if as_json and math.isinf(n) else n for n in each] for each in numbers.T.tolist()]
