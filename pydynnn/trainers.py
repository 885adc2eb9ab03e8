"""The public name of `pydynnn.papers.trainers`."""

from pydynnn.papers.trainers import *  # noqa: F403
from pydynnn.papers.trainers import __all__ as __all__
