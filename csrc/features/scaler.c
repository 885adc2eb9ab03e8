#include "features/scaler.h"

#include <string.h>

#include "base/memory.h"

enum { STATISTICS = 8 };

static double **statistic(dn_scaler *scaler, int index) {
    double **const all[STATISTICS] = {&scaler->centre, &scaler->factor,     &scaler->variance,
                                      &scaler->count,  &scaler->latest,     &scaler->usual_step,
                                      &scaler->steps,  &scaler->strangeness};
    return all[index];
}

dn_status dn_scaler_reserve(dn_scaler *scaler, size_t features) {
    if (features <= scaler->capacity) return DN_OK;
    dn_scaler larger = {.features = scaler->features,
                        .restarted = scaler->restarted,
                        .capacity = dn_padded(dn_max(features, 2 * scaler->capacity))};
    for (int i = 0; i < STATISTICS; i++) {
        double *values = *statistic(&larger, i) = DN_ALLOC(double, larger.capacity);
        if (!values) {
            dn_scaler_release(&larger);
            return DN_NO_MEMORY;
        }
        if (scaler->features)
            memcpy(values, *statistic(scaler, i), scaler->features * sizeof *values);
    }
    dn_scaler_release(scaler);
    *scaler = larger;
    return DN_OK;
}

void dn_scaler_grow(dn_scaler *scaler, size_t features) {
    scaler->features = features;
}

void dn_scaler_release(dn_scaler *scaler) {
    for (int i = 0; i < STATISTICS; i++)
        dn_free(*statistic(scaler, i));
}

void dn_scaler_restart(dn_scaler *scaler, size_t feature) {
    for (int i = 0; i < STATISTICS; i++)
        (*statistic(scaler, i))[feature] = 0.0;
    scaler->restarted = true;
}

void dn_scaler_serialise(dn_scaler *scaler, dn_state *state) {
    static const char *const names[STATISTICS] = {
        "centre", "factor", "variance", "count", "latest", "usual_step", "steps", "strangeness"};
    for (int i = 0; i < STATISTICS; i++)
        dn_state_doubles(state, names[i], *statistic(scaler, i), scaler->features);
    for (size_t i = 0; i < scaler->features; i++)
        dn_state_require(state, scaler->factor[i] >= 0.0 && scaler->variance[i] >= 0.0 &&
                                    scaler->count[i] >= 0.0 && scaler->usual_step[i] >= 0.0);
}
