#include "papers/network_learner/history.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "model/row.h"

dn_status dn_history_create(dn_history *history, dn_task task, size_t capacity, size_t width,
                            const dn_history *narrower) {
    *history = (dn_history){.capacity = capacity, .width = width};
    history->raw = DN_ALLOC(double, capacity *width);
    if (task == DN_REGRESS)
        history->values = DN_ALLOC(double, capacity);
    else
        history->labels = DN_ALLOC(uint32_t, capacity);
    history->weights = DN_ALLOC(float, capacity);
    if (!history->raw || !(history->labels || history->values) || !history->weights)
        return DN_NO_MEMORY;
    if (!narrower) return DN_OK;
    for (size_t row = 0; row < narrower->rows; row++)
        dn_history_add(history, narrower->raw + row * narrower->width, narrower->width,
                       dn_target_at(narrower->labels, narrower->values, narrower->weights, row));
    history->next = narrower->next;
    return DN_OK;
}

void dn_history_release(dn_history *history) {
    dn_free(history->raw);
    dn_free(history->labels);
    dn_free(history->values);
    dn_free(history->weights);
}

void dn_history_serialise(dn_history *history, size_t classes, dn_state *state) {
    dn_state_capacity(state, "capacity", history->capacity);
    dn_state_count(state, "rows", &history->rows, history->capacity);
    dn_state_count(state, "next", &history->next, history->capacity - 1);
    size_t rows = history->rows, cells = rows * history->width;
    dn_state_require(state, rows == history->capacity || rows == history->next);
    if (history->values) dn_state_doubles(state, "values", history->values, rows);
    if (history->labels) dn_state_indices(state, "labels", history->labels, rows, classes);
    dn_state_floats(state, "weights", history->weights, rows);
    if (!dn_state_reals(state, "raw", history->raw, cells)) return;
    for (size_t i = 0; i < rows; i++)
        dn_state_require(state, history->weights[i] > 0.0f &&
                                    (!history->values || fabs(history->values[i]) <= DN_RAW_LIMIT));
    for (size_t i = 0; i < cells; i++)
        dn_state_require(state, !(fabs(history->raw[i]) > DN_RAW_LIMIT));
}

void dn_history_add(dn_history *history, const double *raw, size_t features, dn_target target) {
    size_t row = history->next;
    double *cells = memcpy(history->raw + row * history->width, raw, features * sizeof *raw);
    for (size_t i = features; i < history->width; i++)
        cells[i] = NAN;
    if (history->values) history->values[row] = target.value;
    if (history->labels) history->labels[row] = target.label;
    history->weights[row] = target.weight;
    history->next = (row + 1) % history->capacity;
    history->rows = dn_max(history->rows, row + 1);
}
