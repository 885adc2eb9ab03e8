/* Bins of about equal frequency for one input, kept up as its values come.
 *
 * The first distinct values become the edges. After that a crowded bin is split at a value that
 * falls in it, and the two least used neighbours are merged. */
#ifndef DN_TREES_BINS_H
#define DN_TREES_BINS_H

#include "base/state.h"

enum { DN_BINS = 64, DN_BIN_GROUP = 8 };

typedef struct dn_bins {
    /* Each bin's least value, or NaN past the bins in use. Bin 0 holds missing values alone. */
    double edges[DN_BINS];
    float counts[DN_BINS]; /* of recent values */
    /* The first edge of each later group, then NaN. A search reads this cache line and one more. */
    double groups[DN_BIN_GROUP];
} dn_bins;

/* How bins were renumbered: first `merged` took in the next one, then a new one opened just above
 * `split`. Either is 0 if it did not happen. */
typedef struct dn_rebinning {
    uint8_t merged, split;
} dn_rebinning;

void dn_bins_start(dn_bins *bins);
void dn_bins_serialise(dn_bins *bins, dn_state *state);
/* Splits `bin` at a value above its edge, unless no merge is worth it. */
dn_rebinning dn_bins_split(dn_bins *bins, size_t bin, double value);

/* Whether the input has shown two values, of which one may be "missing". */
static inline bool dn_bins_vary(const dn_bins *bins) {
    return bins->edges[3] == bins->edges[3] || (bins->counts[0] > 0.0f && bins->counts[2] > 0.0f);
}

static inline bool dn_bins_are_full(const dn_bins *bins) {
    return bins->edges[DN_BINS - 1] == bins->edges[DN_BINS - 1];
}

#endif
