/* Online standardisation of raw rows, shared by every classifier.
 *
 * Each column has a mean and a variance that forget old values. An outlier moves them no further
 * than a value 8 spreads away would. Forgetting alone would take tens of thousands of rows to
 * follow a change of unit, so a column starts afresh after a run of strange values. */
#ifndef DN_SCALER_H
#define DN_SCALER_H

#include "base/state.h"
#include "simd/isa.h"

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
    double *latest;      /* the last value that was not missing */
    double *usual_step;  /* the mean gap between successive values that differ; 0 until two do */
    double *steps;       /* how many such gaps there were, until that no longer matters */
    double *strangeness; /* about the length of the present run of strange values */
    size_t capacity;
    bool restarted; /* some column was, by the screen, on the last row */
} dn_scaler;

#define DN_SCALER_FEATURE_BYTES (8 * sizeof(double))

/* A zeroed dn_scaler is valid and empty. Reserving can fail and changes no behaviour; after it,
 * growing cannot fail. */
dn_status dn_scaler_reserve(dn_scaler *scaler, size_t features);
void dn_scaler_grow(dn_scaler *scaler, size_t features);
void dn_scaler_release(dn_scaler *scaler);
void dn_scaler_serialise(dn_scaler *scaler, dn_state *state);

/* Forgets a column's statistics. */
void dn_scaler_restart(dn_scaler *scaler, size_t feature);

typedef struct dn_scaler_kernels {
    void (*update)(dn_scaler *scaler, const double *raw);
    void (*scale)(const double *centre, const double *factor, size_t features, const double *raw,
                  float *scaled);
} dn_scaler_kernels;
DN_DECLARE_KERNELS(dn_scaler_kernels)

/* Raw values are finite and within DN_RAW_LIMIT, or NaN for missing. No array needs padding. */
static inline void dn_scaler_update(dn_scaler *scaler, const double *raw) {
    dn_scaler_kernels_active()->update(scaler, raw);
}

/* A missing value becomes 0. */
static inline void dn_scale(const double *centre, const double *factor, size_t features,
                            const double *raw, float *scaled) {
    dn_scaler_kernels_active()->scale(centre, factor, features, raw, scaled);
}

#endif
