#include "pool/derived.h"

#include <math.h>
#include <string.h>

/* A row's cache is finite, and is padded with zeros when inputs appear. So there a missing value is
 * 0, and this stands for a true 0. */
#define CACHED_ZERO 1e-37f

static size_t room_for(const dn_derived *derived, dn_shape room) {
    return dn_min(derived->id_count, room.features);
}

dn_status dn_derived_reserve(dn_derived *derived, dn_shape room) {
    dn_status status = dn_scaler_reserve(&derived->scaler, room_for(derived, room));
    return status ? status
                  : dn_scaler_reserve(&derived->inputs.root_scaler, room_for(derived, room));
}

void dn_derived_move(dn_derived *derived, dn_storage *storage) {
    DN_KEEP(storage, derived->places, derived->id_count);
    DN_KEEP(storage, derived->ids, derived->id_count);
    DN_KEEP(storage, derived->positions, derived->id_count);
    dn_inputs_move(&derived->inputs, room_for(derived, storage->room), storage);
}

void dn_derived_make_workspace(const dn_derived *derived, dn_derived_workspace *workspace,
                               dn_storage *storage) {
    const size_t room = room_for(derived, storage->room);
    DN_TAKE(storage, workspace->values, 1 + room);
    DN_TAKE(storage, workspace->scaled, dn_padded(room));
    DN_TAKE(storage, workspace->views, dn_padded(room * DN_VIEWS));
    dn_inputs_make_workspace(&workspace->inputs, room, storage);
    DN_TAKE(storage, workspace->merged, room ? dn_padded(storage->room.features * DN_VIEWS) : 0);
}

void dn_derived_add(dn_derived *derived, size_t id, size_t features) {
    const size_t place = derived->count++;
    derived->places[id] = (uint32_t)place + 1;
    derived->ids[place] = (uint32_t)id;
    derived->positions[place] = (uint32_t)(features + place);
    dn_scaler_grow(&derived->scaler, derived->count);
    dn_inputs_grow(&derived->inputs, derived->count);
}

void dn_derived_release(dn_derived *derived) {
    dn_scaler_release(&derived->scaler);
    dn_scaler_release(&derived->inputs.root_scaler);
}

/* Growing in one step made the same inputs appear, but perhaps in another order. */
static void restore_places(dn_derived *derived, dn_state *state) {
    const uint32_t *ids = derived->ids, *positions = derived->positions;
    for (size_t place = 0; place < derived->count; place++) {
        if (!dn_state_require(state, derived->places[ids[place]])) return;
        derived->places[ids[place]] = 0; /* so that no id passes twice */
        dn_state_require(state, !place || positions[place - 1] < positions[place]);
    }
    for (size_t place = 0; place < derived->count; place++)
        derived->places[ids[place]] = (uint32_t)place + 1;
}

void dn_derived_serialise(dn_derived *derived, size_t features, dn_state *state) {
    const size_t count = derived->count;
    dn_state_indices(state, "ids", derived->ids, count, derived->id_count);
    if (dn_state_indices(state, "positions", derived->positions, count, features + count) &&
        state->loading)
        restore_places(derived, state);
    dn_state_enter(state, "scaler");
    dn_scaler_serialise(&derived->scaler, state);
    dn_state_leave(state);
    dn_inputs_serialise(&derived->inputs, state);
}

void dn_derived_clear(const dn_derived *derived, dn_derived_workspace *workspace) {
    for (size_t place = 1; place <= derived->count; place++)
        workspace->values[place] = NAN;
}

static double cached_value(const float *cache, size_t place) {
    const float value = cache[place * DN_DERIVED_CACHE + DN_VIEWS];
    return value == 0.0f ? NAN : value == CACHED_ZERO ? 0.0 : value;
}

static void view_cached(const dn_derived *derived, const float *cache,
                        dn_derived_workspace *workspace, float *views) {
    double *raw = workspace->values + 1;
    for (size_t place = 0; place < derived->count; place++)
        raw[place] = cached_value(cache, place);
    dn_scale(derived->scaler.centre, derived->scaler.factor, derived->count, raw,
             workspace->scaled);
    dn_inputs_kernels_active()->view(&derived->inputs, raw, workspace->scaled, &workspace->inputs,
                                     views);
}

void dn_derived_view(const dn_derived *derived, dn_derived_workspace *workspace, float *cache) {
    for (size_t place = 0; place < derived->count; place++) {
        double value = workspace->values[1 + place];
        cache[place * DN_DERIVED_CACHE + DN_VIEWS] = value == 0.0                  ? CACHED_ZERO
                                                     : fabs(value) <= DN_RAW_LIMIT ? (float)value
                                                                                   : 0.0f;
    }
    view_cached(derived, cache, workspace, workspace->views);
    for (size_t place = 0; place < derived->count; place++)
        memcpy(cache + place * DN_DERIVED_CACHE, workspace->views + place * DN_VIEWS,
               sizeof(float[DN_VIEWS]));
}

const float *dn_derived_merge(const dn_derived *derived, const float *cache, size_t features,
                              const float *feature_views, dn_derived_workspace *workspace) {
    size_t place = 0;
    for (size_t input = 0; input < features + derived->count; input++) {
        const float *views = place < derived->count && derived->positions[place] == input
                                 ? cache + place++ * DN_DERIVED_CACHE
                                 : feature_views + (input - place) * DN_VIEWS;
        memcpy(workspace->merged + input * DN_VIEWS, views, sizeof(float[DN_VIEWS]));
    }
    return workspace->merged;
}

void dn_derived_values(const dn_derived *derived, const float *cache, const double *features,
                       size_t count, double *values) {
    for (size_t input = 0, place = 0; input < count; input++)
        values[input] = place < derived->count && derived->positions[place] == input
                            ? cached_value(cache, place++)
                            : features[input - place];
}

void dn_derived_advance(dn_derived *derived, const float *cache, bool fresh,
                        dn_derived_workspace *workspace) {
    if (!fresh) view_cached(derived, cache, workspace, NULL);
    dn_inputs_kernels_active()->advance(&derived->inputs, &workspace->inputs);
    dn_scaler_update(&derived->scaler, workspace->values + 1);
}
