"""Drivers for other libraries' incremental models, which run in a Python loop."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta, timezone
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._columns import Times, cells_of
from pydynnn._inputs import as_number
from pydynnn._table import Table
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, Driver
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Plan, Reveals
from pydynnn.evaluation.source import Source

_NUMBERS: tuple[type, ...] = (bool, int, float, np.bool_, np.number)


class _RowByRow(Driver):
    """A classifier's answer is a dict of probabilities, and a regressor's a number or None."""

    _LEARN: str  # the name of the model's method

    def __init__(self, model: Any, classes: Classes | None, source: Source) -> None:
        self._model, self._classes, self._is_typed = model, classes, source.is_typed
        self._weight = weight_keyword(getattr(model, self._LEARN)) if source.has_weights else None
        self._waiting: dict[int, Any] = {}
        self._has_probabilities = True

    @abstractmethod
    def _rows(self, chunk: Chunk) -> list[Any]:
        """Give the rows in the form that the model takes."""

    @abstractmethod
    def _predict(self, x: Any) -> Any:
        """A classifier without probabilities gives its label 1, and clears the flag."""

    @abstractmethod
    def _learn(self, x: Any, y: Any, weight: float) -> None: ...

    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        began = perf_counter()
        due, known = _listed(plan.of_model), plan.of_model.known(len(chunk.y)).tolist()
        answers, learned = [], 0
        for row, x in enumerate(self._rows(chunk)):
            self._reveal(due[learned : known[row]])
            learned = known[row]
            answers.append(self._predict(x))
            if plan.labelled[row]:
                self._waiting[chunk.first + row] = x
        self._reveal(due[learned:])
        self.seconds += perf_counter() - began
        if self._classes is None:
            return Answers(np.array([answer or 0.0 for answer in answers], np.float64), None, [])
        return self._gathered(answers, self._classes.table.values)

    def _gathered(self, answers: list[dict[Any, float]], classes: list[Any]) -> Answers:
        labels = list(dict.fromkeys(label for answer in answers for label in answer))
        column = {label: index for index, label in enumerate(labels)}
        predictions = np.full(len(answers), -1, np.int32)
        scores = np.zeros((len(answers), len(labels)))
        for row, answer in enumerate(answers):
            if answer:
                predictions[row] = column[max(answer, key=answer.__getitem__)]
                scores[row, [column[label] for label in answer]] = list(answer.values())
        usable = self._has_probabilities and np.isfinite(scores).all()
        return Answers(predictions, scores if usable else None, like(labels, classes))

    def finish(self, reveals: Reveals) -> None:
        self._reveal(_listed(reveals))

    def _reveal(self, due: list[tuple[int, Any, float]]) -> None:
        for key, y, weight in due:
            self._learn(self._waiting.pop(key), y, weight)


def _listed(reveals: Reveals) -> list[tuple[int, Any, float]]:
    columns = reveals.keys.tolist(), reveals.y.tolist(), reveals.weights.tolist()
    return list(zip(*columns, strict=True))


def weight_keyword(method: Callable[..., object]) -> str:
    """Give the name under which a model's learning method takes weights, or refuse the model."""
    parameters = inspect.signature(method).parameters
    for name in ("sample_weight", "w", "weight"):
        if name in parameters:
            return name
    raise TypeError(f"{method.__qualname__} takes no weights, so leave out the weight")


def like(labels: list[Any], classes: list[Any]) -> list[Any]:
    """Give a model's labels the type of the stream's, where they are equal as 1 and True are."""
    kind: Any = type(classes[0])
    converted = []
    for label in labels:
        if issubclass(kind, _NUMBERS) and isinstance(label, _NUMBERS) and kind(label) == label:
            label = kind(label)
        elif not isinstance(label, kind):
            hint = ': if it predicts numbers, pass task="regression"' * isinstance(label, float)
            raise TypeError(
                f"the model answered {label!r}, but the labels are of type {kind.__name__}{hint}"
            )
        converted.append(label)
    return converted


class RiverStyle(_RowByRow):
    """River's binary classifiers know only False and True. Once a model answers so, the stream's
    two classes are translated both ways: the one that sorts last is True."""

    _LEARN = "learn_one"
    _sides: dict[Any, bool] | None = None

    def _rows(self, chunk: Chunk) -> list[Any]:
        if self._sides is not None:
            self._choose_sides()
        return [as_dict(x) for x in rows_of(chunk.table, self._is_typed)]

    def _predict(self, x: Any) -> Any:
        if self._classes is None:
            return self._model.predict_one(x)
        answer = self._ask(x)
        if self._sides is None:
            is_binary = answer and isinstance(next(iter(answer)), bool | np.bool_)
            if not is_binary or isinstance(self._classes.table.values[0], bool):
                return answer
            self._sides = {}
            self._choose_sides()
        return {label: answer[side] for label, side in self._sides.items() if side in answer}

    def _ask(self, x: Any) -> dict[Any, float]:
        if self._has_probabilities:
            try:
                return dict(self._model.predict_proba_one(x))
            except (AttributeError, NotImplementedError):
                self._has_probabilities = False
        label = self._model.predict_one(x)
        return {} if label is None else {label: 1.0}

    def _choose_sides(self) -> None:
        assert self._classes is not None
        assert self._sides is not None
        classes = sorted(self._classes.table.values)
        if len(classes) > 2:
            raise ValueError(
                f"this {type(self._model).__name__} tells only two classes apart, and the stream "
                "has more: wrap it in river.multiclass.OneVsRestClassifier"
            )
        for place, label in enumerate(classes):
            if label not in self._sides:
                side = bool(place) if len(classes) == 2 else label == 1
                self._sides[label] = not side if side in self._sides.values() else side
        self._sides = dict(sorted(self._sides.items(), key=lambda item: item[1]))

    def _learn(self, x: Any, y: Any, weight: float) -> None:
        options = {self._weight: weight} if self._weight else {}
        self._model.learn_one(x, y if self._sides is None else self._sides[y], **options)


def rows_of(table: Table, typed: bool) -> list[Any]:
    """Give the rows as iterating their stream would, or else with the values of their frame."""
    if typed:
        return list(table.typed_rows())
    if type(table.data) is not tuple or not table.names:
        return list(map(table.row, range(table.rows)))
    columns = (_datetimes(c) if isinstance(c, Times) else cells_of(c).tolist() for c in table.data)
    return [dict(zip(table.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _datetimes(column: Times) -> list[datetime | None]:
    times = np.round(column.seconds * 1e6).astype("datetime64[us]").tolist()
    if column.offsets is None:
        return list(times)
    pairs = zip(times, np.nan_to_num(column.offsets).tolist(), strict=True)
    return [t and t.replace(tzinfo=UTC).astimezone(timezone(timedelta(0, s))) for t, s in pairs]


def is_missing(value: Any) -> bool:
    """Say whether a value is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_dict(x: Any) -> dict[Hashable, Any]:
    """River's way to say missing is an absent key; a NaN would poison its statistics."""
    if isinstance(x, np.ndarray):
        x = x.tolist()
    items = x.items() if isinstance(x, dict) else enumerate(x)
    return {
        name: value
        for name, value in items
        if (value == value if type(value) in (float, int, str) else not is_missing(value))
    }


class SklearnStyle(_RowByRow):
    """scikit-learn cannot take a new class, so it alone is told the set of classes beforehand."""

    _LEARN = "partial_fit"

    def __init__(self, model: Any, classes: Classes | None, source: Source) -> None:
        super().__init__(model, classes, source)
        self._names: dict[Hashable, None] = {}
        self._width = source.sparse_width
        self._has_probabilities = hasattr(model, "predict_proba")
        self._is_fitted = hasattr(model, "classes_") or hasattr(model, "n_features_in_")
        if self._classes is None:
            return
        if not source.replayable:
            raise ValueError("a scikit-learn classifier needs a stream that can be read twice")
        labels = _core.Labels()
        for chunk in source.chunks():
            labels = labels.extended(chunk.y.tolist())
        self._all_classes = sorted(labels.values)

    def _rows(self, chunk: Chunk) -> list[Any]:
        if self._width:
            from scipy.sparse import csr_matrix

            starts, indices, values = chunk.table.data
            matrix = csr_matrix((values, indices, starts), (len(chunk.y), self._width))
            return [matrix[row : row + 1] for row in range(len(chunk.y))]
        return [self._numbers(x) for x in rows_of(chunk.table, self._is_typed)]

    def _numbers(self, x: Any) -> NDArray[np.float64]:
        if isinstance(x, np.ndarray):
            return np.array([x], np.float64)
        if not isinstance(x, dict):
            return np.array([[_number(value, name) for name, value in enumerate(x)]])
        self._names = self._names or dict.fromkeys(x)
        for name in x.keys() - self._names.keys():
            raise ValueError(f"scikit-learn cannot take {name!r}, which the first row lacks")
        return np.array([[_number(x.get(name), name) for name in self._names]])

    def _predict(self, x: Any) -> Any:
        if self._classes is None:
            return self._model.predict(x)[0] if self._is_fitted else None
        if not self._is_fitted:
            return {}
        if self._has_probabilities:
            return dict(zip(self._model.classes_, self._model.predict_proba(x)[0], strict=True))
        return {self._model.predict(x)[0]: 1.0}

    def _learn(self, x: Any, y: Any, weight: float) -> None:
        if not weight:  # scikit-learn refuses a batch whose weights are all 0
            return
        options: dict[str, Any] = {self._weight: [weight]} if self._weight else {}
        if self._classes is not None:
            options["classes"] = getattr(self._model, "classes_", self._all_classes)
        self._model.partial_fit(x, [y], **options)
        self._is_fitted = True


def _number(value: Any, name: Hashable) -> float:
    try:
        return float(value) if isinstance(value, str) else as_number(value, name)
    except (TypeError, ValueError):
        raise ValueError(
            f"a scikit-learn model takes only numbers, but feature {name!r} holds "
            f"{repr(value)[:60]}: encode it, or wrap the model in pydynnn.study.Refitted"
        ) from None
