/* How much more often than expected each class was reported lately, by the clock.
 *
 * Outcomes are reported after a delay, and some classes never are. So reports are set against those
 * that the model's own predictions led it to expect by now. Each prediction joins a pending sum,
 * which falls due at the rate of the mean delay. The ratio is as good under a time-out, where it is
 * all that the model knows of the rows that it still holds. */
#ifndef DN_EVENTS_RATES_H
#define DN_EVENTS_RATES_H

#include "pool/storage.h"

/* Sums look back a quarter of the mean delay, one mean delay, and very long. The last finds the
 * share of a class that is ever reported, and each of the others gives a rate. */
enum { DN_RATES = 2, DN_RATE_SPANS = DN_RATES + 1 };

typedef struct dn_class_rate {
    double pending;
    double expected[DN_RATE_SPANS], reported[DN_RATE_SPANS];
} dn_class_rate;

typedef struct dn_rates {
    dn_class_rate *classes;
    double time;    /* up to which the sums have decayed */
    double delay;   /* the recent mean, in seconds */
    size_t reports; /* counted until the mean's rate no longer depends on it */
} dn_rates;

/* In all of these, `now` is finite. */

/* Writes the logarithms of each class's DN_RATES ratios, `stride` floats from the last class's. */
void dn_rates_read(const dn_rates *rates, size_t classes, double now, float *inputs, size_t stride);
void dn_rates_expect(dn_rates *rates, size_t classes, double now, const float *probabilities);
/* `then` is when the row came. */
void dn_rates_report(dn_rates *rates, size_t classes, double now, double then, uint32_t label);
void dn_rates_serialise(dn_rates *rates, size_t classes, dn_state *state);

#endif
