"""Fast classifiers for data streams that drift."""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from types import ModuleType as _ModuleType

if _find_spec("pydynnn._core") is None:
    # This is a checkout, which hides the installed package and its compiled core.
    from pkgutil import extend_path as _extend_path

    __path__ = _extend_path(__path__, __name__)

from pydynnn._core import VERSION as __version__
from pydynnn.evaluation import Result, evaluate
from pydynnn.models import Classifier, StreamClassifier, load

__all__ = [
    "Classifier",
    "Result",
    "StreamClassifier",
    "__version__",
    "evaluate",
    "load",
]

_LOADED_ON_FIRST_USE = (
    "diversity",
    "drift",
    "plot",
    "river",
    "sklearn",
    "stats",
    "streams",
    "study",
)


def __getattr__(name: str) -> _ModuleType:
    if name in _LOADED_ON_FIRST_USE:
        return _import_module(f"pydynnn.{name}")
    raise AttributeError(f"module 'pydynnn' has no attribute {name!r}")
