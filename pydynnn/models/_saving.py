"""From a model to a file or a pickle, and back."""

import json
import os
from typing import TYPE_CHECKING, Any

from pydynnn import _core, _format
from pydynnn._format import Arrays
from pydynnn.models import _file

if TYPE_CHECKING:
    from pydynnn.models.base import Classifier

# The public classes, by the names that files know them by.
KINDS: dict[str, type["Classifier"]] = {}


def snapshot(model: "Classifier") -> tuple[dict[str, Any], Arrays]:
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


def restore(
    header: Any, state: Arrays | None, subclass: type["Classifier"] | None = None
) -> "Classifier":
    """Undo `snapshot`. Sizes reach C only through the constructor and tables, which check them.

    Without a state, only the header is checked, and the result is of no use.
    """
    kind = KINDS.get(header["model"])
    if kind is None:
        raise ValueError(f"it holds an unknown model, {header['model']!r}: upgrade pydynnn")
    model = kind.__new__(subclass or kind)
    kind.__init__(model, **header["parameters"])
    encoder = _core.Encoder(header["layout"], header["columns"])
    labels = _core.Labels().extended(header["labels"])
    if state is not None:
        model._restore(encoder, labels, state)
    return model


def to_bytes(header: dict[str, Any], state: Arrays) -> bytes:
    return _format.pack(header, state)


def from_bytes(content: bytes, subclass: type["Classifier"] | None = None) -> "Classifier":
    with _format.distrusting_header():
        header, state = _format.upgraded(*_format.unpack(content))
        del content  # a migration has copied it, and the model is yet to be filled
        return restore(header, state, subclass)


def save(path: str | os.PathLike[str], header: dict[str, Any], state: Arrays) -> None:
    # The core has checked the state as loading will. This does the same for the header.
    try:
        with _format.distrusting_header():
            restore(json.loads(json.dumps(header, allow_nan=False)), None)
    except ValueError as error:
        raise ValueError(f"cannot save to {os.fspath(path)}: it would not load: {error}") from None
    with _file.replacing(path) as file:
        _format.write(file, header, state)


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
