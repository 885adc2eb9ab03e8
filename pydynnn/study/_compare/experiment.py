"""Run every learner on every stream with every seed."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pydynnn import _checks
from pydynnn.evaluation import Result, evaluate
from pydynnn.study._compare import entrants
from pydynnn.study._compare.results import Comparison
from pydynnn.study._identity import by_name, name_of
from pydynnn.study._runner import Outcome, Runner, Task

__all__ = ["compare"]

_MAX_SEEDS = 10_000


def compare(
    learners: Mapping[str, Any] | Iterable[Any],
    streams: Mapping[str, Any] | Iterable[Any],
    *,
    seeds: int = 3,
    delay: int = 0,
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
        "river.forest.ARFClassifier"; or a function that takes ``seed`` and returns a model. Any
        other model that `pydynnn.evaluate` takes is copied as it is.
    streams : list or mapping
        A file's path, or anything that `pydynnn.evaluate` takes and that can be read again. A
        built-in stream's name or a function that takes ``seed`` gives new rows for each seed, the
        same for all learners.
    seeds : int
        Runs use the seeds 0, 1 and so on.
    delay, window : int
        As in `pydynnn.evaluate`.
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
    options = {
        "delay": _checks.whole("delay", delay, 0),
        "window": None if window is None else _checks.whole("window", window, 1),
    }
    # Making each once also refuses a bad one before any work is done.
    described = {name: entrants.describe_stream(item) for name, item in streams.items()}
    settings = {
        "learners": {name: entrants.describe_learner(item) for name, item in learners.items()},
        "streams": described,
        "seeds": seeds,
        **options,
    }
    tasks = {
        json.dumps([stream, learner, seed]): Task(
            partial(
                _evaluate,
                learners[learner],
                streams[stream],
                described[stream],
                seed,
                options,
                learner,
                stream,
            )
        )
        for stream, learner, seed in product(streams, learners, range(seeds))
    }
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        results = map(_result, runner.run(tasks, "Comparing").values())
    comparison = Comparison(
        {s: {name: [next(results) for _ in range(seeds)] for name in learners} for s in streams}
    )
    if out is not None:
        from pydynnn.study._compare.report import write_comparison  # loads matplotlib

        write_comparison(Path(out), comparison)
    return comparison


def _labelled(kind: str, given: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return by_name(kind, [(str(name), item) for name, item in given.items()])
    if not isinstance(given, list | tuple):
        raise TypeError(f"give the {kind}s as a list, or as a dict by name")
    return by_name(kind, [(name_of(item), item) for item in given])


def _evaluate(
    learner: Any, stream: Any, described: str, seed: int, options: dict[str, Any], *names: str
) -> dict[str, str]:
    try:
        model = entrants.make_learner(learner, seed)
        result = evaluate(model, entrants.make_stream(stream, seed), **options)
        entrants.check_unchanged(stream, described)  # afterwards, to catch a change meanwhile too
    except ValueError as error:
        raise ValueError(f"{' on '.join(names)}: {error}") from error
    return {"result": json.dumps(result.to_dict() | {"baselines": {}})}


def _result(outcome: Outcome) -> Result:
    fields = json.loads(outcome["result"].item())
    curves = {name: np.array(fields[name]) for name in ("curve_rows", "curve")}
    return Result(**fields | curves | {"drifts": tuple(fields["drifts"])})
