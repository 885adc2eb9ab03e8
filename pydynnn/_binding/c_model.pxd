# csrc/model/model.h as Cython sees it. Cimport all of it, as C would include it.

from pydynnn._binding.base cimport dn_learner
from pydynnn._binding.c_row cimport *
from pydynnn._binding.labels cimport dn_key

cdef extern from "model/model.h" nogil:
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
        dn_waiting waiting
        dn_clock clock
        void *silence
        dn_counts counts
        dn_scores scores
        dn_served served
        dn_feature_drift feature_drift
        uint64_t seen, learned, changes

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
    void dn_model_prefetch(const dn_model *, dn_key)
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
