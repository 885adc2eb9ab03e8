# The learners of DiverseEnsemble and DDD. Their Python classes check the parameters.

from libc.stdint cimport uint64_t

from pydynnn._binding.base cimport cbool, check, dn_learner, dn_status, initialise, own_learner
from pydynnn._binding.model cimport Model
from pydynnn._binding.papers cimport detector_of, dn_detector, dn_trainer_spec, spec_of

initialise()

cdef extern from "papers/diverse_ensemble/ensemble.h" nogil:
    ctypedef struct dn_ensemble_settings:
        size_t size, diverse_batches
        cbool best_when_calm
        float accuracy_weight
        uint64_t seed
    ctypedef struct dn_member_settings:
        size_t archive, batch, depth, leaf_rows, hidden, iterations
        double penalty
    ctypedef struct dn_member:
        uint64_t batch
    dn_status dn_ensemble_create(const dn_ensemble_settings *, const dn_member_settings *,
                                 const dn_trainer_spec *, const dn_detector *, dn_learner **)
    cbool dn_is_ensemble(const dn_learner *)
    void dn_ensemble_signal_drift(dn_learner *)
    const dn_member *dn_ensemble_serving(const dn_learner *, size_t rank)

cdef extern from "papers/ddd/ddd.h" nogil:
    ctypedef struct dn_ddd_settings:
        float high_diversity_lambda
        double old_weight
        dn_detector detector
    dn_status dn_ddd_create(const dn_ddd_settings *, uint64_t, dn_learner **)


def ensemble_learner(dict parameters, detector, trainer):
    """`detector` may be None, and `trainer` is None for trees."""
    cdef dn_ensemble_settings settings = parameters
    cdef dn_member_settings members = parameters
    cdef dn_trainer_spec spec = spec_of(trainer)
    cdef dn_detector watcher = detector_of(detector)
    cdef dn_learner *learner = NULL
    check(dn_ensemble_create(&settings, &members, &spec, &watcher, &learner))
    return own_learner(learner)


cdef dn_learner *ensemble_of(Model model) except NULL:
    if not dn_is_ensemble(model.core.learner):
        raise TypeError("the model is not a DiverseEnsemble")
    return model.core.learner


def ensemble_signal_drift(Model model not None):
    model.enter()
    try:
        dn_ensemble_signal_drift(ensemble_of(model))
    finally:
        model.leave()


def ensemble_members(Model model not None):
    """Give the batches of the members that serve."""
    batches = []
    model.enter()
    try:
        while dn_ensemble_serving(ensemble_of(model), len(batches)) != NULL:
            batches.append(dn_ensemble_serving(ensemble_of(model), len(batches)).batch)
    finally:
        model.leave()
    return batches


def ddd_learner(float high_diversity_lambda, double old_weight, detector not None, uint64_t seed):
    cdef dn_ddd_settings settings = [high_diversity_lambda, old_weight, detector_of(detector)]
    cdef dn_learner *learner = NULL
    check(dn_ddd_create(&settings, seed, &learner))
    return own_learner(learner)
