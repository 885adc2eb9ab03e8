# The learners of DiverseEnsemble and DDD. Their Python classes check the parameters.

from libc.stdint cimport uint64_t

from pydynnn._binding.base cimport cbool, check, dn_learner, dn_status, initialise, own_learner
from pydynnn._binding.drift cimport detector_config, dn_detector_config
from pydynnn._binding.model cimport Model
from pydynnn._binding.trainers cimport dn_trainer_spec, read_trainer
from pydynnn._binding.tree cimport dn_tree_limits

initialise()

cdef extern from "papers/diverse_ensemble/ensemble.h" nogil:
    ctypedef struct dn_members:
        pass
    ctypedef struct dn_network_recipe:
        dn_trainer_spec trainer
        size_t hidden, iterations
        double penalty
    ctypedef struct dn_ensemble_settings:
        size_t size
        cbool best_when_calm
        size_t diverse_batches
        float accuracy_weight
        dn_detector_config detector
    dn_status dn_trees_create(size_t, size_t, dn_tree_limits, dn_members **)
    dn_status dn_networks_create(size_t, size_t, const dn_network_recipe *, dn_members **)
    dn_status dn_ensemble_create(const dn_ensemble_settings *, dn_members *, uint64_t,
                                 dn_learner **)
    cbool dn_is_ensemble(const dn_learner *)
    void dn_ensemble_signal_drift(dn_learner *)
    uint64_t dn_ensemble_drifts(const dn_learner *)
    size_t dn_ensemble_serving(const dn_learner *)
    uint64_t dn_ensemble_batch_of(const dn_learner *, size_t)

cdef extern from "papers/ddd/ddd.h" nogil:
    ctypedef struct dn_ddd_settings:
        float high_diversity_lambda
        double old_weight
        dn_detector_config detector
    dn_status dn_ddd_create(const dn_ddd_settings *, uint64_t, dn_learner **)


def ensemble_learner(dict parameters, detector, trainer, uint64_t seed):
    """`detector` may be None, and `trainer` is None for trees."""
    cdef dn_ensemble_settings settings
    settings.size = parameters["size"]
    settings.best_when_calm = parameters["calm"] == "best"
    settings.diverse_batches = parameters["diverse_batches"]
    settings.accuracy_weight = parameters["accuracy_weight"]
    settings.detector.kind = NULL
    if detector is not None:
        settings.detector = detector_config(detector._name, detector._settings)

    cdef size_t slots = parameters["archive"], batch = parameters["batch"]
    cdef dn_members *members = NULL
    cdef dn_network_recipe recipe
    if trainer is None:
        check(dn_trees_create(
            slots, batch, dn_tree_limits(parameters["depth"], parameters["leaf_rows"]), &members
        ))
    else:
        read_trainer(trainer, &recipe.trainer)
        recipe.hidden, recipe.iterations = parameters["hidden"], parameters["iterations"]
        recipe.penalty = parameters["penalty"]
        check(dn_networks_create(slots, batch, &recipe, &members))
    cdef dn_learner *learner = NULL
    check(dn_ensemble_create(&settings, members, seed, &learner))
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


def ensemble_status(Model model not None):
    """Give the number of drifts, and the batches of the members that serve."""
    cdef dn_learner *learner
    model.enter()
    try:
        learner = ensemble_of(model)
        return dn_ensemble_drifts(learner), [
            dn_ensemble_batch_of(learner, rank) for rank in range(dn_ensemble_serving(learner))
        ]
    finally:
        model.leave()


def ddd_learner(float high_diversity_lambda, double old_weight, detector, uint64_t seed):
    cdef dn_ddd_settings settings = dn_ddd_settings(
        high_diversity_lambda, old_weight, detector_config(detector._name, detector._settings)
    )
    cdef dn_learner *learner = NULL
    check(dn_ddd_create(&settings, seed, &learner))
    return own_learner(learner)
