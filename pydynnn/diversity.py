"""The public name of `pydynnn.papers.diversity`."""

from pydynnn.papers.diversity import *  # noqa: F403
from pydynnn.papers.diversity import __all__ as __all__
