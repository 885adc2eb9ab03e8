"""Test-then-train: every row is predicted before its label is learned."""

import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pydynnn import _checks
from pydynnn.evaluation.drivers import Native, driver_of, task_of
from pydynnn.evaluation.outcomes import Classes, Targets
from pydynnn.evaluation.predictions import Predictions
from pydynnn.evaluation.result import Result
from pydynnn.evaluation.schedule import Schedule
from pydynnn.evaluation.scores import Baselines, Scoreboard, SeriesScores
from pydynnn.evaluation.source import Source
from pydynnn.evaluation.times import as_duration, as_span

_MOST_PROBABILITIES = 1 << 19  # held at once, so that many classes make shorter chunks


def evaluate(
    model: Any,
    stream: Any,
    *,
    delay: int | float | timedelta | np.timedelta64 = 0,
    horizon: timedelta | np.timedelta64 | float | None = None,
    time: Any = None,
    label_time: Any = None,
    weight: Any = None,
    warmup: int | float | timedelta | np.timedelta64 = 0,
    timeout: float | timedelta | np.timedelta64 | None = None,
    default_label: Any = None,
    task: str | None = None,
    positive: Any = None,
    coverage: float = 0.9,
    window: int | None = None,
    predictions: str | os.PathLike[str] | None = None,
    keep: str | Iterable[Hashable] = (),
    progress: Callable[[int], object] | None = None,
) -> Result:
    """Predict each row of a stream, and learn it when its label comes. This trains `model`.

    Parameters
    ----------
    model
        A pydynnn model, one with River's `predict_one` and `learn_one` or scikit-learn's `predict`
        and `partial_fit`, or a batch learner in `pydynnn.study.Refitted`.
    stream
        A pair ``(X, y)``, a stream from `pydynnn.streams`, or an iterable of ``(x, y)`` pairs.
    delay : int or timedelta
        How late each label comes. An int counts rows. A timedelta, or a float of seconds, needs
        `time`. Labels that are still outstanding at the end are learned then.
    horizon : timedelta, optional
        Forecast each row from the targets that are at least this much older. It takes the place of
        `delay`. For a `StreamRegressor` it adds a seasonal baseline and MASE.
    time : str or array_like, optional
        Each row's time, or the name of the column that holds it, which stays a feature. By default,
        a frame's time index. Rows that are out of time order are sorted.
    label_time : str or array_like, optional
        When each label is reported, or the name of that column, which is never a feature. A label
        comes just before the first later row whose time has reached it. One with a missing time
        is never reported, but its row is still scored.
    weight : str or array_like, optional
        How much each row counts, in learning and in the scores, or the name of that column, which
        is never a feature. A model with its own default label learns without them.
    warmup : int or timedelta
        Leave the first rows out of the scores. They are predicted and learned like any others.
        A regressor's rows before the first target are always left out.
    timeout, default_label : optional
        For the baselines, and a model without a time-out of its own: each row is held this long,
        and then gets its label if that was reported, or else the default. They are the model's own
        unless given.
    task : {"classification", "regression"}, optional
        Needed only for a regressor that is not of pydynnn, River or scikit-learn.
    positive : optional
        Of two classes, the one that is sought. By default one with under a tenth of the rows, or
        else the one that sorts last.
    coverage : float
        The share of targets that a pydynnn regressor's intervals should hold.
    window : int, optional
        Rows per point of the curves. By default 100, doubled until at most 500 points remain.
    predictions : path, optional
        Write every row's label, prediction, and probabilities or interval to this CSV file.
    keep : str or sequence of str
        Columns to copy into that file, such as ids.
    progress : callable, optional
        Called with the number of rows done, every few thousand rows.

    Returns
    -------
    Result

    Examples
    --------
    >>> import pydynnn as dn
    >>> result = evaluate(dn.StreamClassifier(), dn.streams.SEA(rows=3000), delay=100, warmup=500)
    >>> result.rows, result.accuracy > result.baselines["majority"].accuracy
    (2500, True)
    """
    new_driver = driver_of(model)
    if window is not None:
        window = _checks.whole("window", window, 1)
    if not 0 < _checks.real("coverage", coverage) < 1:
        raise ValueError(f"coverage must be between 0 and 1, not {coverage}")
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    if keep and predictions is None:
        raise ValueError("keep copies columns into the file of predictions, so it needs that file")
    source = Source(stream, time, label_time, weight, keep)
    if (warmup_span := as_span("warmup", warmup)).seconds is not None and not source.has_times:
        raise TypeError("warmup is a whole number of rows; a duration needs each row's time")
    task = task_of(model, task, stream)
    classes = Classes(positive) if task == "classification" else None
    outcomes = classes or Targets()

    series = None
    if horizon is not None:
        if isinstance(horizon, Integral) and not isinstance(horizon, np.timedelta64):
            raise TypeError(f"horizon must be a duration such as timedelta(days=7), not {horizon}")
        if delay or label_time is not None or not source.has_times:
            raise ValueError("a horizon needs each row's time, and no delay or label times")
        delay = as_duration("horizon", horizon)
        series = SeriesScores(delay) if hasattr(model, "series_") else None
    parameters = model.parameters if new_driver is Native else {}
    schedule = Schedule(source, outcomes, parameters, delay, timeout, default_label)
    driver = new_driver(model, source, classes, schedule.rows, coverage)
    baselines = Baselines(bool(classes), schedule.default_label)
    scores = Scoreboard(baselines, classes, series, warmup_span, window, coverage)

    rows, seconds = 0, 0.0
    with ExitStack() as stack:
        if table := predictions and Predictions(Path(predictions), outcomes):
            stack.enter_context(table.spool)
        # A second thread scores each chunk while the model runs the next.
        scorer, scored = stack.enter_context(ThreadPoolExecutor(1)), None
        for whole in stack.enter_context(closing(source.chunks())):
            encoded = outcomes.encode(whole.y)
            most = _MOST_PROBABILITIES // (len(classes.table.values) if classes else 1)
            for chunk in whole.parts(most):
                truth = encoded[chunk.first - whole.first :][: len(chunk.y)]
                plan, began = schedule.add(chunk, truth), perf_counter()
                answers = driver.run(chunk, plan)
                seconds += perf_counter() - began
                if scored:
                    scored.result()
                scored = scorer.submit(scores.add, chunk, truth, answers, plan.of_baselines)
                if table:
                    table.add(chunk, truth, answers)
            rows += len(whole.y)
            if progress is not None:
                progress(rows)
        driver.finish(schedule.finish())
        if scored:
            scored.result()
        if table:
            table.write(keep)

    found, times = scores.summary(), scores.times["time"]
    shared: dict[str, Any] = {"task": task, "warmup": scores.skipped, "drifts": source.drifts}
    shared |= {"delay": schedule.rows or 0, "timing": schedule.describe()}
    return Result(
        **shared | found.pop("model") | driver.summary(scores.skipped),
        model=" ".join(repr(model).split()),
        rows_per_second=rows / seconds if seconds else None,
        out_of_order=source.sorter.out_of_order,
        curve_times=times.astype("M8[s]" if source.is_dated else float) if len(times) else None,
        baselines={name: Result(**shared | fields) for name, fields in found.items()},
    )
