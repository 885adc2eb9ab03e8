"""Run every learner on every stream with every seed."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from datetime import timedelta
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from pydynnn import _checks
from pydynnn.evaluation import Result, evaluate
from pydynnn.evaluation.times import as_span
from pydynnn.papers.study._compare import entrants
from pydynnn.papers.study._compare.results import Comparison
from pydynnn.papers.study._identity import by_name, name_of
from pydynnn.papers.study._runner import Outcome, Runner, Task
from pydynnn.report.findings import SCORES

_MAX_SEEDS = 10_000


def compare(
    learners: Mapping[str, Any] | Iterable[Any],
    streams: Mapping[str, Any] | Iterable[Any],
    *,
    score: str | None = None,
    seeds: int = 3,
    delay: int | float | timedelta = 0,
    time: Any = None,
    label_time: Any = None,
    warmup: int | float | timedelta = 0,
    timeout: float | timedelta | None = None,
    default_label: Any = None,
    task: str | None = None,
    positive: Any = None,
    refit_every: int | timedelta = 2000,
    window: int | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Comparison:
    """Evaluate learners on streams, test-then-train, once for each seed.

    Parameters
    ----------
    learners : list or mapping
        A mapping gives each a label. A learner is a model of pydynnn, River or scikit-learn, which
        is cloned untrained with each seed; a name, such as "stream" or
        "river.forest.ARFClassifier"; or a function that takes ``seed`` and returns a model. A
        batch learner, such as LightGBM's, is entered as `Refitted`. Any other model that
        `pydynnn.evaluate` takes is copied as it is.
    streams : list or mapping
        A file's path, or anything that `pydynnn.evaluate` takes and that can be read again. A
        built-in stream's name or a function that takes ``seed`` gives new rows for each seed, the
        same for all learners.
    score : str, optional
        The attribute of `pydynnn.Result` by which the report ranks and draws the learners, such
        as "log_loss". By default "accuracy", or "rmse" for regression.
    seeds : int
        Runs use the seeds 0, 1 and so on.
    delay, time, label_time, warmup, timeout, default_label, positive, window
        As in `pydynnn.evaluate`. A pydynnn model that is given by name takes the time-out as its
        own.
    task : {"classification", "regression"}, optional
        Needed where no learner, stream or score shows that the task is regression.
    refit_every : int or timedelta
        The schedule of batch learners that are not `Refitted` already.
    out : path, optional
        A folder for ``results.csv``, ``recovery.csv``, ``settings.json``, and ``report.html`` with
        curves, rank tests and a critical-difference diagram. An interrupted comparison resumes.
    jobs, executor, progress
        As in `run`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> comparison = compare(["bp", "qpso"], ["sea"], seeds=2, jobs=1)
    >>> [(run["learner"], run["seed"]) for run in comparison.table()]
    [('bp', 0), ('bp', 1), ('qpso', 0), ('qpso', 1)]
    """
    learners, streams = _labelled("learner", learners), _labelled("stream", streams)
    seeds = _checks.whole("seeds", seeds, 1, _MAX_SEEDS)
    if score is not None:
        _checks.choice("score", score, [name for name in SCORES if name != "interval_coverage"])
    if not any(as_span("refit_every", refit_every)):
        raise ValueError(f"refit_every must be above 0, not {refit_every!r}")
    options = {"delay": delay, "warmup": warmup, "window": window, "positive": positive}
    options |= {"time": time, "label_time": label_time}
    options |= {"timeout": timeout, "default_label": default_label}
    terms = entrants.Terms(
        entrants.common_task(learners.values(), streams.values(), task, score),
        refit_every,
        {name: value for name, value in options.items() if value is not None},
    )
    # Making each once also refuses a bad one before any work is done. The score is no setting, so
    # that a finished comparison can be ranked again by another.
    described = {name: entrants.describe_stream(item, terms) for name, item in streams.items()}
    settings = {
        "learners": {name: entrants.describe_learner(it, terms) for name, it in learners.items()},
        "streams": described,
        "seeds": seeds,
        **{name: _setting(value) for name, value in options.items()},
    }
    tasks = {
        json.dumps([s, name, seed]): Task(
            partial(_evaluate, learners[name], streams[s], described[s], seed, terms, name, s)
        )
        for s, name, seed in product(streams, learners, range(seeds))
    }
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        results = map(_result, runner.run(tasks, "Comparing").values())
    comparison = Comparison(
        {s: {name: [next(results) for _ in range(seeds)] for name in learners} for s in streams},
        score or ("accuracy" if terms.task == "classification" else "rmse"),
    )
    if out is not None:
        from pydynnn.papers.study._compare.report import write_comparison  # loads matplotlib

        write_comparison(Path(out), comparison)
    return comparison


def _labelled(kind: str, given: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return by_name(kind, [(str(name), item) for name, item in given.items()])
    if not isinstance(given, list | tuple):
        raise TypeError(f"give the {kind}s as a list, or as a dict by name")
    return by_name(kind, [(name_of(item), item) for item in given])


def _setting(value: Any) -> Any:
    """Arrays of times count in the streams' hashes."""
    if value is None or isinstance(value, str | int | float):
        return value
    return "an array" if hasattr(value, "__len__") else str(value)


def _evaluate(
    learner: Any, stream: Any, described: str, seed: int, terms: entrants.Terms, *names: str
) -> dict[str, str]:
    try:
        rows = entrants.make_stream(stream, seed, terms.task)
        model = entrants.make_learner(learner, seed, terms, rows)
        result = evaluate(model, rows, task=terms.task, **terms.options)
        entrants.check_unchanged(stream, described, terms)  # last, to catch a change meanwhile too
    except ValueError as error:
        raise ValueError(f"{' on '.join(names)}: {error}") from error
    return {"result": json.dumps(result.to_dict() | {"baselines": {}})}


def _result(outcome: Outcome) -> Result:
    return Result._from_dict(json.loads(outcome["result"].item()))
