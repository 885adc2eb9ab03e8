from libc.math cimport NAN
from libc.string cimport memcpy

from pydynnn._binding.base cimport DN_OK, DN_REGRESS
from pydynnn._binding.c_model cimport *
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels
from pydynnn._binding.last_row cimport LastRow
from pydynnn._binding.lock cimport dn_lock

cdef extern from *:
    const uint32_t NEW_CLASS "UINT32_MAX"  # the number of a label that is no class yet

cdef enum Action:
    DN_PREDICT, DN_LEARN, DN_OBSERVE, DN_REVEAL


# A call for one row or one label.
cdef struct Call:
    Action action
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


cdef inline Call new_call(Action action) noexcept nogil:
    """Field by field, since a `memset` of this size becomes a slow string instruction."""
    cdef Call call
    call.action, call.answers = action, action != DN_LEARN
    call.key, call.target = dn_key(0, 0), dn_target(0.0, 0, 0.0)
    call.time = dn_time(NAN, DN_PLAIN_SECONDS)
    call.coverage = call.value = call.bounds[0] = call.bounds[1] = 0.0
    call.probabilities, call.levels, call.quantiles = NULL, NULL, NULL
    call.outputs, call.label, call.level_count = 0, 0, 0
    return call


cdef inline bint is_ordinary(const dn_model *core, const Call *call, bint any_early) noexcept nogil:
    """Whether a call that changes the model has a good time, and brings no class that it lacks: its
    own label, the default label, or one that came before its row."""
    return not (
        call.target.label == NEW_CLASS
        or dn_model_check_time(core, call.time, call.action == DN_OBSERVE)
        or (core.silence != NULL and not core.learner.classes)
        or (any_early and dn_model_early_class(core, call.key, call.time) < 0)
    )


cdef inline dn_status end_call(dn_model *core, dn_context *context, Call *call) noexcept nogil:
    """Learn or observe the row that was predicted, if the call is to."""
    if call.action == DN_LEARN:
        dn_model_learn(core, context, call.target)
    return dn_model_observe(core, context, call.key) if call.action == DN_OBSERVE else DN_OK


cdef inline void predict_into(const dn_model *core, dn_context *context, Call *call) noexcept nogil:
    """Predict the row that the context has encoded."""
    dn_model_predict_at(core, context, call.time)
    call.label, call.outputs = context.label, context.outputs
    if core.learner.task == DN_REGRESS:
        call.value = dn_model_value(context)
        if call.coverage:
            dn_model_bounds(core, context, call.coverage, call.bounds)
        dn_model_quantiles(core, context, call.levels, call.level_count, call.quantiles)
    elif call.probabilities != NULL:
        memcpy(call.probabilities, context.prediction, context.outputs * sizeof(double))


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

    cdef int check_time(self, dn_time time, bint for_new_row) except -1
    cdef object step(self, dn_context *context, const dn_record *record, label, Call *call,
                     Encoder grown)
    cdef object answer(self, dn_context *context, Call *call)
    cdef Py_ssize_t early_number(self, label) except? 0
    cdef Labels starting_labels(self)
    cdef bint sheds_features(self) noexcept
    cdef Encoder within_budget(self, Encoder base, Encoder grown)
    cdef require_room(self, Encoder encoder, Labels labels)
    cdef grow(self, dn_context *context, Encoder encoder, Labels labels)
