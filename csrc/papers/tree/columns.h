/* A batch's columns, sorted once for all the nodes of a tree.
 *
 * Each column is cut at a typical value, its pivot, into two runs that both lead from the outside
 * towards the pivot. Values equal to the pivot are left out, so a one-hot, word-count or mostly
 * missing column costs only as much as its rare values. */
#ifndef DN_TREE_COLUMNS_H
#define DN_TREE_COLUMNS_H

#include <math.h>
#include <string.h>

#include "papers/tree/fit.h"

typedef struct dn_entry {
    uint32_t run; /* twice the feature, plus 1 above the pivot */
    uint32_t key; /* the value's key below the pivot, and its complement above */
    uint32_t row;
} dn_entry;

typedef struct dn_column {
    double origin; /* near the median */
    double pivot;  /* the origin, or NaN if most values are missing */
    uint32_t count;
} dn_column;

/* Gives an integer that sorts as the value does, with NaN first. It rounds to a float only after
 * taking the origin off, so that a time stamp keeps its detail. */
static inline uint32_t dn_column_key(const dn_column *column, double raw) {
    float value = (float)(raw - column->origin) + 0.0f; /* -0 becomes 0 */
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0 : bits ^ ((0u - (bits >> 31)) | 0x80000000u);
}

/* Writes every run to `entries`, and returns their total length. `entries` and `spare` have room
 * for the whole batch, `columns` and `features` for one row. */
size_t dn_sort_columns(const dn_examples *batch, dn_entry *spare, uint32_t *features,
                       dn_column *columns, dn_entry *entries);

#endif
