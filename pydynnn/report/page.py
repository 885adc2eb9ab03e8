"""The one way to build HTML. A page is a tree, so a user's text can only ever be text in it."""

import base64
import io
import math
import os
import re
from collections.abc import Iterable
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

from pydynnn._text import replacing_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def tag(name: str, /, *content: Element | str | None, kind: str = "", **attributes: str) -> Element:
    """Make an element. `kind` is its CSS class, and None among the content is left out."""
    element = Element(name, attributes | ({"class": kind} if kind else {}))
    for item in content:
        if isinstance(item, str):
            text = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", item)
            if len(element):
                element[-1].tail = text
            else:
                element.text = text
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
    with replacing_text(path) as file:
        file.write(f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n")


class Report:
    """Collects a page piece by piece, and writes it as ``report.html`` in `folder`, with each
    figure as a PNG beside it."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder, self._title = folder, title
        self._sections = [tag("div")]

    def heading(self, text: str, level: int = 2) -> None:
        if level == 2:
            self._sections.append(tag("section"))
        self._sections[-1].append(tag(f"h{level}", text))

    def text(self, text: str) -> None:
        self._sections[-1].append(tag("p", text))

    def verdict(self, verdict: str, reason: str) -> None:
        """Add a verdict: "holds" shows green, "fails" red and any other amber."""
        kind = f"verdict {verdict}" if verdict in ("holds", "fails") else "verdict"
        badge = tag("strong", verdict.capitalize(), kind=kind)
        self._sections[-1].append(tag("p", badge, f" {reason}"))

    def table(
        self,
        header: Iterable[object],
        rows: Iterable[Iterable[object]],
        caption: str = "",
        *,
        digits: int = 3,
    ) -> None:
        """Add a table. Floats get `digits` decimals; None and NaN show as a dash."""
        cells = ([_spelled(value, digits) for value in row] for row in rows)
        content = tag("figcaption", caption), table(map(str, header), cells, "wraps")
        self._sections[-1].append(tag("figure", *content))

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        """Embed a figure, and save it as `name`.png. The name is never a user's text."""
        path = self._folder / f"{name}.png"
        figure.savefig(path, dpi=100)
        source = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
        picture = tag("img", src=source, alt=caption)
        self._sections[-1].append(tag("figure", picture, tag("figcaption", caption)))

    def write(self, footer: str = "") -> Path:
        path = self._folder / "report.html"
        write_page(path, self._title, *self._sections, tag("footer", tag("p", footer)))
        return path


def _spelled(value: object, digits: int) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "\N{EN DASH}"
    if isinstance(value, Real):
        return f"{value:,}" if isinstance(value, Integral) else f"{value:.{digits}f}"
    return str(value)
