#include "scaler/scaler.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

#define MEMORY_ROWS 2000.0

dn_status dn_scaler_reserve(dn_scaler *scaler, size_t features) {
    if (features <= scaler->capacity) return DN_OK;
    size_t capacity = dn_padded(dn_max(features, 2 * scaler->capacity));
    dn_scaler larger = {.features = scaler->features,
                        .centre = DN_ALLOC(double, capacity),
                        .factor = DN_ALLOC(double, capacity),
                        .variance = DN_ALLOC(double, capacity),
                        .count = DN_ALLOC(double, capacity),
                        .capacity = capacity};
    if (!larger.centre || !larger.factor || !larger.variance || !larger.count) {
        dn_scaler_release(&larger);
        return DN_NO_MEMORY;
    }
    for (size_t i = 0; i < scaler->features; i++) {
        larger.centre[i] = scaler->centre[i];
        larger.factor[i] = scaler->factor[i];
        larger.variance[i] = scaler->variance[i];
        larger.count[i] = scaler->count[i];
    }
    dn_scaler_release(scaler);
    *scaler = larger;
    return DN_OK;
}

void dn_scaler_grow(dn_scaler *scaler, size_t features) {
    scaler->features = features;
}

void dn_scaler_release(dn_scaler *scaler) {
    dn_free(scaler->centre);
    dn_free(scaler->factor);
    dn_free(scaler->variance);
    dn_free(scaler->count);
}

void dn_scaler_update(dn_scaler *scaler, const double *raw) {
    for (size_t i = 0; i < scaler->features; i++) {
        if (isnan(raw[i])) continue;
        double rate = 1.0 / (scaler->count[i] = fmin(scaler->count[i] + 1.0, MEMORY_ROWS));
        double offset = raw[i] - scaler->centre[i];
        if (scaler->factor[i] > 0.0) {
            double reach = 20.0 / scaler->factor[i];
            offset = fmax(-reach, fmin(offset, reach));
        }
        scaler->centre[i] += rate * offset;
        scaler->variance[i] = (1.0 - rate) * (scaler->variance[i] + rate * offset * offset);
        scaler->factor[i] = scaler->variance[i] > 1e-200 ? 1.0 / sqrt(scaler->variance[i]) : 0.0;
    }
}

void dn_scaler_archive(dn_scaler *scaler, dn_archive *archive) {
    dn_archive_doubles(archive, scaler->centre, scaler->features);
    dn_archive_doubles(archive, scaler->factor, scaler->features);
    dn_archive_doubles(archive, scaler->variance, scaler->features);
    dn_archive_doubles(archive, scaler->count, scaler->features);
}

void dn_scale(const double *centre, const double *factor, size_t features, const double *raw,
              float *scaled) {
    for (size_t i = 0; i < features; i++) {
        double value = (raw[i] - centre[i]) * factor[i];
        scaled[i] =
            isnan(value) ? 0.0f : (float)fmax(-DN_SCALED_LIMIT, fmin(value, DN_SCALED_LIMIT));
    }
}
