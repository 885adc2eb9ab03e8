# The learner behind NetworkClassifier.

cdef extern from "learners/network/learner.h" nogil:
    ctypedef struct dn_network_learner_settings:
        dn_trainer_spec trainer
        size_t hidden, window, step, iterations
        double penalty
        uint64_t seed
    ctypedef struct dn_dataset:
        size_t rows
        const double *raw
        const uint32_t *labels
        const float *weights
    dn_status dn_network_learner_create(const dn_network_learner_settings *, dn_learner **)
    const dn_network *dn_network_learner_network(const dn_learner *learner)
    dn_status dn_network_learner_fit(
        dn_learner *learner, const dn_dataset *data, size_t iterations, const dn_thread_pool *crew,
        int (*interrupted)() except -1 nogil,
    ) except? DN_OK  # an interruption leaves its exception set

# With fewer rows x weights than this, waking a thread costs more than it saves.
cdef size_t LEAST_SHARED_WORK = 100_000


def windowed_learner(*, trainer, hidden, window, step, iterations, penalty, seed):
    cdef dn_network_learner_settings settings
    read_trainer(trainer, &settings.trainer)
    settings.hidden, settings.window, settings.step = hidden, window, step
    settings.iterations, settings.penalty, settings.seed = iterations, penalty, seed
    cdef dn_learner *learner = NULL
    check(dn_network_learner_create(&settings, &learner))
    return own_learner(learner)


def fit_windowed(Model model not None, batch, y, const float[::1] weights, size_t iterations, jobs):
    """Fit a new model with a windowed learner, which no other thread can see."""
    raw, labels = encode_for_fit(model, batch, y)
    cdef const uint32_t[::1] numbers = labels
    cdef dn_dataset data = dn_dataset(len(raw), doubles(raw), &numbers[0], &weights[0])
    cdef dn_learner *learner = model.classifier.learner
    cdef const dn_network *network = dn_network_learner_network(learner)
    if data.rows * dn_network_size(network) < LEAST_SHARED_WORK:
        jobs = 1
    cdef Crew crew = Crew(jobs, dn_objective_scratch(network))
    cdef dn_status status
    try:
        crew.summon()
        with nogil:
            status = dn_network_learner_fit(learner, &data, iterations, &crew.crew, check_signals)
    finally:
        crew.dismiss()
    check(status)
