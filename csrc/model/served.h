/* A histogram, for each class, of the probabilities that recent rows were given. `threshold` reads
 * its quantiles, so it needs no labels.
 *
 * There are two generations of counts, and the older is dropped when the newer is full. Together
 * they cover the last 25,000 to 50,000 rows, or in a young model about the later half of all. */
#ifndef DN_SERVED_H
#define DN_SERVED_H

#include <string.h>

#include "base/state.h"

/* 16 bins to each doubling of the odds, from 2^-20 to 2^20. */
enum { DN_SERVED_BITS = 4, DN_SERVED_BINS = 40 << DN_SERVED_BITS };
#define DN_SERVED_CLASS_BYTES (2 * DN_SERVED_BINS * sizeof(uint16_t))

/* The bin of a probability, among `bins` that are centred on even odds, with 2^bits of them to each
 * doubling of the odds. A float's exponent and leading bits serve as its logarithm. */
static inline size_t dn_odds_bin(double probability, int bits, int32_t bins) {
    float odds = (float)probability / ((float)(1.0 - probability) + 1e-30f);
    uint32_t pattern;
    memcpy(&pattern, &odds, sizeof pattern);
    int32_t bin = (int32_t)((pattern & INT32_MAX) >> (23 - bits)) - (127 << bits) + bins / 2;
    return (size_t)(bin < 0 ? 0 : bin < bins ? bin : bins - 1);
}

/* Zeroed, it is valid and empty. */
typedef struct dn_served {
    uint16_t *counts; /* [class][generation][bin], with the newer generation first */
    size_t capacity;  /* in classes */
    size_t rows;      /* in the newer generation */
} dn_served;

/* Makes room for this many classes. It changes nothing that can be seen. */
dn_status dn_served_reserve(dn_served *served, size_t classes);
void dn_served_release(dn_served *served);

/* Call it once for each row that is observed or learned, of which `seen` came before. */
void dn_served_add(dn_served *served, uint64_t seen, const double *probabilities, size_t classes);

/* The probability of a class that a share `rate` of the recent rows exceeded. NaN without rows. */
double dn_served_threshold(const dn_served *served, size_t label, double rate);

void dn_served_serialise(dn_served *served, size_t classes, dn_state *state);

#endif
