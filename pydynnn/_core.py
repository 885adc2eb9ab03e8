"""The binding to the C core under one name. `_core.pyi` lists what it offers, with the types."""

from pydynnn._binding.base import *
from pydynnn._binding.baselines import *
from pydynnn._binding.batch import *
from pydynnn._binding.calls import *
from pydynnn._binding.diversity import *
from pydynnn._binding.drift import *
from pydynnn._binding.encoder import *
from pydynnn._binding.ensemble import *
from pydynnn._binding.history import *
from pydynnn._binding.labels import *
from pydynnn._binding.model import *
from pydynnn._binding.monitoring import *
from pydynnn._binding.network import *
from pydynnn._binding.network_learner import *
from pydynnn._binding.plan import *
from pydynnn._binding.ranker import *
from pydynnn._binding.records import *
from pydynnn._binding.state import *
from pydynnn._binding.stream import *
