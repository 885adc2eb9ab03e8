"""The public name of `pydynnn.papers.stats`."""

from pydynnn._extras import needed_for

with needed_for("pydynnn.stats"):
    from pydynnn.papers.stats import *  # noqa: F403
    from pydynnn.papers.stats import __all__ as __all__
