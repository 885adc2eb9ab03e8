#include "base/state.h"

#include <math.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "saved models are little-endian, and values are copied as they lie in memory"
#endif

bool dn_state_check(dn_state *state, dn_status status) {
    if (state->status == DN_OK) state->status = status;
    return state->status == DN_OK;
}

bool dn_state_require(dn_state *state, bool holds) {
    return dn_state_check(state, holds ? DN_OK : DN_CORRUPT);
}

bool dn_state_bytes(dn_state *state, const char *name, void *bytes, size_t count) {
    (void)name;
    bool fits = !state->bytes || count <= state->size - state->position;
    if (!dn_state_require(state, fits)) return false;
    if (state->bytes && count) {
        unsigned char *place = state->bytes + state->position;
        memcpy(state->loading ? bytes : place, state->loading ? place : bytes, count);
    }
    state->position += count;
    return true;
}

bool dn_state_u64(dn_state *state, const char *name, uint64_t *value) {
    return dn_state_bytes(state, name, value, sizeof *value);
}

bool dn_state_bool(dn_state *state, const char *name, bool *value) {
    uint8_t byte = !state->loading && *value;
    if (!dn_state_bytes(state, name, &byte, 1) || !dn_state_require(state, byte <= 1)) return false;
    *value = byte;
    return true;
}

bool dn_state_count(dn_state *state, const char *name, size_t *value, size_t most) {
    uint64_t wide = state->loading ? 0 : *value;
    if (!dn_state_u64(state, name, &wide) || !dn_state_require(state, wide <= most)) return false;
    *value = (size_t)wide;
    return true;
}

bool dn_state_indices(dn_state *state, const char *name, uint32_t *values, size_t count,
                      size_t bound) {
    for (size_t i = 0; i < count; i++) {
        uint32_t index = state->loading ? 0 : values[i];
        if (!dn_state_bytes(state, name, &index, sizeof index) ||
            !dn_state_require(state, index < bound))
            return false;
        values[i] = index;
    }
    return state->status == DN_OK;
}

/* Finiteness is checked while saving too: a file that would not load must never replace one that
 * does. The measuring pass is spared the work. */

bool dn_state_floats(dn_state *state, const char *name, float *values, size_t count) {
    if (!dn_state_bytes(state, name, values, count * sizeof *values)) return false;
    bool finite = true;
    for (size_t i = 0; state->bytes && i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return dn_state_require(state, finite);
}

bool dn_state_doubles(dn_state *state, const char *name, double *values, size_t count) {
    if (!dn_state_bytes(state, name, values, count * sizeof *values)) return false;
    bool finite = true;
    for (size_t i = 0; state->bytes && i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return dn_state_require(state, finite);
}

bool dn_state_within(dn_state *state, const char *name, float *values, size_t count, float low,
                     float high) {
    if (!dn_state_floats(state, name, values, count)) return false;
    bool within = true;
    for (size_t i = 0; state->loading && i < count; i++)
        within &= (values[i] >= low) & (values[i] <= high);
    return dn_state_require(state, within);
}

bool dn_state_reals(dn_state *state, const char *name, double *values, size_t count) {
    return dn_state_bytes(state, name, values, count * sizeof *values);
}

/* Version 1 is positional: it holds neither names nor capacities. */

bool dn_state_capacity(dn_state *state, const char *name, size_t capacity) {
    (void)name, (void)capacity;
    return state->status == DN_OK;
}

void dn_state_enter(dn_state *state, const char *name) {
    (void)state, (void)name;
}

void dn_state_leave(dn_state *state) {
    (void)state;
}

bool dn_state_has(dn_state *state, const char *name) {
    (void)state, (void)name;
    return true;
}
