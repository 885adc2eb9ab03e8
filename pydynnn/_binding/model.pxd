from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from pydynnn._binding.base cimport cbool, dn_learner, dn_status
from pydynnn._binding.encoder cimport Encoder, dn_admission, dn_encoded, dn_schema
from pydynnn._binding.labels cimport Labels, dn_key
from pydynnn._binding.last_row cimport LastRow
from pydynnn._binding.lock cimport dn_lock
from pydynnn._binding.records cimport DN_PLAIN_SECONDS, dn_record, dn_time
from pydynnn._binding.state cimport dn_state
from pydynnn._binding.values cimport dn_cell

cdef extern from "model/batch.h" nogil:
    enum: DN_MOST_UNTIMED_ROWS
    const uint64_t DN_BATCH_KEYS
    ctypedef struct dn_target:
        double value
        uint32_t label
        float weight
    ctypedef struct dn_row:
        double *raw
    ctypedef struct dn_context:
        dn_encoded encoded, presented
        dn_row row
        double *prediction
        size_t outputs
        int32_t label
        uint64_t predictions, predicted_at
    ctypedef struct dn_waiting:
        size_t rows, reported
        uint64_t left_out
    ctypedef struct dn_counts:
        uint64_t timed_out, expired, replaced, duplicates, discarded, unknown, early, corrected
    ctypedef struct dn_scaler:
        double *count
    ctypedef enum dn_time_problem:
        DN_GOOD_TIME, DN_TIME_NEEDED, DN_TIME_OUT_OF_RANGE, DN_ZONES_MIXED
    ctypedef struct dn_clock:
        double timeout, latest
    ctypedef struct dn_screen:
        pass
    ctypedef struct dn_scores:
        pass
    ctypedef struct dn_served:
        pass
    ctypedef struct dn_feature_drift:
        pass
    ctypedef struct dn_model_settings:
        size_t most_waiting
        uint64_t most_age
        double timeout
        cbool has_default
        double default_value
    ctypedef struct dn_model:
        dn_learner *learner
        dn_admission admission
        dn_screen screen
        dn_scaler scaler
        dn_waiting waiting
        dn_clock clock
        dn_counts counts
        dn_scores scores
        dn_served served
        dn_feature_drift feature_drift
        uint64_t seen, learned, changes
    ctypedef struct dn_model_snapshot:
        pass

    ctypedef enum dn_action:
        DN_PREDICT, DN_LEARN, DN_OBSERVE
    ctypedef struct dn_targets:
        const uint32_t *classes
        const double *values
        const float *weights
    ctypedef struct dn_batch:
        dn_action action
        size_t rows, reveals, stride, row, reveal
        const dn_record *records
        dn_targets targets
        const double *times
        const double *reveal_times
        uint64_t first_key
        int64_t first_row
        const int64_t *before
        const uint64_t *keys
        int32_t *classes
        double *probabilities
        double *values
        double *bounds
        double coverage
        double *quantiles
        const double *levels
        size_t level_count

    dn_status dn_model_create(dn_learner *, const dn_schema *, dn_model_settings *, dn_model **)
    void dn_model_destroy(dn_model *)
    dn_context *dn_model_context(dn_model *, size_t number)
    double dn_model_bytes_at(const dn_model *, const dn_schema *, size_t classes)
    double dn_model_most_bytes(const dn_model *)
    double dn_model_bytes(const dn_model *)
    dn_status dn_model_grow(dn_model *, dn_context *, const dn_schema *, size_t, const uint32_t *)
    dn_status dn_model_encode(const dn_model *, dn_context *, const dn_record *)
    void dn_model_predict(const dn_model *, dn_context *)
    void dn_model_predict_at(const dn_model *, dn_context *, dn_time)
    void dn_model_learn(dn_model *, dn_context *, dn_target)
    dn_status dn_model_observe(dn_model *, dn_context *, dn_key)
    double dn_model_value(const dn_context *)
    void dn_model_bounds(const dn_model *, const dn_context *, double coverage, double *bounds)
    void dn_model_quantiles(const dn_model *, const dn_context *, const double *, size_t, double *)
    dn_status dn_model_measure(dn_model *, dn_context *, const double *raw)
    void dn_screen_apply(const dn_screen *, size_t features, const double *given, double *raw)
    dn_time_problem dn_model_check_time(const dn_model *, dn_time, cbool for_new_row)
    cbool dn_model_advance(dn_model *, dn_context *, dn_time, size_t most_rows)
    cbool dn_model_awaits(const dn_model *, dn_key, dn_time)
    cbool dn_model_reveal(dn_model *, dn_context *, dn_key, dn_target, dn_time)
    int32_t dn_model_early_class(const dn_model *, dn_key, dn_time)
    void dn_model_set_early_class(dn_model *, dn_key, uint32_t label)
    cbool dn_model_discard(dn_model *, dn_key)
    int64_t dn_model_forget(dn_model *, dn_context *, const dn_cell *)
    void dn_model_begin_saving(dn_model *, cbool with_waiting, dn_model_snapshot *, dn_state *)
    void dn_model_end_saving(dn_model_snapshot *, dn_state *)
    void dn_model_load(dn_model *, dn_state *)
    dn_status dn_batch_run(dn_model *, dn_context *, dn_batch *)
    cbool dn_batch_is_at_reveal(const dn_batch *)

cdef enum:
    MOST_CLASSES = 2000


# One row's call.
cdef struct Call:
    dn_action action
    dn_key key
    dn_time time
    dn_target target
    bint answers  # whether the caller wants the prediction, which then fills the rest
    double coverage  # or 0 for no bounds
    double *probabilities  # MOST_CLASSES long, or NULL
    size_t outputs
    int32_t label
    double value
    double bounds[2]
    const double *levels
    double *quantiles
    size_t level_count


cdef inline Call new_call(dn_action action) noexcept nogil:
    cdef Call call
    memset(&call, 0, sizeof(call))
    call.action, call.answers = action, action != DN_LEARN
    call.time = dn_time(NAN, DN_PLAIN_SECONDS)
    return call


cdef class Model:
    cdef dn_lock *lock
    # Fixed before any other thread sees the model.
    cdef bint regresses, shares_reads
    cdef int text_parts  # what a reader must give of each text
    cdef Labels first_labels  # the default label alone, or None
    cdef LastRow last_row
    # Under the lock.
    cdef dn_model *core
    cdef Encoder encoder
    cdef Labels labels
    cdef public list _early_labels  # that came before their rows, and were not classes then

    cdef int enter(self) except -1
    cdef void leave(self) noexcept
    cdef dn_context *begin(self, bint writes, int *slot) except NULL
    cdef void end(self, int slot, bint hand_over=*) noexcept

    cdef object checked_label(self, y, double weight, dn_target *target)
    cdef object run(self, x, label, Call *call)
    cdef bint learn_last_row(self, label, dn_target target) except -1
    cdef bint run_reveal(self, dn_key key, label, dn_target target, dn_time time) except -1

    cdef object step(self, dn_context *context, const dn_record *record, label, Call *call,
                     Encoder grown)
    cdef object answer(self, dn_context *context, Call *call)
    cdef Py_ssize_t early_number(self, label) except? 0
    cdef Labels labels_with(self, label)
    cdef bint sheds_features(self) noexcept
    cdef Encoder within_budget(self, Encoder base, Encoder grown)
    cdef require_room(self, Encoder encoder, Labels labels)
    cdef grow(self, dn_context *context, Encoder encoder, Labels labels)
