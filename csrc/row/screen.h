/* Keeps error codes, such as -9999, away from the scaler and the learner.
 *
 * Each column has a range of ordinary values. A value far outside it is judged by what else is
 * known of it:
 *
 *   a code by convention, or in several columns   becomes missing
 *   repeated exactly, in this column alone        may mean something, such as a time-out. It is
 *                                                 moved next to the range, and is not measured
 *   new                                           passes; a few different ones widen the range
 *
 * So a change of level or unit, whose values differ from each other, is followed. Zero never
 * becomes missing, and neither does either value of a flag unless it is a code by convention.
 *
 * The screen also restarts the scaler on a column that a code has reached, or whose values have
 * shrunk by too little for the scaler's own test. */
#ifndef DN_SCREEN_H
#define DN_SCREEN_H

#include "features/scaler.h"

enum {
    DN_SCREEN_VALUES = 12, /* different values, after which a column counts as continuous */
    DN_SCREEN_SHARED = 8,
    DN_SCREEN_BLOCK_STEPS = 32,
};

typedef struct dn_screen_value {
    double value;
    uint8_t hits;   /* runs of it; the count saturates */
    bool confirmed; /* the ordinary values went on beside it, so it is no change of unit */
    bool accepted;  /* they did not, and it is ordinary for good */
} dn_screen_value;

typedef struct dn_screen_column {
    double low, high; /* the ordinary range; low > high before the first value */
    /* In order: all values until the column is continuous, and from then on those out of range. */
    dn_screen_value values[DN_SCREEN_VALUES];
    uint8_t count;
    bool continuous;
    uint8_t patience; /* values still to be looked up, in case they are new */

    /* A trial of repeated far values, which ends when two different ordinary ones have come. */
    bool on_trial;
    uint8_t run;              /* the length of the present run of `previous` */
    double previous, witness; /* the trial's last value, and its first ordinary one; or NaN */

    double last_code; /* that convention alone did not settle, and was counted as shared */
    double last_block, calmest_block; /* sums of DN_SCREEN_BLOCK_STEPS steps; 0 for none yet */
} dn_screen_column;

typedef struct dn_screen {
    size_t features, capacity;
    dn_screen_column *columns;

    /* A value between these bounds, or equal to either, passes with no further check. */
    double *safe_low, *safe_high;
    double *block_sum, *block_steps; /* of the gaps between successive values that differ */
    double *measured;                /* scratch: the row for the scaler */

    /* Values that were confirmed, latest first, and in how many columns. */
    double shared[DN_SCREEN_SHARED];
    uint32_t shared_columns[DN_SCREEN_SHARED];
    bool newly_shared;   /* within one update */
    size_t until_review; /* rows */
} dn_screen;

#define DN_SCREEN_FEATURE_BYTES (sizeof(dn_screen_column) + 5 * sizeof(double))

/* A zeroed dn_screen is valid and empty. Reserving can fail and changes no behaviour; after it,
 * growing cannot fail. */
dn_status dn_screen_reserve(dn_screen *screen, size_t features);
void dn_screen_grow(dn_screen *screen, size_t features);
void dn_screen_release(dn_screen *screen);
void dn_screen_serialise(dn_screen *screen, dn_scaler *scaler, dn_state *state);

typedef struct dn_screen_kernels {
    void (*apply)(const dn_screen *screen, size_t features, const double *given, double *raw);
    void (*update)(dn_screen *screen, dn_scaler *scaler, const double *given);
} dn_screen_kernels;
DN_DECLARE_KERNELS(dn_screen_kernels)

/* Makes the first `features` of a raw row from any values. No array needs padding. */
static inline void dn_screen_apply(const dn_screen *screen, size_t features, const double *given,
                                   double *raw) {
    dn_screen_kernels_active()->apply(screen, features, given, raw);
}

/* Moves past a row, and gives the values that the scaler is to be updated with next. */
const double *dn_screen_update(dn_screen *screen, dn_scaler *scaler, const double *given);

/* The rare paths of the kernels. */
double dn_screen_judge(const dn_screen *screen, size_t feature, double value);
/* Gives the value for the scaler. */
double dn_screen_note(dn_screen *screen, dn_scaler *scaler, size_t feature, double value);
void dn_screen_end_block(dn_screen *screen, dn_scaler *scaler, size_t feature);
/* Sets `safe_low` and `safe_high` from a column's state. */
void dn_screen_set_bounds(dn_screen *screen, size_t feature);
void dn_screen_clear(dn_screen *screen, size_t feature);

#endif
