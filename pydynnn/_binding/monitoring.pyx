# What a running model can say of itself: counters, live scores, drifting features and explanations.

from libc.math cimport NAN, log, sqrt
from libc.string cimport memset

from pydynnn._binding.base cimport check, doubles, initialise
from pydynnn._binding.c_model cimport *
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels
from pydynnn._binding.model cimport DN_PREDICT, Call, Model, new_call
from pydynnn._binding.records cimport Reader, open_reader, read_row

import numpy as np

cdef extern from "model/model.h" nogil:
    enum:
        DN_SCORE_BINS
    ctypedef struct dn_score_sums:
        double labels, weight, hits, log_loss, probability, absolute, squared, squared_deviations
        float by_odds[2][DN_SCORE_BINS]
    void dn_scores_total(const dn_scores *, dn_score_sums *)
    double dn_served_threshold(const dn_served *, size_t label, double rate)
    double dn_column_drift_score(const dn_feature_drift *, size_t column, cbool values)
    double dn_token_drift_score(const dn_feature_drift *, size_t token_feature)
    void dn_context_hide_input(dn_context *, size_t number)

cdef extern from "features/history.h" nogil:
    enum: DN_HISTORY_INPUTS
    ctypedef struct dn_history_row:
        pass
    void dn_history_read(
        const void *history, const dn_learner *, const dn_row *, dn_history_row *, float *inputs
    )
    const void *dn_history_of(const dn_learner *)

initialise()

cdef enum:
    MOST_EXPLAINED = 5000  # features; the time grows as their square
    EXPLAINED_PER_HOLD = 64


def counters(Model model not None):
    model.enter()
    cdef dn_model core = model.core[0]
    model.leave()
    cdef dict counts = core.counts
    counts["expired"] += core.waiting.left_out
    return {
        "seen": core.seen,
        "learned": core.learned,
        "waiting": core.waiting.rows - core.waiting.reported,
        "held": core.waiting.reported,
    } | counts


def drift_count(Model model not None):
    model.enter()
    cdef size_t drifts = model.core.learner.drifts
    model.leave()
    return drifts


cdef dict rare_class_scores(const dn_score_sums *sums, size_t classes):
    """Score the rarer of two classes, from the histograms of their labels."""
    cdef double[2] totals = [0.0, 0.0]
    cdef int label, step
    for label in range(2 * (classes <= 2)):
        for step in range(DN_SCORE_BINS):
            totals[label] += sums.by_odds[label][step]
    cdef int rare = totals[1] <= totals[0], place
    cdef double hits = 0.0, misses = 0.0, precision = 0.0, ordered_pairs = 0.0, here, others
    # From the highest probability of the rare class down. Rows in one bin are in random order.
    for step in range(DN_SCORE_BINS):
        place = DN_SCORE_BINS - 1 - step if rare else step
        here, others = sums.by_odds[rare][place], sums.by_odds[1 - rare][place]
        if here:
            precision += here * (hits + here / 2) / (hits + misses + (here + others) / 2)
        ordered_pairs += others * (hits + here / 2)
        hits, misses = hits + here, misses + others
    cdef double weight = (totals[0] + totals[1]) or NAN
    return {
        "average_precision": precision / (totals[rare] or NAN),
        "auc": ordered_pairs / (totals[0] * totals[1] or NAN),
        "predicted_rate": sums.probability / weight if rare else 1 - sums.probability / weight,
        "actual_rate": totals[rare] / weight,
    }


def live_scores(Model model not None):
    cdef dn_score_sums sums
    model.enter()
    dn_scores_total(&model.core.scores, &sums)
    cdef size_t classes = len(model.labels.values)
    model.leave()
    cdef double weight = sums.weight or NAN
    if not model.regresses:
        scores = {"accuracy": sums.hits / weight, "log_loss": sums.log_loss / weight}
        scores |= rare_class_scores(&sums, classes)
    else:
        scores = {
            "rmse": sqrt(sums.squared / weight),
            "mae": sums.absolute / weight,
            "r2": 1 - sums.squared / (sums.squared_deviations or NAN),
        }
    return scores | {"labels": round(sums.labels)}


cdef Py_ssize_t class_number(Model model, label) except -1:
    if model.regresses:
        raise TypeError("a regressor has no classes, so it takes no label")
    cdef Labels labels = model._tables()[1]
    cdef Py_ssize_t number = labels.find(label)
    if number < 0:
        raise ValueError(f"the model has no class {label!r}; its first are {labels.values[:10]}")
    return number


def served_threshold(Model model not None, label, double rate):
    cdef Py_ssize_t number = class_number(model, label)
    cdef double threshold = NAN
    model.enter()
    if number < len(model.labels.values):  # another thread's `fit` may have replaced the classes
        threshold = dn_served_threshold(&model.core.served, number, rate)
    model.leave()
    return threshold


def feature_drift(Model model not None):
    """Give each feature the highest score of its columns and its field."""
    cdef const dn_feature_drift *drift
    cdef Encoder encoder
    model.enter()
    try:
        drift, encoder = &model.core.feature_drift, model.encoder
        scores = dict.fromkeys(encoder.names, 0.0)
        times = {name for name, kind in encoder.fields if kind == "time"}
        for column, (name, _) in enumerate(encoder.columns):
            # A time stamp always moves, so only its gaps count.
            score = dn_column_drift_score(drift, column, name not in times)
            scores[name] = max(scores[name], score)
        for field, (name, _) in enumerate(encoder.fields):
            if name in scores:
                scores[name] = max(scores[name], dn_token_drift_score(drift, field))
        return scores
    finally:
        model.leave()


cdef double score_row(
    Model model, dn_context *context, const dn_record *record, int label
) except? -1:
    """Give a regressor's value, or the log odds of a class."""
    check(dn_model_encode(model.core, context, record))
    if context.encoded.problem >= DN_WRONG_WIDTH:
        raise ValueError("the model's features changed while a row was being explained")
    dn_model_predict(model.core, context)
    if model.regresses:
        return dn_model_value(context)
    cdef double[2] chances = [1e-12, 1e-12]  # of the other classes, and of this one
    for i in range(<int>context.outputs):
        chances[i == label] += context.prediction[i]
    return log(chances[1] / chances[0])


cdef int occlude(
    Model model, dn_record *record, int label, size_t start, size_t stop, double *contributions
) except -1:
    """Leave out each cell of a range in turn. Numbers past the last are inputs from history."""
    cdef dn_cell *cells = <dn_cell *>record.cells
    cdef uint8_t kind
    cdef int slot
    cdef dn_context *context = model.begin(False, &slot)
    try:
        whole = score_row(model, context, record, label)
        for i in range(start, min(stop, record.count)):
            kind, cells[i].kind = cells[i].kind, DN_CELL_MISSING
            contributions[i] = whole - score_row(model, context, record, label)
            cells[i].kind = kind
        for i in range(max(start, record.count), stop):
            dn_context_hide_input(context, 1 + i - record.count)
            contributions[i] = whole - score_row(model, context, record, label)
    finally:
        dn_context_hide_input(context, 0)
        model.end(slot, hand_over=True)
    return 0


def explain(Model model not None, x, label, dict history_names):
    """Give how much a row's prediction falls without each of its features, and if each input from
    history takes its usual value. Those inputs are left out where they add nothing."""
    cdef Call call = new_call(DN_PREDICT)
    cdef Reader reader
    cdef dn_record record
    cdef list names = []
    cdef size_t start, count
    model.run(x, None, &call)
    if label is not None:
        call.label = class_number(model, label)
    open_reader(&reader, model.text_parts)
    try:
        read_row(&reader, x, &record, names)
        if record.count > MOST_EXPLAINED:
            raise ValueError(f"explain_one takes rows of up to {MOST_EXPLAINED:,} features")
        count = record.count + max(history_names, default=-1) + 1
        parts = np.zeros(count)
        for start in range(0, count, EXPLAINED_PER_HOLD):
            stop = min(count, start + EXPLAINED_PER_HOLD)
            occlude(model, &record, call.label, start, stop, doubles(parts))
        encoder = model._tables()[0]
        if record.kind == DN_RECORD_ARRAY and encoder.layout == "table":
            names = encoder.names
        # A list of numbers has a cell for each of its two readings, and the model uses only one.
        own = {
            name: parts.item(i)
            for i, name in enumerate(names[:record.count])
            if not record.cells[<size_t>i].flags & DN_CELL_TAGS_OR_VECTOR or name in encoder.names
        }
        added = parts[record.count:].tolist()
        return own | {name: added[i] for i, name in history_names.items() if added[i]}
    finally:
        dn_record_buffer_release(&reader.buffer)


def history_inputs(Model model not None):
    """For tests: the inputs from history of the row that the only thread has just predicted."""
    cdef const dn_learner *learner = model.core.learner
    cdef float[DN_HISTORY_INPUTS] inputs
    cdef dn_history_row read
    cdef int slot
    memset(inputs, 0, sizeof(inputs))
    dn_history_read(dn_history_of(learner), learner, &model.begin(False, &slot).row, &read, inputs)
    model.end(slot)
    return inputs
