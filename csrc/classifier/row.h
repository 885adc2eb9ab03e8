/* A row on its way through a classifier. */
#ifndef DN_ROW_H
#define DN_ROW_H

#include <stddef.h>

#include "base/archive.h"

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

/* How many values each array of a row holds. */
typedef struct dn_row_shape {
    size_t features, feature_notes, class_notes, row_notes;
} dn_row_shape;

/* All or nothing. A zeroed dn_row may be released. */
dn_status dn_row_create(dn_row *row, dn_row_shape shape);
void dn_row_release(dn_row *row);

/* A row kept for later is packed: its arrays lie end to end in dn_row_bytes of memory. */
size_t dn_row_bytes(dn_row_shape shape);
dn_row dn_row_packed(void *memory, dn_row_shape shape);

/* `to_shape` is nowhere smaller than `from_shape`. */
void dn_row_copy(const dn_row *from, dn_row_shape from_shape, dn_row_shape to_shape, dn_row *to);
void dn_row_archive(dn_row *row, dn_row_shape shape, dn_archive *archive);

#endif
