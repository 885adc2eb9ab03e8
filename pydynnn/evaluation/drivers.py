"""Running one chunk test-then-train through our own models, River's or scikit-learn's."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._inputs import Batch
from pydynnn.evaluation.sources import Source
from pydynnn.models import Classifier


class Answers(NamedTuple):
    """Predictions (-1 for none) and the columns of `scores` both index `labels`."""

    labels: list[Any]
    predictions: NDArray[np.int32]
    scores: NDArray[np.float64] | None


class Driver(ABC):
    @abstractmethod
    def run(self, batch: Batch, due: NDArray[Any] | None) -> Answers:
        """Predict each row; then, if labels are due, give the oldest waiting row its label."""

    @abstractmethod
    def finish(self, due: NDArray[Any]) -> None:
        """Give the rows that still wait their labels."""


def driver_for(model: Any, source: Source, delay: int) -> Driver:
    if isinstance(model, type):
        raise TypeError(f"pass a model such as {model.__name__}(), not its class")
    if isinstance(model, Classifier):
        return _Native(model, source, delay)
    if hasattr(model, "predict_one") and hasattr(model, "learn_one"):
        return _RiverStyle(model)
    if hasattr(model, "predict") and hasattr(model, "partial_fit"):
        return _SklearnStyle(model, source)
    raise TypeError(
        f"a {type(model).__name__} cannot learn from a stream: "
        "it has neither predict_one and learn_one nor predict and partial_fit"
    )


class _Native(Driver):
    """The loop runs in C. Late labels go through the model's own waiting rows."""

    def __init__(self, model: Classifier, source: Source, delay: int) -> None:
        parameters, counters = model.parameters, model.counters
        if delay >= parameters["max_waiting"]:
            raise ValueError(f"a delay of {delay:,} rows needs a model with a max_waiting above it")
        if parameters["expire_after"] is not None and delay > parameters["expire_after"]:
            raise ValueError(f"a delay of {delay:,} rows is longer than the model's expire_after")
        if source.whole is not None:
            _core.plan_batch(model, *source.whole)
        self._model, self._delay = model, delay
        self._next_key = counters["seen"]

    def run(self, batch: Batch, due: NDArray[Any] | None) -> Answers:
        expected = self._model.counters["learned"] + (0 if due is None else len(due))
        run = _core.BatchRun(
            self._model,
            batch,
            due,
            predict=True,
            probabilities=True,
            delay=self._delay,
            first_key=self._next_key,
        )
        self._next_key += len(batch.rows)
        if self._model.counters["learned"] < expected:
            raise ValueError(
                f"a delay of {self._delay:,} such rows passes the 1 GiB that may await labels"
            )
        return Answers(run.labels.values, run.predictions, run.scores)

    def finish(self, due: NDArray[Any]) -> None:
        _core.reveal_batch(self._model, self._next_key - len(due), due)


class _RowByRow(Driver):
    """A Python loop, for other libraries' models."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._waiting: deque[Any] = deque()
        self._has_probabilities = True

    @abstractmethod
    def _convert(self, x: Any) -> Any: ...

    @abstractmethod
    def _predict(self, x: Any) -> dict[Any, float]:
        """Give probabilities; a model without them gives its label 1, and clears the flag."""

    @abstractmethod
    def _learn(self, x: Any, y: Any) -> None: ...

    def run(self, batch: Batch, due: NDArray[Any] | None) -> Answers:
        answers = []
        for row in range(len(batch.rows)):
            self._waiting.append(self._convert(batch.row(row)))
            answers.append(self._predict(self._waiting[-1]))
            if due is not None:
                self._learn(self._waiting.popleft(), due[row])

        labels = list(dict.fromkeys(label for answer in answers for label in answer))
        column = {label: index for index, label in enumerate(labels)}
        predictions = np.full(len(answers), -1, np.int32)
        scores = np.zeros((len(answers), len(labels)))
        for row, answer in enumerate(answers):
            if answer:
                predictions[row] = column[max(answer, key=answer.__getitem__)]
                scores[row, [column[label] for label in answer]] = list(answer.values())
        usable = self._has_probabilities and np.isfinite(scores).all()
        return Answers(labels, predictions, scores if usable else None)

    def finish(self, due: NDArray[Any]) -> None:
        for y in due:
            self._learn(self._waiting.popleft(), y)


class _RiverStyle(_RowByRow):
    def _convert(self, x: Any) -> dict[Any, Any]:
        """River's way to say missing is an absent key; a NaN would poison its statistics."""
        if isinstance(x, np.ndarray):
            x = x.tolist()
        items = x.items() if isinstance(x, dict) else enumerate(x)
        return {name: value for name, value in items if value is not None and value == value}

    def _predict(self, x: Any) -> dict[Any, float]:
        if self._has_probabilities:
            try:
                return dict(self._model.predict_proba_one(x))
            except (AttributeError, NotImplementedError):
                self._has_probabilities = False
        label = self._model.predict_one(x)
        return {} if label is None else {label: 1.0}

    def _learn(self, x: Any, y: Any) -> None:
        self._model.learn_one(x, y)


class _SklearnStyle(_RowByRow):
    """scikit-learn cannot take a new class, so it alone is told the set of classes beforehand."""

    def __init__(self, model: Any, source: Source) -> None:
        super().__init__(model)
        if not source.replayable:
            raise ValueError("a scikit-learn model needs a stream that can be read twice")
        labels = _core.Labels()
        for _, y in source:
            labels = labels.extended(y.tolist())
        self._classes = sorted(labels.values)
        self._names: dict[Any, None] = {}
        self._has_probabilities = hasattr(model, "predict_proba")

    def _convert(self, x: Any) -> NDArray[np.float64]:
        if isinstance(x, dict):
            self._names = self._names or dict.fromkeys(x)
            for name in x.keys() - self._names.keys():
                raise ValueError(f"scikit-learn cannot take {name!r}, which the first row lacks")
            x = [x.get(name) for name in self._names]
        return np.array([x], dtype=np.float64)

    def _predict(self, x: Any) -> dict[Any, float]:
        if not hasattr(self._model, "classes_"):
            return {}
        if self._has_probabilities:
            return dict(zip(self._model.classes_, self._model.predict_proba(x)[0], strict=True))
        return {self._model.predict(x)[0]: 1.0}

    def _learn(self, x: Any, y: Any) -> None:
        self._model.partial_fit(x, [y], classes=getattr(self._model, "classes_", self._classes))
