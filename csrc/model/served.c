#include "model/served.h"

#include <math.h>

#include "base/memory.h"

enum { LEAST_GENERATION = 500, MOST_GENERATION = 25000, PER_CLASS = 2 * DN_SERVED_BINS };

dn_status dn_served_reserve(dn_served *served, size_t classes) {
    if (classes <= served->capacity) return DN_OK;
    size_t capacity = classes + classes / 4;
    uint16_t *counts = DN_ALLOC(uint16_t, capacity *PER_CLASS);
    if (!counts) return DN_NO_MEMORY;
    if (served->counts)
        memcpy(counts, served->counts, served->capacity * PER_CLASS * sizeof *counts);
    dn_free(served->counts);
    served->counts = counts;
    served->capacity = capacity;
    return DN_OK;
}

void dn_served_release(dn_served *served) {
    dn_free(served->counts);
}

static void start_generation(dn_served *served) {
    for (size_t label = 0; label < served->capacity; label++) {
        uint16_t *newer = served->counts + label * PER_CLASS;
        memcpy(newer + DN_SERVED_BINS, newer, DN_SERVED_BINS * sizeof *newer);
        memset(newer, 0, DN_SERVED_BINS * sizeof *newer);
    }
    served->rows = 0;
}

void dn_served_add(dn_served *served, uint64_t seen, const double *probabilities, size_t classes) {
    if (!classes) return;
    size_t rows = served->rows;
    if (rows >= MOST_GENERATION || (rows >= LEAST_GENERATION && rows >= seen / 3))
        start_generation(served);
    served->rows++;
    for (size_t label = 0; label < classes; label++)
        served->counts[label * PER_CLASS +
                       dn_odds_bin(probabilities[label], DN_SERVED_BITS, DN_SERVED_BINS)]++;
}

/* The inverse of dn_odds_bin, at a whole or fractional bin. */
static double probability_at(double bin) {
    double doublings = (bin - DN_SERVED_BINS / 2) / (1 << DN_SERVED_BITS), whole = floor(doublings);
    double odds = ldexp(1.0 + doublings - whole, (int)whole);
    return odds / (1.0 + odds);
}

double dn_served_threshold(const dn_served *served, size_t label, double rate) {
    const uint16_t *counts = served->counts + label * PER_CLASS;
    double wanted = 0.0, above = 0.0;
    for (size_t i = 0; i < PER_CLASS; i++)
        wanted += counts[i];
    wanted *= rate;
    for (size_t bin = DN_SERVED_BINS; bin--;) {
        double count = counts[bin] + counts[DN_SERVED_BINS + bin];
        /* The last bin holds all that are certain or nearly so, and cannot be split. */
        if (above + count > wanted)
            return bin == DN_SERVED_BINS - 1
                       ? 1.0
                       : probability_at((double)bin + 1.0 - (wanted - above) / count);
        above += count;
    }
    return NAN;
}

void dn_served_serialise(dn_served *served, size_t classes, dn_state *state) {
    dn_state_count(state, "rows", &served->rows, MOST_GENERATION);
    dn_state_bytes(state, "counts", served->counts, classes * PER_CLASS * sizeof *served->counts);
}
