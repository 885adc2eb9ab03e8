"""Version 3 gives the classifier boosted trees, and the regressor's an intercept and a slope."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

_PATH = "learner/boosting/"
_NEW = {"intercept": 0, "slope": 1, "shrinkage": 0.005, "scale_gradient": 0, "scale_mean_square": 0}


def step(header: dict[str, Any], arrays: Arrays) -> None:
    header["untrained"].append(_PATH)
    old = {name[len(_PATH) :]: arrays.pop(name) for name in list(arrays) if name.startswith(_PATH)}
    if not old or not old["count"].item():  # a classifier, or a forest with no rows
        return
    del old["energies"], old["slots"]
    old["input_count"] = np.array([len(old["usage"])], np.uint64)
    old["last_slot"] = np.zeros(1, np.uint64)
    old["sums"] = old.pop("scores")
    old["starts"] = np.zeros_like(old["sums"])  # they were taken off the window's targets
    old |= {name: np.array([value], np.float32) for name, value in _NEW.items()}
    arrays |= {_PATH + name: array for name, array in old.items()}
