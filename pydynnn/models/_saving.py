"""From a model to a file or a pickle, and back."""

import os
from typing import TYPE_CHECKING, Any

from pydynnn import _core
from pydynnn.models import _file

if TYPE_CHECKING:
    from pydynnn.models.base import Classifier

# The public classes, by the names that files know them by.
KINDS: dict[str, type["Classifier"]] = {}


def snapshot(model: "Classifier") -> tuple[dict[str, Any], Any]:
    """Give a model's header and state, both from one moment."""
    encoder, labels, state = model._snapshot()
    header = {
        "model": model._saved_as,
        "parameters": model._parameters_to_json(model.parameters),
        "layout": encoder.layout,
        "columns": encoder.columns,
        "labels": labels.values,
    }
    return header, state


def restore(header: Any, state: Any, subclass: type["Classifier"] | None = None) -> "Classifier":
    """Undo `snapshot`. Sizes reach C only through the constructor and tables, which check them."""
    kind = KINDS.get(header["model"])
    if kind is None:
        raise ValueError(f"it holds an unknown model, {header['model']!r}: upgrade pydynnn")
    model = kind.__new__(subclass or kind)
    kind.__init__(model, **header["parameters"])
    encoder = _core.Encoder(header["layout"], header["columns"])
    model._restore(encoder, _core.Labels().extended(header["labels"]), state)
    return model


def to_bytes(header: dict[str, Any], state: Any) -> bytes:
    return _file.pack(header, state)


def from_bytes(content: bytes, subclass: type["Classifier"] | None = None) -> "Classifier":
    try:
        return restore(*_file.unpack(content), subclass)
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"its header is malformed ({error})") from None


def save(path: str | os.PathLike[str], header: dict[str, Any], state: Any) -> None:
    _file.write_atomically(path, to_bytes(header, state))


def load(path: str | os.PathLike[str]) -> "Classifier":
    """Read a model that `save` wrote. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer format.
    """
    try:
        return from_bytes(_file.read(os.fspath(path)))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None
