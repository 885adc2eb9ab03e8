#include "papers/network_learner/window.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "model/row.h"

dn_status dn_window_create(dn_window *window, dn_task task, size_t capacity, size_t width,
                           const dn_window *narrower) {
    *window = (dn_window){.capacity = capacity, .width = width};
    window->raw = DN_ALLOC(double, capacity *width);
    if (task == DN_REGRESS)
        window->values = DN_ALLOC(double, capacity);
    else
        window->labels = DN_ALLOC(uint32_t, capacity);
    window->weights = DN_ALLOC(float, capacity);
    if (!window->raw || !(window->labels || window->values) || !window->weights)
        return DN_NO_MEMORY;
    if (!narrower) return DN_OK;
    for (size_t row = 0; row < narrower->rows; row++)
        dn_window_add(window, narrower->raw + row * narrower->width, narrower->width,
                      dn_target_at(narrower->labels, narrower->values, narrower->weights, row));
    window->next = narrower->next;
    return DN_OK;
}

void dn_window_release(dn_window *window) {
    dn_free(window->raw);
    dn_free(window->labels);
    dn_free(window->values);
    dn_free(window->weights);
}

void dn_window_serialise(dn_window *window, size_t classes, dn_state *state) {
    dn_state_capacity(state, "capacity", window->capacity);
    dn_state_count(state, "rows", &window->rows, window->capacity);
    dn_state_count(state, "next", &window->next, window->capacity - 1);
    size_t rows = window->rows, cells = rows * window->width;
    dn_state_require(state, rows == window->capacity || rows == window->next);
    if (window->values) dn_state_doubles(state, "values", window->values, rows);
    if (window->labels) dn_state_indices(state, "labels", window->labels, rows, classes);
    dn_state_floats(state, "weights", window->weights, rows);
    if (!dn_state_reals(state, "raw", window->raw, cells)) return;
    for (size_t i = 0; i < rows; i++)
        dn_state_require(state, window->weights[i] > 0.0f &&
                                    (!window->values || fabs(window->values[i]) <= DN_RAW_LIMIT));
    for (size_t i = 0; i < cells; i++)
        dn_state_require(state, !(fabs(window->raw[i]) > DN_RAW_LIMIT));
}

void dn_window_add(dn_window *window, const double *raw, size_t features, dn_target target) {
    size_t row = window->next;
    double *cells = memcpy(window->raw + row * window->width, raw, features * sizeof *raw);
    for (size_t i = features; i < window->width; i++)
        cells[i] = NAN;
    if (window->values) window->values[row] = target.value;
    if (window->labels) window->labels[row] = target.label;
    window->weights[row] = target.weight;
    window->next = (row + 1) % window->capacity;
    window->rows = dn_max(window->rows, row + 1);
}
