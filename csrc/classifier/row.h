/* A row on its way through a classifier. */
#ifndef DN_ROW_H
#define DN_ROW_H

#include <stddef.h>

/* A raw value of greater magnitude, infinity included, counts as missing. The rest fit a float,
 * and their squares a double. */
#define DN_RAW_LIMIT 1e37

/* Each array is aligned, and readable up to a multiple of DN_MAX_LANES values. A row that waited
 * for its label while the model grew comes back at the new shape: NaN in `raw`, zeros elsewhere. */
typedef struct dn_row {
    double *raw;   /* per feature; NaN for missing */
    float *scaled; /* per feature, by the scaler as it stood before this row */
    /* What the learner noted when it predicted, kept until the label comes. Notes are finite. */
    float *feature_notes; /* [feature][notes_per_feature] */
    float *class_notes;   /* [class][notes_per_class] */
    float *row_notes;     /* [notes_per_row] */
} dn_row;

#endif
