"""Brings the encoder, the screen for error codes and the search for ids from version 2 to 3."""

from typing import Any

from pydynnn._format import Arrays

_CALENDAR = ("hour", "weekday")


def step(header: dict[str, Any], arrays: Arrays) -> None:
    """Gather the encoder's part of the header, and record how each column has been read."""
    had_tokens = header.pop("tokens", False)
    header.pop("first_format", None)
    columns, fields = header.pop("columns"), header.pop("fields", [])
    if had_tokens:
        columns = [[name, [part] if part in _CALENDAR else part] for name, part in columns]

    # Names may be lists, which no set can hold, so they are compared by their reprs.
    texts = [name for name, kind in fields if kind == "text"]
    texts += [name for name, part in columns if isinstance(part, str | int)]
    with_text = {repr(name): name for name in texts}
    counts = zip(columns, arrays.get("scaler/count", ()), strict=True)
    with_numbers = {repr(name) for (name, part), count in counts if part is None and count > 0}
    tags = [name for name, kind in fields if kind == "tags" and name != ["pydynnn", "tokens"]]
    header["encoder"] = {
        "layout": header.pop("layout"),
        "names": header.pop("names", []),
        "columns": columns,
        "fields": fields,
        "with_text": [*with_text.values(), *tags],
        # Earlier releases took every str as a category, such as "3.5" and "true".
        "as_written": [name for key, name in with_text.items() if key not in with_numbers],
        "folds": not had_tokens,
    }
    header["untrained"] += ["admission/"]
    if not any(path.startswith("screen/") for path in arrays):
        header["untrained"] += ["screen/"]
