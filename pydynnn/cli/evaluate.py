"""`pydynnn evaluate`."""

import os
from pathlib import Path
from typing import Annotated

import typer

import pydynnn
from pydynnn import _checks, models
from pydynnn.cli._output import check_writable, print_json, print_table, progress_bar
from pydynnn.cli._source import Description, Source, SourceOptions, with_source_options
from pydynnn.evaluation import Result
from pydynnn.streams._options import Expected

_SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "kappa": "kappa",
    "kappa_temporal": "temporal kappa",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
    "auc": "AUC",
}


def _file_option(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=help)
    return option


@with_source_options
def evaluate(
    source: Source,
    source_options: SourceOptions,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(models.BY_NAME)}. Default: stream."),
    ] = None,
    delay: Annotated[int, typer.Option(metavar="ROWS", help="How late each label comes.")] = 0,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds a new model, and a built-in stream.")
    ] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, _file_option("Draw accuracy over time: PNG, SVG or PDF.")] = None,
    save: Annotated[Path | None, _file_option("Save the trained model.")] = None,
    resume: Annotated[Path | None, _file_option("Go on from a saved model.")] = None,
) -> None:
    """Predict each row of SOURCE, then learn it, and print the scores beside two baselines."""
    _checks.whole("--delay", delay, 0, models.base.MAX_WAITING - 1)
    _check_outputs(source, plot, save)
    if resume is None:
        room = {"max_waiting": delay + 1} if delay >= 100_000 else {}
        classifier = models.by_name(model or "stream", seed=seed, **room)
    elif model is None:
        classifier = pydynnn.load(resume)
    else:
        raise ValueError("--resume brings its own model, so leave out --model")

    stream = source_options.open(source, seed=seed, expected=Expected.of(classifier))
    description = Description(stream)
    with progress_bar("rows", stream.rows) as progress:
        result = pydynnn.evaluate(classifier, stream, delay=delay, progress=progress)
    description.update()

    if save is not None:
        classifier.save(save)
    if plot is not None:
        _draw(result, plot)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_scores(result, "resumed" if resume else model or "stream")


def _check_outputs(source: str, plot: Path | None, save: Path | None) -> None:
    taken = {os.path.realpath(source): "SOURCE"}
    for flag, path in (("--plot", plot), ("--save", save)):
        if path is not None:
            check_writable(path)
            if (owner := taken.setdefault(os.path.realpath(path), flag)) != flag:
                raise ValueError(f"{flag} would overwrite {path}, which is also {owner}")
    if plot is not None:
        _checks.choice(
            "the suffix of --plot", plot.suffix.lower(), (".png", ".svg", ".pdf", ".jpg")
        )


def _draw(result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), dpi=120, layout="constrained")
    pydynnn.plot.curve(result, figure.subplots())
    figure.savefig(path)


def _print_scores(result: Result, name: str) -> None:
    columns = {name: result} | {key.replace("_", " "): it for key, it in result.baselines.items()}
    rows = []
    for attribute, title in _SCORES.items():
        if getattr(result, attribute) is not None or attribute == "accuracy":
            scores = (getattr(each, attribute) for each in columns.values())
            title += " (binned)" if attribute == "auc" and result.auc_binned else ""
            rows.append([title, *("-" if score is None else f"{score:.4f}" for score in scores)])
    print_table(["", *columns], rows)
    late = f", labels {result.delay:,} rows late" if result.delay else ""
    speed = f", {result.rows_per_second:,.0f} a second" if result.rows_per_second else ""
    print(f"\n{result.rows:,} rows{late}{speed}")
