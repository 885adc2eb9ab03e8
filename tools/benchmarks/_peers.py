"""Other libraries' stream classifiers, and a cache for their slow runs."""

import pickle
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from river import forest, tree
from sklearn.neural_network import MLPClassifier
from vowpalwabbit import Workspace

import pydynnn as dn

T = TypeVar("T")
Data = tuple[NDArray[np.float64], NDArray[np.int64]]

CACHE = Path(__file__).parents[2] / "build" / "benchmark-cache"

# Accuracy in percent on common.STREAMS, with default settings and one seed, and microseconds a row
# on Elec2. From one earlier run on another machine: MOA through CapyMOA 0.15.1, River 0.27.0.
QUOTED = {
    "MOA adaptive random forest": ((90.0, 79.5, 78.0, 92.2, 63.2, 94.6, 93.6, 72.8), 1705),
    "MOA streaming random patches": ((89.3, 79.4, 78.9, 94.5, 67.9, 94.7, 94.2, 80.0), 2336),
    "MOA SAM-kNN": ((82.8, 78.3, 71.1, 90.9, 88.2, 94.1, 96.2, 81.4), 305),
    "River adaptive random forest": ((88.3, 77.8, 77.3, 93.6, 80.2, 92.9, 89.3, 76.5), 111),
}
QUOTED_LATE_FOREST = (76.7, 76.8, 75.5, 84.6, 31.8, 92.0, 83.4, 48.2)


def cached(name: str, compute: Callable[[], T]) -> T:
    """Keep a result under build/, for as long as the peers' versions stay the same."""
    path = CACHE / f"{name} river-{version('river')} vw-{version('vowpalwabbit')}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        content = pickle.dumps(compute())
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as unfinished:
            unfinished.write(content)
        Path(unfinished.name).replace(path)
    result: T = pickle.loads(path.read_bytes())
    return result


def river_forest(seed: int = 0) -> Any:
    return forest.ARFClassifier(seed=seed)


def hoeffding_tree() -> Any:
    return tree.HoeffdingTreeClassifier()


def forest_result(name: str, data: Data, seed: int) -> dn.Result:
    return cached(f"forest {name} {seed}", lambda: dn.evaluate(river_forest(seed), data))


class VowpalNetwork:
    """Vowpal Wabbit's `--nn`, with links from the inputs to the outputs too. Labels start at 0."""

    def __init__(self, classes: int) -> None:
        self._binary = classes == 2
        problem = "--binary" if self._binary else f"--oaa {classes}"
        self._workspace = Workspace(f"--quiet --nn 10 --inpass --loss_function logistic {problem}")

    @staticmethod
    def text(x: dict[int, float]) -> str:
        return "| " + " ".join(f"f{name}:{value}" for name, value in x.items() if value)

    def predict_one(self, x: str | dict[int, float]) -> int:
        answer = self._workspace.predict(x if isinstance(x, str) else self.text(x))
        return int(answer > 0) if self._binary else int(answer) - 1

    def learn_one(self, x: str | dict[int, float], y: int) -> None:
        label = 2 * y - 1 if self._binary else y + 1
        self._workspace.learn(f"{label} {x if isinstance(x, str) else self.text(x)}")


class SklearnNetwork:
    """scikit-learn's network of 32 units, fed arrays of one row."""

    def __init__(self, data: Data) -> None:
        X, y = data
        self._network = MLPClassifier((32,), random_state=0)
        self._network.partial_fit(X[:1], y[:1], classes=np.unique(y))

    def predict_one(self, x: NDArray[np.float64]) -> Any:
        return self._network.predict(x[None])[0]

    def learn_one(self, x: NDArray[np.float64], y: int) -> None:
        self._network.partial_fit(x[None], [y])
