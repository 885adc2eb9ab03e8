#include "papers/window.h"

#include <math.h>
#include <string.h>

dn_window dn_window_widened(dn_arena *arena, const dn_window *narrower, size_t capacity,
                            size_t width) {
    dn_window window = {.capacity = capacity, .width = width};
    window.raw = DN_NEW(arena, double, (capacity * width));
    window.labels = DN_NEW(arena, uint32_t, capacity);
    window.values = DN_NEW(arena, double, capacity);
    window.weights = DN_NEW(arena, float, capacity);
    for (size_t row = 0; !arena->status && row < narrower->rows; row++) {
        dn_target target = {narrower->values[row], narrower->labels[row], narrower->weights[row]};
        dn_window_add(&window, narrower->raw + row * narrower->width, narrower->width, target);
    }
    window.next = narrower->next;
    return window;
}

void dn_window_serialise(dn_window *window, const dn_learner *learner, size_t features,
                         dn_state *state) {
    dn_state_capacity(state, "capacity", window->capacity);
    if (learner->task == DN_REGRESS)
        dn_state_doubles(state, "values", window->values, window->rows);
    else
        dn_state_indices(state, "labels", window->labels, window->rows, learner->classes);
    dn_state_floats(state, "weights", window->weights, window->rows);
    for (size_t row = 0; row < window->rows; row++) {
        double *cells = window->raw + row * window->width;
        bool sound = dn_state_reals(state, "raw", cells, features) && window->weights[row] > 0 &&
                     window->weights[row] <= DN_MAX_WEIGHT;
        sound &= learner->task != DN_REGRESS || fabs(window->values[row]) <= DN_RAW_LIMIT;
        for (size_t i = 0; i < features; i++)
            sound &= !(fabs(cells[i]) > DN_RAW_LIMIT);
        for (size_t i = features; state->loading && i < window->width; i++)
            cells[i] = NAN;
        if (!dn_state_require(state, sound)) return;
    }
}

void dn_window_add(dn_window *window, const double *raw, size_t features, dn_target target) {
    size_t row = window->next;
    double *cells = memcpy(window->raw + row * window->width, raw, features * sizeof *raw);
    for (size_t i = features; i < window->width; i++)
        cells[i] = NAN;
    window->values[row] = target.value;
    window->labels[row] = target.label;
    window->weights[row] = target.weight;
    window->next = row + 1 < window->capacity ? row + 1 : 0;
    window->rows = dn_max(window->rows, row + 1);
}

dn_examples dn_window_rows(const dn_window *window, const dn_learner *learner, size_t first,
                           size_t count) {
    return (dn_examples){.count = count,
                         .features = learner->features,
                         .classes = learner->classes,
                         .stride = window->width,
                         .rows = window->raw + first * window->width,
                         .labels = window->labels + first,
                         .values = window->values + first,
                         .weights = window->weights + first};
}
