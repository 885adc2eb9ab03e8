# The learner behind NetworkClassifier and NetworkRegressor.

from libc.stdint cimport uint32_t, uint64_t

from pydynnn._binding.base cimport (
    DN_OK, check, check_signals, dn_learner, dn_status, doubles, initialise, own_learner
)
from pydynnn._binding.model cimport Model
from pydynnn._binding.network cimport dn_network, dn_network_size, dn_objective_scratch
from pydynnn._binding.thread_pool cimport ThreadPool, dn_thread_pool
from pydynnn._binding.trainers cimport dn_trainer_spec, read_trainer

from pydynnn._binding.plan import encode_for_fit

initialise()

cdef extern from "papers/network_learner/network_learner.h" nogil:
    enum:
        DN_CLASSIFY
        DN_REGRESS
    ctypedef struct dn_network_learner_settings:
        int task
        dn_trainer_spec trainer
        size_t hidden, window, step, iterations
        double penalty
        uint64_t seed
    ctypedef struct dn_dataset:
        size_t rows
        const double *raw
        const uint32_t *labels
        const double *values
        const float *weights
    dn_status dn_network_learner_create(const dn_network_learner_settings *, dn_learner **)
    const dn_network *dn_network_learner_network(const dn_learner *learner)
    dn_status dn_network_learner_fit(
        dn_learner *learner, const dn_dataset *data, size_t iterations, const dn_thread_pool *pool,
        int (*interrupted)() except -1 nogil,
    ) except? DN_OK  # an interruption leaves its exception set

# With fewer rows x weights than this, waking a thread costs more than it saves.
cdef size_t LEAST_SHARED_WORK = 100_000


def network_learner(*, trainer, hidden, window, step, iterations, penalty, seed, regression):
    cdef dn_network_learner_settings settings
    read_trainer(trainer, &settings.trainer)
    settings.task = DN_REGRESS if regression else DN_CLASSIFY
    settings.hidden, settings.window, settings.step = hidden, window, step
    settings.iterations, settings.penalty, settings.seed = iterations, penalty, seed
    cdef dn_learner *learner = NULL
    check(dn_network_learner_create(&settings, &learner))
    return own_learner(learner)


def fit_network(Model model not None, batch, y, const float[::1] weights, size_t iterations, jobs):
    """Fit a new model with a network learner, which no other thread can see."""
    raw, targets = encode_for_fit(model, batch, y)
    cdef dn_learner *learner = model.core.learner
    cdef const dn_network *network = dn_network_learner_network(learner)
    cdef dn_dataset data = dn_dataset(len(raw), doubles(raw), NULL, NULL, &weights[0])
    cdef const uint32_t[::1] labels
    if network.linear:
        data.values = doubles(targets)
    else:
        labels = targets
        data.labels = &labels[0]
    if data.rows * dn_network_size(network) < LEAST_SHARED_WORK:
        jobs = 1
    cdef ThreadPool pool = ThreadPool(jobs, dn_objective_scratch(network))
    cdef dn_status status
    try:
        pool.start()
        with nogil:
            status = dn_network_learner_fit(learner, &data, iterations, &pool.core, check_signals)
    finally:
        pool.stop()
    check(status)
