"""`pydynnn evaluate`."""

import inspect
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pydynnn
from pydynnn import _checks, models
from pydynnn._rows import Stream
from pydynnn._text import check_writable
from pydynnn.cli import _backtest as flags
from pydynnn.cli._flags import flag, with_groups
from pydynnn.cli._output import print_json, print_table, progress_bar
from pydynnn.cli._source import Description, SourceOptions, Sources
from pydynnn.evaluation.drivers import task_of
from pydynnn.evaluation.result import Result
from pydynnn.report.findings import SCORES, rare_class_summary, score_table
from pydynnn.streams._options import listed

_MODEL = f"One of {', '.join(models.BY_NAME)}. Default: stream."
_SET = "Set an option of the model, such as balanced=true. Repeatable."
_ENTITIES = "Columns whose own past matters, such as card,shop; [] for none. Default: found."
_WEIGHT = "How much each row counts. Never a feature."
_HORIZON = "Forecast each row from this far back, such as 7d."
_KEEP = "Copy a column, such as an id, into --predictions. Repeatable."

_file = partial(flag, "FILE", panel="Files")


@with_groups
def evaluate(
    source: Sources,
    source_options: SourceOptions,
    backtest: flags.Backtest,
    model: Annotated[str | None, flag("NAME", _MODEL)] = None,
    settings: Annotated[list[str] | None, flag("NAME=VALUE", _SET, "--set")] = None,
    entities: Annotated[str | None, flag("COLUMNS", _ENTITIES)] = None,
    seed: Annotated[int, flag("N", "Seeds a new model, and a built-in stream.")] = 0,
    weight: Annotated[str | None, flag("COLUMN", _WEIGHT)] = None,
    coverage: Annotated[float, flag("SHARE", "What a regressor's intervals should cover.")] = 0.9,
    as_json: Annotated[bool, flag(None, "Print one JSON object.", "--json")] = False,
    horizon: Annotated[str | None, flags.timing("DURATION", _HORIZON)] = None,
    report: Annotated[Path | None, _file("Write a report: one HTML page.")] = None,
    plot: Annotated[Path | None, _file("Draw a score over time: PNG, SVG or PDF.")] = None,
    predictions: Annotated[Path | None, _file("Write each row's prediction: CSV.")] = None,
    keep: Annotated[list[str] | None, flag("COLUMN", _KEEP, panel="Files")] = None,
    save: Annotated[Path | None, _file("Save the trained model.")] = None,
    resume: Annotated[Path | None, _file("Go on from a saved model.")] = None,
) -> None:
    """Predict each row of SOURCE, then learn it, and print the scores beside the baselines."""
    shorthands = {"timeout": backtest.timeout, "default_label": backtest.default_label}
    texts = _split(settings or [], entities=entities, **shorthands)
    backtest.check_timeout(texts.get("timeout"), texts.get("default_label"))
    ahead = None if horizon is None else flags.duration("--horizon", horizon)
    if horizon is not None and (
        not backtest.time or backtest.label_time or backtest.spans["delay"]
    ):
        raise ValueError("--horizon needs --time COLUMN, and no --delay or --label-time")
    if keep and predictions is None:
        raise ValueError("--keep needs --predictions FILE")
    if plot is not None:
        suffixes = (".png", ".svg", ".pdf", ".jpg")
        _checks.choice("the suffix of --plot", plot.suffix.lower(), suffixes)
    if resume is not None and (model is not None or texts):
        raise ValueError("--resume brings its own model, so leave out --model and its options")

    learner = None if resume is None else pydynnn.load(resume)
    stream = source_options.open(
        source, seed=seed, model=learner, keep=keep or [], **backtest.reading(weight)
    )
    outputs = {"--plot": plot, "--report": report, "--predictions": predictions, "--save": save}
    _check_outputs(getattr(stream, "paths", []), resume, outputs)
    task = source_options.task or getattr(stream, "task", None)
    if learner is None:
        if horizon is not None and task == "regression" and model in (None, "stream"):
            texts.setdefault("horizon", horizon)
        learner = _new_model(model or "stream", task, seed, texts, stream)
    elif task not in (None, task_of(learner)):
        raise ValueError(f"the task is {task}, but {resume} holds a model for {task_of(learner)}")

    description = Description(stream)
    with progress_bar("rows", stream.rows) as progress:
        result = pydynnn.evaluate(
            learner,
            stream,
            **backtest.arguments(stream),
            horizon=ahead,
            weight=weight,
            coverage=coverage,
            predictions=predictions,
            keep=keep or (),
            progress=progress,
        )
    description.update()

    if save is not None:
        learner.save(save)
    if plot is not None:
        _draw(result, plot)
    if report is not None:
        name = "standard input" if source == ["-"] else Path(source[0]).name
        more = f" and {len(source) - 1:,} more" if source[1:] else ""
        result.save_report(report, title=f"Backtest of {name}{more}")
    if as_json:
        print_json(result.to_dict())
    else:
        _print_scores(result, "resumed" if resume else model or "stream")


def _split(settings: list[str], **shorthands: str | None) -> dict[str, str]:
    texts = {name: text for name, text in shorthands.items() if text is not None}
    for setting in settings:
        name, equals, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        if name in texts:
            raise ValueError(f"{name} is set twice")
        texts[name] = text
    return texts


def _new_model(name: str, task: Any, seed: int, texts: dict[str, str], stream: Stream) -> Any:
    make = models.maker(name, task or "classification")
    known = inspect.signature(make).parameters
    parameters: dict[str, Any] = {"seed": seed}
    for option, text in texts.items():
        if option not in known:
            raise ValueError(f"{name} has no option {option!r}; it has {', '.join(known)}")
        parameters[option] = _value(option, text, stream)
    features: Any = getattr(stream, "features", None)
    for column in (features and parameters.get("entities")) or ():
        if column not in features:
            raise ValueError(f"the entity {column!r} is none of the features: {listed(features)}")
    # The model must know them too, since a service will hand it those ids as numbers.
    if "categorical" in known and (declared := getattr(stream, "categorical", ())):
        given = parameters.get("categorical", ())
        parameters["categorical"] = list(dict.fromkeys([*declared, *given]))
    return make(**parameters)


def _value(option: str, text: str, stream: Stream) -> Any:
    """Read JSON where it is that, and otherwise keep the text."""
    if option in ("timeout", "horizon"):
        return flags.duration(f"the {option}", text)
    if option == "default_label":
        return flags.label_of(stream, text)
    if option in ("categorical", "entities") and not text.startswith("["):
        return [name.strip() for name in text.split(",")]
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return int(text) if text.replace("_", "").isdecimal() else text


def _check_outputs(sources: Sequence[str], resume: Path | None, outputs: dict[str, Any]) -> None:
    taken = {os.path.realpath(source): "SOURCE" for source in sources}
    if resume is not None:
        taken.setdefault(os.path.realpath(resume), "--resume")
    for name, path in outputs.items():
        if path is not None:
            check_writable(path)
            owner = taken.setdefault(os.path.realpath(path), name)
            if owner != name and (owner, name) != ("--resume", "--save"):
                raise ValueError(f"{name} would overwrite {path}, which is also {owner}")


def _draw(result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), dpi=120, layout="constrained")
    pydynnn.plot.curve(result, figure.subplots())
    figure.savefig(path)


def _print_scores(result: Result, name: str) -> None:
    rows = []
    for key, values in score_table(result).items():
        binned = " (binned)" if key in ("auc", "average_precision") and result.auc_binned else ""
        rows.append([SCORES[key].title + binned, *map(SCORES[key].text, values)])
    print_table(["", name, *(key.replace("_", " ") for key in result.baselines)], rows)
    warmup = f" after a warm-up of {result.warmup:,}" if result.warmup else ""
    late = "" if result.timing == "labels at once" else f", {result.timing}"
    speed = f", {result.rows_per_second:,.0f} a second" if result.rows_per_second else ""
    print(f"\n{result.rows:,} rows{warmup}{late}{speed}")
    if result.out_of_order:
        print(f"Sorted by time: {result.out_of_order:,} rows were out of order.")
    if summary := rare_class_summary(result):
        print(summary)
