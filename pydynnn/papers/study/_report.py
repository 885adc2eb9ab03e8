"""One self-contained HTML page of text, tables and figures. All text is escaped."""

import base64
import math
from collections.abc import Iterable
from html import escape
from numbers import Integral, Real
from pathlib import Path

from matplotlib.figure import Figure

from pydynnn.papers.study._store import versions

__all__ = ["Report"]

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
figure { margin: 1.5rem 0; overflow-x: auto }
figcaption { color: #555; font-size: .9rem }
img { max-width: 100% }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
.number { text-align: right }
.verdict { padding: .1rem .5rem; border-radius: .3rem; background: #fdeebd }
.holds { background: #cdeccd }
.fails { background: #f8d0cc }
</style>
"""


class Report:
    """Collects a page, and writes it as ``report.html`` with each figure as a PNG beside it."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder = folder
        self._parts = [_HEAD, _tag("title", title), _tag("h1", title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(_tag(f"h{level}", text))

    def text(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def verdict(self, verdict: str, reason: str) -> None:
        """Add a verdict: "holds" shows green, "fails" red and any other amber."""
        colour = verdict if verdict in ("holds", "fails") else ""
        badge = _tag("strong", verdict.capitalize(), f"verdict {colour}")
        self._parts.append(f"<p>{badge} {escape(reason)}</p>")

    def table(
        self,
        header: Iterable[object],
        rows: Iterable[Iterable[object]],
        caption: str = "",
        *,
        digits: int = 3,
    ) -> None:
        """Add a table. Floats get `digits` decimals; None and NaN show as a dash."""
        lines = ["".join(_tag("th", name) for name in header)]
        lines += ["".join(_cell(value, digits) for value in row) for row in rows]
        body = "\n".join(f"<tr>{line}</tr>" for line in lines)
        self._parts.append(f"<figure>{_tag('figcaption', caption)}<table>{body}</table></figure>")

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        """Embed a figure, and save it as `name`.png. The name is never a user's text."""
        path = self._folder / f"{name}.png"
        figure.savefig(path, dpi=100)
        source = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
        image = f'<img src="{source}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{image}{_tag('figcaption', caption)}</figure>")

    def write(self) -> Path:
        """Close the page with the software's versions, write it and return its path."""
        self.heading("Versions")
        self.text(", ".join(f"{name} {version}" for name, version in versions().items()) + ".")
        path = self._folder / "report.html"
        path.write_text("\n".join([*self._parts, "</html>\n"]), "utf-8")
        return path


def _tag(name: str, text: object, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{escape(str(text))}</{name}>"


def _cell(value: object, digits: int) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return _tag("td", "\N{EN DASH}", "number")
    if isinstance(value, Real):
        text = f"{value:,}" if isinstance(value, Integral) else f"{value:.{digits}f}"
        return _tag("td", text, "number")
    return _tag("td", value)
