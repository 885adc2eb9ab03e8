from libc.stdint cimport uint64_t

from pydynnn._binding.base cimport dn_status
from pydynnn._binding.network cimport dn_network, dn_objective

cdef extern from "papers/trainers/trainer.h" nogil:
    enum:
        DN_MAX_SETTINGS
    ctypedef struct dn_trainer_kind:
        const char *settings[DN_MAX_SETTINGS]
    ctypedef struct dn_trainer_spec:
        const dn_trainer_kind *kind
        double settings[DN_MAX_SETTINGS]
    ctypedef struct dn_trainer_needs:
        size_t points, steps, scores
    ctypedef struct dn_random:
        uint64_t state
    ctypedef struct dn_trainer:
        dn_trainer_needs needs
        dn_network network
        size_t size, stride
        float *best
        float *points
        float *steps
        double best_value
        double *scores
        dn_random random
    const dn_trainer_kind *dn_trainer_kind_named(const char *name)
    dn_status dn_trainer_create(
        const dn_trainer_spec *spec, const dn_network *network, uint64_t seed, dn_trainer **trainer
    )
    void dn_trainer_free(dn_trainer *trainer)
    void dn_trainer_notify(dn_trainer *trainer)
    void dn_trainer_run(dn_trainer *trainer, dn_objective *objective, size_t iterations)


# Inline, so that the kind is that of the calling module's copy of the core.
cdef inline int read_trainer(trainer, dn_trainer_spec *spec) except -1:
    """Fill `spec` from a `pydynnn.trainers.Trainer`, which has validated itself."""
    spec.kind = dn_trainer_kind_named(trainer.name.encode())
    if spec.kind == NULL:
        raise ValueError(f"the core has no trainer called {trainer.name!r}")
    cdef int i
    for i in range(<int>DN_MAX_SETTINGS):
        if spec.kind.settings[i] == NULL:
            spec.settings[i] = 0.0
        else:
            spec.settings[i] = trainer._number(spec.kind.settings[i].decode())
    return 0
