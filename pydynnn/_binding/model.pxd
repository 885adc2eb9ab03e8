cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t

from pydynnn._binding.base cimport cbool, dn_learner, dn_status
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels, dn_key
from pydynnn._binding.lock cimport Lock
from pydynnn._binding.state cimport dn_state

cdef extern from "model/batch.h" nogil:
    const uint64_t DN_BATCH_KEYS
    ctypedef struct dn_row:
        double *raw
    ctypedef struct dn_waiting:
        size_t rows
        uint64_t expired, replaced, unknown
    ctypedef struct dn_scaler:
        double *count
    ctypedef struct dn_model:
        dn_learner *learner
        dn_scaler scaler
        dn_waiting waiting
        uint64_t seen, learned
        dn_row row
        double *probabilities
    ctypedef struct dn_batch:
        size_t rows
        const double *raw
        const uint32_t *labels
        const float *weights
        uint64_t delay, first_key
        int32_t *predictions
        double *probabilities

    cbool dn_waiting_has(const dn_waiting *, dn_key)
    dn_status dn_model_create(dn_learner *, size_t, uint64_t, dn_model **)
    void dn_model_destroy(dn_model *)
    cbool dn_model_fits(const dn_model *, size_t, size_t)
    dn_status dn_model_grow(dn_model *, size_t, size_t, const uint32_t *)
    int32_t dn_model_predict(dn_model *, const double *)
    void dn_model_present(dn_model *, const double *)
    void dn_model_learn_presented(dn_model *, uint32_t, float)
    dn_status dn_model_observe(dn_model *, const double *, dn_key)
    cbool dn_model_reveal(dn_model *, dn_key, uint32_t, float)
    void dn_model_measure(dn_model *, const double *)
    void dn_model_serialise(dn_model *, dn_state *)
    dn_status dn_batch_run(dn_model *, const dn_batch *)


cdef class Model:
    cdef dn_model *core
    cdef Encoder encoder
    cdef Labels labels
    cdef cnp.ndarray raw  # the row being encoded
    cdef Lock lock

    cdef int enter(self, bint for_long=*) except -1
    cdef void leave(self) noexcept
    cdef bint enter_to_read(self, bint for_long=*) except -1
    cdef int learn(self, x, y, float weight) except -1
    cdef int32_t keep(self, x, dn_key key) except -2
    cdef bint learn_kept(self, dn_key key, y, float weight) except -1
    cdef add_columns(self, x, Labels coming_labels)
    cdef require_room(self, Encoder encoder, Labels labels)
    cdef grow(self, Encoder encoder, Labels labels)
