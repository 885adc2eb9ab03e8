"""Fast classifiers and regressors for data streams that drift."""

import typing as _typing
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec

if _find_spec("pydynnn._binding.base") is None:
    # This is a checkout, which hides the installed package and its compiled core.
    from pkgutil import extend_path as _extend_path

    __path__ = _extend_path(__path__, __name__)

from pydynnn import models
from pydynnn._core import VERSION as __version__
from pydynnn._core import Shown
from pydynnn.models import *  # noqa: F403
from pydynnn.trainers import (
    AdaptivePSO,
    Backprop,
    ChargedPSO,
    GeneticAlgorithm,
    Hybrid,
    QuantumPSO,
    ReinitialiseAllPSO,
    ReinitialisingBackprop,
    ReinitialisingPSO,
    StagnationBackprop,
    StagnationReinitialisingBackprop,
)

__all__ = [
    "AdaptivePSO",
    "Backprop",
    "ChargedPSO",
    "GeneticAlgorithm",
    "Hybrid",
    "QuantumPSO",
    "ReinitialiseAllPSO",
    "ReinitialisingBackprop",
    "ReinitialisingPSO",
    "Result",
    "Shown",
    "StagnationBackprop",
    "StagnationReinitialisingBackprop",
    "__version__",
    "evaluate",
]
__all__ += models.__all__

if _typing.TYPE_CHECKING:
    from pydynnn import diversity as diversity
    from pydynnn import drift as drift
    from pydynnn import plot as plot
    from pydynnn import stats as stats
    from pydynnn import streams as streams
    from pydynnn import study as study
    from pydynnn.evaluation import Result, evaluate
else:
    # What a service does not need is loaded on first use.
    _MODULES = ("diversity", "drift", "plot", "stats", "streams", "study")
    _ADAPTERS = ("river", "sklearn", "spark")  # not in dir(), since their libraries may be absent

    def __getattr__(name: str) -> object:
        if name in _MODULES + _ADAPTERS:
            return _import_module(f"pydynnn.{name}")
        if name in ("Result", "evaluate"):
            return getattr(_import_module("pydynnn.evaluation"), name)
        raise AttributeError(f"module 'pydynnn' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES]
