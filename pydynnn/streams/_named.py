"""The generators that the command line and the studies know by name."""

from collections.abc import Callable
from functools import partial

from pydynnn._rows import Stream
from pydynnn.streams._synthetic import SEA, Friedman, Hyperplane, Sphere, Thresholds

BUILT_IN: dict[str, Callable[..., Stream]] = {
    "sea": SEA,
    "sea-recurring": SEA.recurring,
    "hyperplane": Hyperplane,
    "hyperplane-balanced": partial(Hyperplane, balanced=True),
    "sphere": Sphere,
    "thresholds": Thresholds,
    "friedman-abrupt": Friedman,
    "friedman-gradual": partial(Friedman, drift="gradual"),
    "friedman-recurring": partial(Friedman, drift="recurring"),
}
