/* Online standardisation of raw rows, shared by every classifier. */
#ifndef DN_SCALER_H
#define DN_SCALER_H

#include "base/archive.h"

/* Scaled values are clipped to this many spreads either side of the centre. */
#define DN_SCALED_LIMIT 5.0f

/* scaled = clip((raw - centre) * factor). A model that must not see its inputs move copies both
 * arrays, and applies its copy with dn_scale. */
typedef struct dn_scaler {
    size_t features;
    double *centre;
    double *factor; /* 0 while a column has shown no spread */
    double *variance;
    double *count; /* values that the statistics stand for; it stops growing, so that they forget */
    size_t capacity;
} dn_scaler;

/* A zeroed dn_scaler is valid and empty. Reserving can fail and changes no behaviour; after it,
 * growing cannot fail. */
dn_status dn_scaler_reserve(dn_scaler *scaler, size_t features);
void dn_scaler_grow(dn_scaler *scaler, size_t features);
void dn_scaler_release(dn_scaler *scaler);

/* Raw values are finite and within DN_RAW_LIMIT, or NaN for missing. */
void dn_scaler_update(dn_scaler *scaler, const double *raw);
void dn_scaler_archive(dn_scaler *scaler, dn_archive *archive);

/* A missing value becomes 0. */
void dn_scale(const double *centre, const double *factor, size_t features, const double *raw,
              float *scaled);

#endif
