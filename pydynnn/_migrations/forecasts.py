"""Version 3's regressors have a quantile for each side of an interval, and forecast series."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

# The old ladder's shares of misses, and the new one's levels above the median.
_MISSES = np.array([0.95, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001])
_TAILS = np.array([0.325, 0.175, 0.1, 0.05, 0.025, 0.0125, 0.005, 0.0015, 0.0005])


def step(header: dict[str, Any], arrays: Arrays) -> None:
    if "intervals/offsets" not in arrays:
        return
    header["untrained"] += ["intervals/", "learner/targets/", "learner/series/"]
    arrays["intervals/negative_for"] = arrays.pop("intervals/seen_negative").astype("u8") * 100_000
    old = np.maximum.accumulate(np.log(-np.log(_MISSES)) + arrays["intervals/offsets"])
    multiples = np.exp(np.interp(-2 * _TAILS, -_MISSES, old))
    upper = np.arcsinh(4 * multiples) - np.arcsinh(-4 * np.log(2 * _TAILS))
    arrays["intervals/offsets"] = np.concatenate([-upper[::-1], [0], upper]).astype(np.float32)
