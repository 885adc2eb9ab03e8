/* Growing and saving a screen. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "model/row.h"
#include "row/screen.h"

enum { ARRAYS = 5 };

static double **array(dn_screen *screen, int index) {
    double **const all[ARRAYS] = {&screen->safe_low, &screen->safe_high, &screen->block_sum,
                                  &screen->block_steps, &screen->measured};
    return all[index];
}

dn_status dn_screen_reserve(dn_screen *screen, size_t features) {
    if (features <= screen->capacity) return DN_OK;
    dn_screen larger = *screen;
    larger.capacity = dn_padded(dn_max(features, screen->capacity + screen->capacity / 4));
    bool allocated = (larger.columns = DN_ALLOC(dn_screen_column, larger.capacity));
    for (int i = 0; i < ARRAYS; i++)
        allocated &= (*array(&larger, i) = DN_ALLOC(double, larger.capacity)) != NULL;
    if (!allocated) {
        dn_screen_release(&larger);
        return DN_NO_MEMORY;
    }
    if (screen->features) {
        memcpy(larger.columns, screen->columns, screen->features * sizeof *larger.columns);
        for (int i = 0; i < ARRAYS; i++)
            memcpy(*array(&larger, i), *array(screen, i), screen->features * sizeof(double));
    }
    dn_screen_release(screen);
    *screen = larger;
    return DN_OK;
}

void dn_screen_clear(dn_screen *screen, size_t feature) {
    screen->columns[feature] =
        (dn_screen_column){.low = 1.0, .high = -1.0, .previous = NAN, .witness = NAN};
    screen->block_sum[feature] = screen->block_steps[feature] = 0.0;
    dn_screen_set_bounds(screen, feature);
}

void dn_screen_grow(dn_screen *screen, size_t features) {
    while (screen->features < features)
        dn_screen_clear(screen, screen->features++);
}

void dn_screen_release(dn_screen *screen) {
    dn_free(screen->columns);
    for (int i = 0; i < ARRAYS; i++)
        dn_free(*array(screen, i));
}

static void serialise_column(dn_screen_column *column, dn_state *state) {
    dn_state_doubles(state, "low", &column->low, 1);
    dn_state_doubles(state, "high", &column->high, 1);
    dn_state_require(state, fmax(fabs(column->low), fabs(column->high)) <= DN_RAW_LIMIT);
    dn_state_bool(state, "continuous", &column->continuous);
    dn_state_bytes(state, "patience", &column->patience, 1);
    dn_state_bool(state, "on_trial", &column->on_trial);
    dn_state_bytes(state, "run", &column->run, 1);
    dn_state_reals(state, "previous", &column->previous, 1);
    dn_state_reals(state, "witness", &column->witness, 1);
    dn_state_doubles(state, "last_code", &column->last_code, 1);
    dn_state_doubles(state, "last_block", &column->last_block, 1);
    dn_state_doubles(state, "calmest_block", &column->calmest_block, 1);
    dn_state_bytes(state, "count", &column->count, 1);
    if (!dn_state_require(state, column->count < DN_SCREEN_VALUES)) return;
    for (dn_screen_value *at = column->values; at < column->values + column->count; at++) {
        dn_state_doubles(state, "values", &at->value, 1);
        dn_state_require(state, fabs(at->value) <= DN_RAW_LIMIT &&
                                    (at == column->values || at[-1].value < at->value));
        dn_state_bytes(state, "hits", &at->hits, 1);
        dn_state_bool(state, "confirmed", &at->confirmed);
        dn_state_bool(state, "accepted", &at->accepted);
    }
}

void dn_screen_serialise(dn_screen *screen, dn_scaler *scaler, dn_state *state) {
    dn_state_enter(state, "screen");
    dn_state_bool(state, "restarted", &scaler->restarted);
    dn_state_count(state, "until_review", &screen->until_review, UINT32_MAX);
    dn_state_doubles(state, "shared", screen->shared, DN_SCREEN_SHARED);
    dn_state_indices(state, "shared_columns", screen->shared_columns, DN_SCREEN_SHARED, 256);
    dn_state_doubles(state, "block_sum", screen->block_sum, screen->features);
    dn_state_doubles(state, "block_steps", screen->block_steps, screen->features);
    for (size_t i = 0; i < screen->features && state->status == DN_OK; i++) {
        serialise_column(&screen->columns[i], state);
        if (state->loading) dn_screen_set_bounds(screen, i);
    }
    dn_state_leave(state);
}
