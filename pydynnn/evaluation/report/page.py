"""The parts of the page. It is built as a tree, so a user's text can only ever be text in it."""

import base64
import io
import os
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def tag(name: str, /, *content: Element | str | None, kind: str = "", **attributes: str) -> Element:
    """Make an element. `kind` is its CSS class, and None among the content is left out."""
    element = Element(name, attributes | ({"class": kind} if kind else {}))
    for item in content:
        if isinstance(item, str):
            element.text = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", item)
        elif item is not None:
            element.append(item)
    return element


def short(text: object, most: int = 60) -> str:
    """Cut a user's text to a length that leaves the layout whole."""
    whole = str(text)
    return whole if len(whole) <= most else whole[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def section(heading: str, purpose: str, *content: Element | None) -> Element:
    return tag("section", tag("h2", heading), tag("p", purpose), *content)


def table(
    header: Iterable[str], rows: Iterable[Iterable[Element | str]], kind: str = ""
) -> Element:
    """Make a table whose first column names the rows. A cell that is an element is a ``td``."""
    body = tag("tbody")
    for name, *cells in rows:
        filled = (tag("td", cell) if isinstance(cell, str) else cell for cell in cells)
        body.append(tag("tr", tag("th", name, scope="row"), *filled))
    head = tag("thead", tag("tr", *(tag("th", title, scope="col") for title in header)))
    return tag("div", tag("table", head, body, kind=kind), kind="scroll")


def image(figure: Figure, description: str) -> Element:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    source = "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
    return tag("img", src=source, alt=description)


def write_page(path: str | os.PathLike[str], title: str, *content: Element | None) -> None:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        tag("title", title),
        tag("style", resources.files(__package__).joinpath("style.css").read_text("utf-8")),
    )
    page = tag("html", head, tag("body", tag("main", tag("h1", title), *content)), lang="en")
    Path(path).write_text(f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n", "utf-8")
