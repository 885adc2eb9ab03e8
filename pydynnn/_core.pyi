from collections.abc import Callable, Hashable, Iterable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Label
from pydynnn._table import Table

# _binding/base.pyx
VERSION: str

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def active_lanes() -> int: ...
def use_isa(name: str) -> None: ...

class Learner: ...

# _binding/labels.pyx
MAX_CLASSES: int

class Labels:
    values: list[Any]
    order: NDArray[np.uint32]
    def __init__(self, values: Iterable[Label] = ()) -> None: ...
    def extended(self, labels: Iterable[Any]) -> Labels: ...
    def numbered(self, labels: list[Any]) -> NDArray[np.uint32]: ...

# _binding/encoder.pyx
MAX_COLUMNS: int

class Encoder:
    takes_tokens: bool
    layout: str | None
    names: list[Hashable]
    columns: list[tuple[Hashable, Any]]
    fields: list[tuple[Hashable, str]]
    entities: tuple[Hashable, ...] | None
    def __init__(
        self,
        takes_tokens: bool,
        categorical: Iterable[Hashable] = (),
        **saved: Any,
    ) -> None: ...
    def saved(self) -> dict[str, Any]: ...
    def kinds(self) -> dict[Hashable, str]: ...

# _binding/records.pyx
def plain_names(names: Iterable[Hashable]) -> tuple[Hashable, ...]: ...

# _binding/model.pyx
_Time = date | np.datetime64 | float | str

class Model:
    _early_labels: list[Any]
    def _attach(
        self,
        owner: Learner,
        categorical: Iterable[Hashable],
        most_waiting: int,
        most_age: int,
        timeout: float,
        default_label: Any,
    ) -> None: ...
    def _tables(self) -> tuple[Encoder, Labels]: ...

# _binding/state.pyx
_Arrays = dict[str, NDArray[Any]]

def snapshot(model: Model, waiting: bool = True) -> tuple[Encoder, Labels, _Arrays]: ...
def restore(
    model: Model, encoder: Encoder, labels: Labels, arrays: _Arrays, untrained: tuple[str, ...]
) -> None: ...
def adopt(model: Model, other: Model) -> None: ...

# _binding/calls.pyx
class SharedCalls(Model):
    def learn_one(self, x: Any, y: Any, *, weight: float = 1.0) -> None: ...
    def reveal(
        self, key: int | str, y: Any, *, weight: float = 1.0, time: _Time | None = None
    ) -> bool: ...
    def advance(self, time: _Time) -> None: ...
    def discard(self, key: int | str) -> bool: ...
    def forget(self, feature: Hashable, value: Any) -> int: ...

class ClassifierCalls(Model):
    def predict_one(self, x: Any) -> Any: ...
    def predict_proba_one(self, x: Any) -> dict[Any, float]: ...
    def observe(self, x: Any, key: int | str, *, time: _Time | None = None) -> Any: ...
    def observe_proba(
        self, x: Any, key: int | str, *, time: _Time | None = None
    ) -> dict[Any, float]: ...

class Shown(NamedTuple):
    index: int  # type: ignore[assignment]
    score: float
    probability: float

def ranker_learner(seed: int, max_bytes: float) -> Learner: ...

class RankerCalls(SharedCalls):
    def rank(
        self,
        context: Any,
        candidates: Iterable[Any],
        *,
        key: int | str,
        time: Any = None,
        k: int = 1,
    ) -> list[Shown]: ...
    def reveal(self, key: int | str, index: int, *, time: Any = None) -> bool: ...  # type: ignore[override]
    def discard(self, key: int | str, index: int) -> bool: ...  # type: ignore[override]
    def _replay(
        self, context: Any, candidates: Any, indices: list[int], scored: bool
    ) -> list[Any]: ...

class RegressorCalls(Model):
    def predict_one(self, x: Any) -> float: ...
    def predict_interval_one(self, x: Any, coverage: float = 0.9) -> tuple[float, float]: ...
    def predict_quantiles_one(self, x: Any, levels: Iterable[float]) -> list[float]: ...
    def observe(self, x: Any, key: int | str, *, time: _Time | None = None) -> float: ...
    def observe_interval(
        self, x: Any, key: int | str, coverage: float = 0.9, *, time: _Time | None = None
    ) -> tuple[float, float, float]: ...

# _binding/monitoring.pyx
def counters(model: Model) -> dict[str, int]: ...
def drift_count(model: Model) -> int: ...
def live_scores(model: Model) -> dict[str, float]: ...
def feature_drift(model: Model) -> dict[Hashable, float]: ...
def served_threshold(model: Model, label: Any, rate: float) -> float: ...
def history_inputs(model: Model) -> list[float]: ...
def explain(model: Model, x: Any, label: Any, names: dict[int, str]) -> dict[Hashable, float]: ...

# _binding/history.pyx
def series_status(model: Model) -> dict[str, Any]: ...
def history_status(model: Model) -> dict[str, Any] | None: ...

# _binding/plan.pyx
def plan_batch(model: Model, table: Table, y: NDArray[Any] | None) -> tuple[Encoder, Labels]: ...
def encode_for_fit(
    model: Model, table: Table, y: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[Any]]: ...

# _binding/batch.pyx
class EventRun:
    predictions: NDArray[np.int32]
    values: NDArray[np.float64]
    labels: Labels
    scores: NDArray[np.float64]
    errors: dict[int, str]
    def __init__(
        self, model: Model, rows: Table, keys: list[Any], labels: list[Any], times: Any
    ) -> None: ...

class BatchRun:
    predictions: NDArray[np.int32]
    scores: NDArray[np.float64]
    values: NDArray[np.float64]
    bounds: NDArray[np.float64]
    quantiles: NDArray[np.float64]
    labels: Labels
    def __init__(
        self,
        model: Model,
        table: Table,
        y: NDArray[Any] | None = None,
        weights: NDArray[np.float32] | None = None,
        *,
        predict: bool = False,
        probabilities: bool = False,
        first_key: int = 0,
        coverage: float | None = None,
        levels: Iterable[float] | None = None,
        times: NDArray[np.float64] | None = None,
        watch: Callable[[int], int] | None = None,
        reveals: tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any] | None] | None = None,
    ) -> None: ...

# _binding/baselines.pyx
def running_majority(
    truth: NDArray[np.uint32],
    known: NDArray[np.int64],
    labels: NDArray[np.uint32],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
    leader: int,
) -> tuple[NDArray[np.int32], NDArray[np.float64], int]: ...

# _binding/diversity.pyx
YULE_MAX_ROWS: int

class Tree:
    node_count: int
    def __init__(self, X: NDArray[Any], y: NDArray[Any], classes: int, **options: Any) -> None: ...
    def predict_proba(self, X: NDArray[np.float64]) -> NDArray[np.float64]: ...

def yule_q(correct: NDArray[np.uint8]) -> NDArray[np.float32]: ...
def search_ensemble(
    q: NDArray[np.float32],
    accuracy: NDArray[np.float32] | None,
    size: int,
    sign: float,
    accuracy_weight: float,
    settings: dict[str, float],
    seed: int,
) -> list[int]: ...

# _binding/ensemble.pyx
def ensemble_learner(parameters: dict[str, Any], detector: object, trainer: object) -> Learner: ...
def ensemble_signal_drift(model: Model) -> None: ...
def ensemble_members(model: Model) -> list[int]: ...
def ddd_learner(
    high_diversity_lambda: float, old_weight: float, detector: object, seed: int
) -> Learner: ...

# _binding/drift.pyx
class Detector:
    drift: bool
    warning: bool
    def __init__(self, owner: object) -> None: ...
    def update(self, value: float) -> bool: ...
    def update_many(self, values: NDArray[np.float64]) -> list[int]: ...
    def reset(self) -> None: ...
    def save(self) -> tuple[dict[str, NDArray[Any]], int]: ...
    def load(self, arrays: dict[str, NDArray[Any]], signal: int) -> None: ...

# _binding/network.pyx
MAX_HIDDEN: int
LANES: int

def network_outputs(
    weights: Any, X: Any, *, classes: int | None, hidden: int
) -> NDArray[np.float32]: ...

class Objective:
    def __init__(
        self, X: Any, y: Any, *, classes: int | None, hidden: int, **options: Any
    ) -> None: ...
    @property
    def dimensions(self) -> int: ...
    def __call__(self, weights: Any) -> Any: ...
    def mse(self, weights: Any) -> Any: ...

class Training:
    def __init__(self, trainer: Any, objective: Objective, *, seed: int) -> None: ...
    def run(self, objective: Objective, iterations: int) -> None: ...
    def notify(self) -> None: ...
    def saved(self) -> dict[str, NDArray[Any]]: ...

def split_window(seed: int, window: int, index: int) -> tuple[NDArray[np.intp], ...]: ...
def run_scenario(X: Any, y: Any, **scenario: Any) -> dict[str, NDArray[np.float32]]: ...

# _binding/network_learner.pyx
MAX_JOBS: int

def network_learner(trainer: Any, regression: bool, parameters: dict[str, Any]) -> Learner: ...
def fit_network(
    model: Model, batch: Any, y: Any, weights: NDArray[np.float32], iterations: int, jobs: int
) -> None: ...

# _binding/stream.pyx
POOL_PARTS: tuple[str, ...]

def pool_learner(
    *,
    seed: int,
    without: tuple[str, ...],
    balanced: bool = False,
    latest_labels: bool = False,
    regress: bool = False,
    max_bytes: int | None = None,
    entities: tuple[Hashable, ...] | None = None,
    horizon: float | None = None,
) -> Learner: ...
