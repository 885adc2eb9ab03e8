# What the modules of the papers' methods share. The functions are inline, so that a kind comes from
# the calling module's copy of the core.

from libc.stdint cimport uint32_t

from pydynnn._binding.base cimport cbool, dn_status
from pydynnn._binding.state cimport dn_state

cdef extern from "base/arena.h" nogil:
    ctypedef struct dn_arena:
        dn_status status
    void *dn_arena_take(dn_arena *arena, size_t count, size_t size)
    void dn_arena_release(dn_arena *arena)

cdef extern from "drift/detector.h" nogil:
    ctypedef enum dn_signal:
        DN_CALM, DN_WARNING, DN_RISE, DN_FALL
    ctypedef struct dn_detector_kind:
        cbool binary
        size_t state_size
    ctypedef struct dn_detector:
        const dn_detector_kind *kind
        double *settings
        void *state
    const dn_detector_kind *dn_detector_kind_named(const char *name)
    dn_signal dn_detector_update(dn_detector *detector, double value)
    void dn_detector_reset(dn_detector *detector)
    void dn_detector_serialise(dn_detector *detector, dn_state *saved)

cdef extern from "papers/trainers/trainer.h" nogil:
    enum: DN_MAX_SETTINGS
    ctypedef struct dn_network:
        size_t inputs, hidden, outputs
        cbool linear
    size_t dn_network_size(const dn_network *network)
    size_t dn_objective_scratch(const dn_network *network)
    ctypedef struct dn_trainer_kind:
        const char *settings[DN_MAX_SETTINGS]
    ctypedef struct dn_trainer_spec:
        const dn_trainer_kind *kind
        double settings[DN_MAX_SETTINGS]
    const dn_trainer_kind *dn_trainer_kind_named(const char *name)

cdef extern from "papers/window.h" nogil:
    ctypedef struct dn_examples:
        size_t count, features, classes, stride
        const double *rows
        const uint32_t *labels
        const double *values
        const float *weights


cdef inline dn_detector detector_of(detector) except *:
    """Give a `pydynnn.drift.Detector`'s kind and settings, without a state. None has no kind."""
    cdef dn_detector found
    found.kind, found.state = NULL, NULL
    if detector is not None:
        found.kind = dn_detector_kind_named(detector._name.encode())
        if found.kind == NULL:
            raise ValueError(f"the core has no detector called {detector._name!r}")
        for i, value in enumerate(detector._settings.values()):
            found.settings[i] = value
    return found


cdef inline dn_trainer_spec spec_of(trainer) except *:
    """Convert a `pydynnn.trainers.Trainer`, which has validated itself. None has no kind."""
    cdef dn_trainer_spec spec
    spec.kind = NULL
    if trainer is not None:
        spec.kind = dn_trainer_kind_named(trainer.name.encode())
        if spec.kind == NULL:
            raise ValueError(f"the core has no trainer called {trainer.name!r}")
        for i in range(<int>DN_MAX_SETTINGS):
            name = spec.kind.settings[i]
            spec.settings[i] = 0 if name == NULL else trainer._number(name.decode())
    return spec
