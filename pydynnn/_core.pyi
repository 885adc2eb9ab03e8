from typing import Any

import numpy as np
from numpy.typing import NDArray

# binding/base.pxi
VERSION: str

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def active_lanes() -> int: ...
def use_isa(name: str) -> None: ...

# binding/learner.pxi
class Learner: ...

# binding/tree.pxi
class Tree:
    node_count: int
    def __init__(
        self,
        X: NDArray[Any],
        y: NDArray[Any],
        classes: int,
        *,
        weights: NDArray[Any] | None = ...,
        depth: int = ...,
        leaf_rows: int = ...,
        seed: int = ...,
    ) -> None: ...
    def predict_proba(self, X: NDArray[np.float64]) -> NDArray[np.float64]: ...

# binding/diversity.pxi
YULE_MAX_ROWS: int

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

# binding/drift.pxi
def detector_kinds() -> dict[str, dict[str, tuple[float, float, float]]]: ...

class Detector:
    drift: bool
    warning: bool
    def __init__(self, name: str, settings: dict[str, float]) -> None: ...
    def update(self, value: float) -> bool: ...
    def update_many(self, values: NDArray[np.float64]) -> list[int]: ...
    def reset(self) -> None: ...
    def save(self) -> tuple[bytes, int]: ...
    def load(self, state: bytes, signal: int) -> None: ...
