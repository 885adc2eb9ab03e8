#include "base/state.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "saved models are little-endian, and values are copied as they lie in memory"
#endif

static void extend_path(char path[DN_STATE_PATH], const char *name) {
    if (*path) strncat(path, "/", DN_STATE_PATH - 1 - strlen(path));
    strncat(path, name, DN_STATE_PATH - 1 - strlen(path));
}

void dn_state_path(const dn_state *state, uint32_t entry, char path[DN_STATE_PATH]) {
    *path = '\0';
    if (!entry) return;
    dn_state_path(state, state->entries[entry].parent, path);
    extend_path(path, state->entries[entry].name);
}

bool dn_state_check(dn_state *state, dn_status status) {
    if (state->status == DN_OK && status != DN_OK) {
        state->status = status;
        dn_state_path(state, state->latest, state->failed_at);
    }
    return state->status == DN_OK;
}

bool dn_state_require(dn_state *state, bool holds) {
    return dn_state_check(state, holds ? DN_OK : DN_CORRUPT);
}

/* The entry of this name in the present level, or 0. */
static uint32_t find(dn_state *state, const char *name) {
    if (!state->count || state->absent_levels) return 0;
    dn_state_entry *entries = state->entries, *level = &entries[state->level];
    uint32_t start = level->recent_child, at = start;
    if (!start) return 0;
    do {
        if (*entries[at].name == *name && !strcmp(entries[at].name, name))
            return level->recent_child = at;
        at = entries[at].next_sibling ? entries[at].next_sibling : level->first_child;
    } while (at != start);
    return 0;
}

/* The same, but a missing entry is made. 0 is a failure. */
static uint32_t find_or_add(dn_state *state, const char *name) {
    uint32_t index = find(state, name);
    if (index) return index;
    if (!dn_state_require(state, *name && strlen(name) < DN_STATE_NAME && !strchr(name, '/') &&
                                     state->count < DN_STATE_MOST_ENTRIES))
        return 0;
    if (state->count == state->capacity) {
        uint32_t capacity = state->capacity ? 2 * state->capacity : 64;
        dn_state_entry *entries = realloc(state->entries, capacity * sizeof *entries);
        if (!entries) return dn_state_check(state, DN_NO_MEMORY);
        state->entries = entries;
        state->capacity = capacity;
    }
    if (!state->count) state->entries[state->count++] = (dn_state_entry){0};

    dn_state_entry *level = &state->entries[state->level];
    uint32_t *link = level->recent_child ? &state->entries[level->recent_child].next_sibling
                                         : &level->first_child;
    index = state->count++;
    state->entries[index] = (dn_state_entry){.parent = state->level, .next_sibling = *link};
    strcpy(state->entries[index].name, name);
    return *link = level->recent_child = index;
}

void dn_state_enter(dn_state *state, const char *name) {
    uint32_t index = state->loading ? find(state, name) : find_or_add(state, name);
    if (index)
        state->level = index;
    else
        state->absent_levels++;
}

void dn_state_leave(dn_state *state) {
    if (state->absent_levels)
        state->absent_levels--;
    else if (state->level)
        state->level = state->entries[state->level].parent;
}

/* Large blocks are remapped, not copied, and the spare half is never touched. */
static bool write_bytes(dn_state *state, const char *name, dn_state_type type, const void *bytes,
                        size_t size) {
    uint32_t index = find_or_add(state, name);
    if (!index) return false;
    dn_state_entry *array = &state->entries[state->latest = index];
    if (!dn_state_require(state, !array->type || array->type == type)) return false;
    array->type = type;
    if (size > array->size - array->used) {
        size_t larger = dn_max(array->used + size, 2 * array->size);
        unsigned char *moved = realloc(array->bytes, larger);
        if (!moved) return dn_state_check(state, DN_NO_MEMORY);
        array->bytes = moved;
        array->size = larger;
    }
    if (size) memcpy(array->bytes + array->used, bytes, size);
    array->used += size;
    return true;
}

static bool read_bytes(dn_state *state, const char *name, dn_state_type type, void *bytes,
                       size_t size) {
    if (!size) return true;
    uint32_t index = find(state, name);
    if (!index) {
        state->latest = state->level;
        dn_state_require(state, false);
        if (state->absent_levels) extend_path(state->failed_at, "...");
        extend_path(state->failed_at, name);
        return false;
    }
    dn_state_entry *array = &state->entries[state->latest = index];
    if (!dn_state_require(state, array->type == type && size <= array->size - array->used))
        return false;
    memcpy(bytes, array->bytes + array->used, size);
    array->used += size;
    return true;
}

static bool transfer(dn_state *state, const char *name, dn_state_type type, void *bytes,
                     size_t size) {
    if (state->status != DN_OK) return false;
    return state->loading ? read_bytes(state, name, type, bytes, size)
                          : write_bytes(state, name, type, bytes, size);
}

bool dn_state_bytes(dn_state *state, const char *name, void *bytes, size_t count) {
    return transfer(state, name, DN_U8, bytes, count);
}

bool dn_state_u64(dn_state *state, const char *name, uint64_t *value) {
    return transfer(state, name, DN_U64, value, sizeof *value);
}

bool dn_state_bool(dn_state *state, const char *name, bool *value) {
    uint8_t byte = !state->loading && *value;
    if (!dn_state_bytes(state, name, &byte, 1) || !dn_state_require(state, byte <= 1)) return false;
    if (state->loading) *value = byte;
    return true;
}

bool dn_state_count(dn_state *state, const char *name, size_t *value, size_t most) {
    uint64_t wide = state->loading ? 0 : *value;
    if (!dn_state_u64(state, name, &wide) || !dn_state_require(state, wide <= most)) return false;
    if (state->loading) *value = (size_t)wide;
    return true;
}

bool dn_state_capacity(dn_state *state, const char *name, size_t capacity) {
    uint64_t saved = capacity;
    return dn_state_u64(state, name, &saved) && dn_state_require(state, saved == capacity);
}

bool dn_state_indices(dn_state *state, const char *name, uint32_t *values, size_t count,
                      size_t bound) {
    if (!transfer(state, name, DN_U32, values, count * sizeof *values)) return false;
    bool below = true;
    for (size_t i = 0; i < count; i++)
        below &= values[i] < bound;
    if (!below && state->loading) memset(values, 0, count * sizeof *values);
    return dn_state_require(state, below);
}

bool dn_state_reals(dn_state *state, const char *name, double *values, size_t count) {
    return transfer(state, name, DN_F64, values, count * sizeof *values);
}

bool dn_state_doubles(dn_state *state, const char *name, double *values, size_t count) {
    if (!dn_state_reals(state, name, values, count)) return false;
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return dn_state_require(state, finite);
}

bool dn_state_within(dn_state *state, const char *name, float *values, size_t count, float low,
                     float high) {
    if (!transfer(state, name, DN_F32, values, count * sizeof *values)) return false;
    int within = 1;
    for (size_t i = 0; i < count; i++)
        within &= (values[i] >= low) & (values[i] <= high);
    return dn_state_require(state, within);
}

bool dn_state_floats(dn_state *state, const char *name, float *values, size_t count) {
    return dn_state_within(state, name, values, count, -FLT_MAX, FLT_MAX);
}

bool dn_state_offer(dn_state *state, const char *path, dn_state_type type, const void *bytes,
                    size_t size) {
    char names[DN_STATE_PATH];
    if (!dn_state_require(state, strlen(path) < sizeof names)) return false;
    uint32_t index = 0;
    for (char *name = strcpy(names, path), *end = name; end; name = end ? end + 1 : NULL) {
        if ((end = strchr(name, '/'))) *end = '\0';
        if (!(state->level = index = find_or_add(state, name))) return false;
    }
    state->level = 0;
    dn_state_entry *array = &state->entries[index];
    array->type = type;
    array->bytes = (unsigned char *)bytes;
    array->size = size;
    return true;
}

bool dn_state_finish(dn_state *state) {
    for (uint32_t index = 1; index < state->count && state->status == DN_OK; index++) {
        state->latest = index;
        dn_state_require(state, state->entries[index].used == state->entries[index].size);
    }
    return state->status == DN_OK;
}

void *dn_state_take(dn_state *state, uint32_t entry) {
    dn_state_entry *array = &state->entries[entry];
    void *bytes = array->bytes;
    array->bytes = NULL;
    array->used = array->size = 0;
    return bytes;
}

void dn_state_release(dn_state *state) {
    for (uint32_t index = 0; !state->loading && index < state->count; index++)
        free(state->entries[index].bytes);
    free(state->entries);
    *state = (dn_state){0};
}
