"""`pydynnn predict`."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import pydynnn
from pydynnn._text import spreadsheet_safe
from pydynnn.cli._source import Description, Source, SourceOptions, with_source_options
from pydynnn.models import Classifier
from pydynnn.streams._options import Expected

_CHUNK_SCORES = 1 << 16  # probabilities held at once


@with_source_options
def predict(
    model_file: Annotated[
        Path, typer.Argument(metavar="MODEL_FILE", help="A model that --save wrote.")
    ],
    source: Source,
    source_options: SourceOptions,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a header, and a column for each class.")
    ] = False,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Print a JSON object a row, with the probabilities.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds a built-in stream.")] = 0,
) -> None:
    """Print the class of each row of SOURCE, one a line. Nothing is learned."""
    model = pydynnn.load(model_file)
    classes = model.classes_.tolist()
    if not classes:
        raise ValueError(f"{model_file} has not learned from any label yet")
    stream = source_options.open(source, seed=seed, expected=Expected.of(model), labels=False)
    description = Description(stream)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if probabilities and not jsonl:
        writer.writerow(["prediction", *(f"p({label})" for label in classes)])
    for X, _ in stream.chunks(max(1, _CHUNK_SCORES // len(classes))):
        if jsonl:
            for label, scores in _with_scores(model, X):
                by_class = dict(zip(classes, scores, strict=True))
                print(json.dumps({"prediction": label, "probabilities": by_class}))
        elif probabilities:
            rows = _with_scores(model, X)
            writer.writerows([spreadsheet_safe(label), *scores] for label, scores in rows)
        else:
            writer.writerows([spreadsheet_safe(label)] for label in model.predict(X).tolist())
        sys.stdout.flush()  # whoever feeds a pipe may be waiting for these answers
    description.update()


def _with_scores(model: Classifier, X: Any) -> list[tuple[Any, list[float]]]:
    scores = model.predict_proba(X)
    labels = model.classes_[scores.argmax(axis=1)]
    return list(zip(labels.tolist(), scores.round(8).tolist(), strict=True))
