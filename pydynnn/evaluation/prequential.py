"""Test-then-train: every row is predicted before its label is learned."""

import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from pydynnn import _checks
from pydynnn._text import check_writable
from pydynnn.evaluation.curves import Curve
from pydynnn.evaluation.drivers import Driver, Native
from pydynnn.evaluation.foreign import RiverStyle, SklearnStyle
from pydynnn.evaluation.models import style_of, task_of
from pydynnn.evaluation.predictions import Predictions
from pydynnn.evaluation.refit import Refitting
from pydynnn.evaluation.result import Result
from pydynnn.evaluation.sources import Chunk, Source
from pydynnn.evaluation.tasks import Classification, Fields, Regression, Task
from pydynnn.evaluation.times import Span, as_span
from pydynnn.evaluation.timing import Timing


def evaluate(
    model: Any,
    stream: Any,
    *,
    delay: int | float | timedelta | np.timedelta64 = 0,
    time: Any = None,
    label_time: Any = None,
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
    time : str or array_like, optional
        Each row's time, or the name of the column that holds it, which stays a feature.
    label_time : str or array_like, optional
        When each label is reported, or the name of that column, which is never a feature. A label
        comes just before the first later row whose time has reached it. One with a missing time
        is never reported, but its row is still scored.
    warmup : int or timedelta
        Leave the first rows out of the scores. They are predicted and learned like any others.
    timeout, default_label : optional
        For the baselines, and a model without a time-out of its own: each row is held this long,
        and then gets its label if that was reported, or else the default. They are the model's own
        unless given.
    task : {"classification", "regression"}, optional
        Needed only for a regressor that is not of pydynnn, River or scikit-learn.
    positive : optional
        Of two classes, the one that is sought. By default, the one that sorts last.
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
    style = style_of(model)
    if window is not None:
        window = _checks.whole("window", window, 1)
    if not 0 < _checks.real("coverage", coverage) < 1:
        raise ValueError(f"coverage must be between 0 and 1, not {coverage}")
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    if keep and predictions is None:
        raise ValueError("keep copies columns into the file of predictions, so it needs that file")
    if (warmup_span := as_span("warmup", warmup)).seconds is not None and time is None:
        raise TypeError("warmup is a whole number of rows; a duration needs each row's time")
    parameters = model.parameters if style == "native" else {}
    timing = Timing(
        parameters, delay, time is not None, label_time is not None, timeout, default_label
    )
    classifies = task_of(model, task, stream) == "classification"
    scorer = Classification(window, positive) if classifies else Regression(window, coverage)
    source = Source(stream, time, label_time, keep)

    driver: Driver
    if style == "native":
        driver = Native(model, source, timing.rows, None if classifies else coverage)
    elif style == "refitted":
        driver = Refitting(model, scorer, time is not None)
    else:
        driver = (
            RiverStyle(model, scorer) if style == "river" else SklearnStyle(model, scorer, source)
        )

    with ExitStack() as stack:
        evaluation = _Evaluation(driver, scorer, timing, warmup_span, window)
        if predictions is not None:
            check_writable(Path(predictions))
            spool = stack.enter_context(TemporaryFile(dir=Path(predictions).parent))
            evaluation.predictions = Predictions(spool, keep, classifies)
        for chunk in source:
            evaluation.add(chunk)
            if progress is not None:
                progress(chunk.first + len(chunk.y))
        result = evaluation.finish(source.drifts, " ".join(repr(model).split()))
        if predictions is not None and evaluation.predictions is not None:
            evaluation.predictions.write(predictions)
    return result


class _Evaluation:
    def __init__(
        self, driver: Driver, task: Task, timing: Timing, warmup: Span, window: int | None
    ) -> None:
        self._driver, self._task, self._timing, self._warmup = driver, task, timing, warmup
        self.predictions: Predictions | None = None
        self._rows = self._skipped = 0
        self._first_time = 0.0
        self._times, self._dated = Curve(window, np.maximum), False

    def add(self, whole: Chunk) -> None:
        outcomes = self._task.outcomes(whole.y)
        if isinstance(self._task, Classification):
            self._task.check_positive()
        for chunk in whole.parts(self._task.most_rows()):
            truth = outcomes[chunk.first - whole.first :][: len(chunk.y)]
            reveals, reported, of_baselines = self._timing.add(chunk, truth, self._task)
            answers = self._driver.run(chunk, reveals, reported)
            skip = self._skip(chunk)
            self._task.add(truth, answers, of_baselines, skip)
            if chunk.times is not None and skip < len(truth):
                self._times.add(chunk.times.values[skip:])
                self._dated = chunk.times.kind != "number"
            if self.predictions is not None:
                self.predictions.add(chunk, self._task.labels(truth).tolist(), answers)
            self._rows += len(truth)
            self._skipped += skip

    def _skip(self, chunk: Chunk) -> int:
        """Count the chunk's rows that belong to the warm-up."""
        if self._skipped < self._rows:
            return 0
        if self._warmup.seconds is None or chunk.times is None:
            return min(self._warmup.rows - self._rows, len(chunk.y))
        if not self._rows:
            self._first_time = chunk.times.values[0]
        warm = chunk.times.values >= self._first_time + self._warmup.seconds
        return int(warm.argmax()) if warm.any() else len(warm)

    def finish(self, drifts: tuple[int, ...], model: str) -> Result:
        self._driver.finish(self._timing.finish(self._task))
        times = np.maximum.accumulate(self._times.totals)
        shared: Fields = {
            "task": self._task.NAME,
            "warmup": self._skipped,
            "delay": self._timing.rows or 0,
            "timing": self._timing.describe(),
            "drifts": drifts,
        }

        def result(fields: Fields, **more: Any) -> Result:
            fields["curve_rows"] += self._skipped
            return Result(**shared, **fields, **more, curve=next(iter(fields["curves"].values())))

        fields, baselines = self._task.summary()
        return result(
            fields | self._driver.summary(self._skipped),
            model=model,
            rows_per_second=self._rows / self._driver.seconds if self._driver.seconds else None,
            curve_times=(times.astype("datetime64[s]") if self._dated else times)
            if len(times)
            else None,
            baselines={name: result(fields) for name, fields in baselines.items()},
        )
