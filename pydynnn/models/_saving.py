"""From a model to a file or a pickle, and back."""

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from pydynnn import _core, _format, _migrations
from pydynnn._format import Arrays
from pydynnn.models import _file

if TYPE_CHECKING:
    from pydynnn.models.base import Model

MAX_METADATA_BYTES = 1_000_000

# The public classes, by the names that files know them by.
KINDS: dict[str, type["Model"]] = {}


def snapshot(
    model: "Model", metadata: dict[str, Any] | None = None, waiting: bool = True
) -> tuple[dict[str, Any], Arrays]:
    """Give a model's header and state, both from one moment."""
    metadata = model.metadata if metadata is None else json.loads(_metadata_text(metadata))
    encoder, labels, state = model._snapshot(waiting)
    header = {
        "model": model._saved_as,
        "parameters": model._parameters_to_json(model.parameters),
        "encoder": encoder.saved(),
        "labels": labels.values,
        "early_labels": list(model._early_labels) if waiting else [],
        "metadata": metadata,
    }
    return header, state


def _metadata_text(metadata: object) -> str:
    if not isinstance(metadata, dict):
        raise TypeError(f"metadata must be a dict, not {type(metadata).__name__}")
    try:
        text = json.dumps(metadata, allow_nan=False, default=_plain_scalar)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"metadata must hold only what JSON can: {error}") from None
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError(f"metadata takes {len(text):,} bytes, more than {MAX_METADATA_BYTES:,}")
    if json.loads(text) != metadata:
        raise ValueError(
            "metadata would not come back as it is: use str keys, and lists for tuples"
        )
    return text


def _plain_scalar(value: object) -> object:
    if isinstance(value, np.integer | np.floating | np.bool_):
        return value.item()
    raise TypeError(f"{type(value).__name__} is not a str, a number, a list or a dict")


def declared_categories(parameters: dict[str, Any]) -> tuple[Any, ...]:
    """Give the features whose numbers are ids and not amounts."""
    return (*(parameters["categorical"] or ()), *(parameters.get("entities") or ()))


def restore(header: Any, state: Arrays | None, subclass: type["Model"] | None = None) -> "Model":
    """Undo `snapshot`. Sizes reach C only through the constructor and tables, which check them.

    Without a state, only the header is checked, and the result is of no use.
    """
    kind = KINDS.get(header["model"])
    if kind is None:
        raise ValueError(f"it holds an unknown model, {header['model']!r}: upgrade pydynnn")
    model = kind.__new__(subclass or kind)
    kind.__init__(model, **header["parameters"])
    model._metadata = _metadata_text(header.get("metadata", {}))
    encoder = _core.Encoder(
        model._tables()[0].takes_tokens, declared_categories(model.parameters), **header["encoder"]
    )
    labels = _core.Labels().extended(header["labels"])
    model._early_labels = list(_core.Labels().extended(header["early_labels"]).values)
    if state is not None:
        _core.restore(model, encoder, labels, state, tuple(header.get("untrained", ())))
    return model


def decode(content: bytes, subclass: type["Model"] | None = None) -> "Model":
    with _format.distrusting_header():
        header, state = _migrations.upgraded(*_format.unpack(content))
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


def load(path: str | os.PathLike[str]) -> "Model":
    """Read a model that `save` wrote. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer format.
    """
    try:
        return decode(_file.read(os.fspath(path)))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None


def from_bytes(content: bytes | bytearray | memoryview) -> "Model":
    """Do as `load`, for what `to_bytes` gave or a saved file holds."""
    if not isinstance(content, bytes | bytearray | memoryview):
        raise TypeError(f"content must be bytes, not {type(content).__name__}")
    try:
        return decode(bytes(content))
    except ValueError as error:
        raise ValueError(f"cannot load these bytes: {error}") from None
