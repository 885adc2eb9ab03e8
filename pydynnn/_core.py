"""The binding to the C core under one name. `_core.pyi` gives the types."""

from pydynnn._binding.base import (
    VERSION,
    Learner,
    active_isa,
    active_lanes,
    supported_isas,
    use_isa,
)
from pydynnn._binding.baselines import running_majority
from pydynnn._binding.batch import BatchRun, EventRun
from pydynnn._binding.calls import ClassifierCalls, RegressorCalls, SharedCalls
from pydynnn._binding.diversity import YULE_MAX_ROWS, Tree, search_ensemble, yule_q
from pydynnn._binding.drift import Detector
from pydynnn._binding.encoder import MAX_COLUMNS, Encoder
from pydynnn._binding.ensemble import (
    ddd_learner,
    ensemble_learner,
    ensemble_members,
    ensemble_signal_drift,
)
from pydynnn._binding.history import history_status, series_status
from pydynnn._binding.labels import MAX_CLASSES, Labels
from pydynnn._binding.model import Model
from pydynnn._binding.monitoring import (
    counters,
    drift_count,
    explain,
    feature_drift,
    history_inputs,
    live_scores,
    served_threshold,
)
from pydynnn._binding.network import (
    LANES,
    MAX_HIDDEN,
    Objective,
    Training,
    network_outputs,
    run_scenario,
    split_window,
)
from pydynnn._binding.network_learner import MAX_JOBS, fit_network, network_learner
from pydynnn._binding.plan import encode_for_fit, plan_batch
from pydynnn._binding.ranker import RankerCalls, Shown, ranker_learner
from pydynnn._binding.records import plain_names
from pydynnn._binding.state import adopt, restore, snapshot
from pydynnn._binding.stream import POOL_PARTS, pool_learner
