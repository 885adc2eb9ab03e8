#include "pool/trees/bins.h"

#include <math.h>
#include <string.h>

#define MERGED_SHARE 0.6f /* of the split bin's count, the most that a merged pair may hold */

static void list_groups(dn_bins *bins) {
    for (size_t i = 1; i <= DN_BIN_GROUP; i++)
        bins->groups[i - 1] = i < DN_BIN_GROUP ? bins->edges[i * DN_BIN_GROUP] : NAN;
}

void dn_bins_start(dn_bins *bins) {
    memset(bins->counts, 0, sizeof bins->counts);
    for (size_t bin = 0; bin < DN_BINS; bin++)
        bins->edges[bin] = bin < 2 ? -INFINITY : NAN;
    list_groups(bins);
}

/* Any edges are safe to search, so none are refused. */
void dn_bins_serialise(dn_bins *bins, dn_state *state) {
    dn_state_reals(state, "edges", bins->edges, DN_BINS);
    dn_state_within(state, "counts", bins->counts, DN_BINS, 0.0f, 1e9f);
    if (state->loading) list_groups(bins);
}

/* The lower bin of the least used pair that spares `crowded`, or 0 if none is worth merging. */
static size_t pair_to_merge(const dn_bins *bins, size_t crowded) {
    size_t lightest = 0;
    float least = MERGED_SHARE * bins->counts[crowded];
    for (size_t bin = 1; bin + 1 < DN_BINS; bin++) {
        float count = bins->counts[bin] + bins->counts[bin + 1];
        if (count < least && bin != crowded && bin + 1 != crowded) least = count, lightest = bin;
    }
    return lightest;
}

static void shift(dn_bins *bins, size_t from, size_t to, size_t count) {
    memmove(bins->edges + to, bins->edges + from, count * sizeof *bins->edges);
    memmove(bins->counts + to, bins->counts + from, count * sizeof *bins->counts);
}

dn_rebinning dn_bins_split(dn_bins *bins, size_t bin, double value) {
    size_t merged = 0;
    if (dn_bins_are_full(bins)) {
        if (!(merged = pair_to_merge(bins, bin))) return (dn_rebinning){0};
        bins->counts[merged] += bins->counts[merged + 1];
        shift(bins, merged + 2, merged + 1, DN_BINS - merged - 2);
        bin -= bin > merged;
    }
    bins->counts[bin] *= 0.5f;
    shift(bins, bin, bin + 1, DN_BINS - bin - 1);
    bins->edges[bin + 1] = value;
    list_groups(bins);
    return (dn_rebinning){(uint8_t)merged, (uint8_t)bin};
}
