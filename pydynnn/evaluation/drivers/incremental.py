"""Drivers for other libraries' incremental models, which run in a Python loop."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from pydynnn import _core
from pydynnn._inputs import as_number
from pydynnn.evaluation.chunk import Chunk, Floats
from pydynnn.evaluation.drivers.base import Answers, Driver, as_dict
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Plan, Reveals

_NUMBERS: tuple[type, ...] = (bool, int, float, np.bool_, np.number)


class _RowByRow(Driver):
    """A classifier's answer is a dict of probabilities, and a regressor's a number or None."""

    _LEARN: str  # the name of the model's method

    def _start(self) -> None:
        self._weight = self._weight_keyword(getattr(self._model, self._LEARN))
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
        due, answers = plan.of_model.listed(), []
        counts = np.bincount(plan.of_model.before, minlength=len(chunk.y)).tolist()
        for row, x in enumerate(self._rows(chunk)):
            self._reveal(islice(due, counts[row]))
            answers.append(self._predict(x))
            if plan.labelled[row]:
                self._waiting[chunk.first + row] = x
        self._reveal(due)
        if self._classes is None:
            return Answers(np.array([answer or 0.0 for answer in answers], np.float64))
        return self._gathered(answers, self._classes)

    def _gathered(self, answers: list[dict[Any, float]], classes: Classes) -> Answers:
        labels = list(dict.fromkeys(label for answer in answers for label in answer))
        numbers = classes.encode([_as_type(type(classes.table.values[0]), it) for it in labels])
        column = dict(zip(labels, numbers.tolist(), strict=True))
        predictions = np.full(len(answers), -1)
        scores = np.zeros((len(answers), len(classes.table.values)))
        for row, answer in enumerate(answers):
            if answer:
                predictions[row] = column[max(answer, key=answer.__getitem__)]
                scores[row, [column[label] for label in answer]] = list(answer.values())
        usable = self._has_probabilities and np.isfinite(scores).all()
        return Answers(predictions, scores if usable else None)

    def finish(self, reveals: Reveals) -> None:
        self._reveal(reveals.listed())

    def _reveal(self, due: Iterable[tuple[int, Any, float]]) -> None:
        for key, y, weight in due:
            self._learn(self._waiting.pop(key), y, weight)


def _as_type(kind: Any, label: Any) -> Any:
    """Give a model's label the type of the stream's, where they are equal as 1 and True are."""
    are_numbers = issubclass(kind, _NUMBERS) and isinstance(label, _NUMBERS)
    if are_numbers and kind(label) == label:
        return kind(label)
    if not isinstance(label, kind):
        hint = ': if it predicts numbers, pass task="regression"' * isinstance(label, float)
        raise TypeError(
            f"the model answered {label!r}, but the labels are of type {kind.__name__}{hint}"
        )
    return label


class RiverStyle(_RowByRow):
    """River's binary classifiers know only False and True. Once a model answers so, the stream's
    two classes are translated both ways: the one that sorts last is True."""

    _LEARN = "learn_one"
    _sides: dict[Any, bool] | None = None

    def _rows(self, chunk: Chunk) -> list[Any]:
        if self._sides is not None and self._classes is not None:
            self._sides = self._with_sides(self._sides, sorted(self._classes.table.values))
        return list(map(as_dict, self._rows_of(chunk.table)))

    def _predict(self, x: Any) -> Any:
        if self._classes is None:
            return self._model.predict_one(x)
        answer = self._ask(x)
        if self._sides is None:
            is_binary = answer and isinstance(next(iter(answer)), bool | np.bool_)
            if not is_binary or isinstance(self._classes.table.values[0], bool):
                return answer
            self._sides = self._with_sides({}, sorted(self._classes.table.values))
        return {label: answer[side] for label, side in self._sides.items() if side in answer}

    def _ask(self, x: Any) -> dict[Any, float]:
        if self._has_probabilities:
            try:
                return dict(self._model.predict_proba_one(x))
            except (AttributeError, NotImplementedError):
                self._has_probabilities = False
        label = self._model.predict_one(x)
        return {} if label is None else {label: 1.0}

    def _with_sides(self, sides: dict[Any, bool], classes: list[Any]) -> dict[Any, bool]:
        if len(classes) > 2:
            raise ValueError(
                f"this {type(self._model).__name__} tells only two classes apart, and the stream "
                "has more: wrap it in river.multiclass.OneVsRestClassifier"
            )
        for place, label in enumerate(classes):
            side = bool(place) if len(classes) == 2 else label == 1
            sides.setdefault(label, not side if side in sides.values() else side)
        return dict(sorted(sides.items(), key=lambda item: item[1]))

    def _learn(self, x: Any, y: Any, weight: float) -> None:
        options = {self._weight: weight} if self._weight else {}
        self._model.learn_one(x, y if self._sides is None else self._sides[y], **options)


class SklearnStyle(_RowByRow):
    """scikit-learn cannot take a new class, so it alone is told the set of classes beforehand."""

    _LEARN = "partial_fit"

    def _start(self) -> None:
        super()._start()
        model, source = self._model, self._source
        self._names: dict[Hashable, None] = {}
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
        if width := self._source.sparse_width:
            from scipy.sparse import csr_matrix

            starts, indices, values = chunk.table.data
            matrix = csr_matrix((values, indices, starts), (len(chunk.y), width))
            return [matrix[row : row + 1] for row in range(len(chunk.y))]
        return [self._numbers(x) for x in self._rows_of(chunk.table)]

    def _numbers(self, x: Any) -> Floats:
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
