#include "pool/sparse/rates.h"

#include <math.h>

#define SMOOTHING 4.0 /* reports added to both sides of a ratio */
#define LONG_SPAN 256.0
#define LONGEST_DELAY 8.0 /* in means; a longer one counts as this */
#define LEAST 1e-30       /* a sum below this is 0, and so never a denormal */
#define MOST 1e30

enum { DELAY_REPORTS = 1000, UNCLIPPED_REPORTS = 16 };

/* What the time since the last decay does to the sums. */
typedef struct passage {
    double waits;                  /* the share of the pending sum that is not yet due */
    double keeps[DN_RATE_SPANS];   /* of each span's sums */
    double arrives[DN_RATE_SPANS]; /* of the pending sum, in each span's expected one */
} passage;

static passage passage_to(const dn_rates *rates, double now) {
    if (!(now > rates->time)) return (passage){1.0, {1.0, 1.0, 1.0}, {0.0}};
    const double gap = now - rates->time;
    const double delays = gap < 1e4 * rates->delay ? gap / rates->delay : 1e4;
    const double waits = delays < 40.0 ? exp(-delays) : 0.0,
                 quarter = waits * waits * waits * waits;
    const double lasts = 1.0 / (1.0 + delays / LONG_SPAN);
    return (passage){waits,
                     {quarter, waits, lasts},
                     {(waits - quarter) / 3.0, delays * waits, (1.0 - waits) * lasts}};
}

/* Unlike fmin, this is inlined. */
static double lower(double a, double b) {
    return a < b ? a : b;
}

static double flushed(double sum) {
    return sum > LEAST ? sum : 0.0;
}

static dn_class_rate after(dn_class_rate rate, const passage *passage) {
    for (size_t i = 0; i < DN_RATE_SPANS; i++) {
        rate.expected[i] =
            flushed(rate.expected[i] * passage->keeps[i] + rate.pending * passage->arrives[i]);
        rate.reported[i] = flushed(rate.reported[i] * passage->keeps[i]);
    }
    rate.pending = flushed(rate.pending * passage->waits);
    return rate;
}

static void decay(dn_rates *rates, size_t classes, double now) {
    if (now == rates->time) return;
    const passage passage = passage_to(rates, now);
    for (size_t c = 0; c < classes; c++)
        rates->classes[c] = after(rates->classes[c], &passage);
    rates->time = now;
}

void dn_rates_read(const dn_rates *rates, size_t classes, double now, float *inputs,
                   size_t stride) {
    if (!rates->delay) return;
    const passage passage = passage_to(rates, now);
    for (size_t c = 0; c < classes; c++, inputs += stride) {
        const dn_class_rate rate = after(rates->classes[c], &passage);
        if (!rate.reported[DN_RATES]) continue;
        const double share = lower(rate.reported[DN_RATES] / (rate.expected[DN_RATES] + 1.0), 1.0);
        for (size_t i = 0; i < DN_RATES; i++)
            inputs[i] = logf(
                (float)((rate.reported[i] + SMOOTHING) / (share * rate.expected[i] + SMOOTHING)));
    }
}

void dn_rates_expect(dn_rates *rates, size_t classes, double now, const float *probabilities) {
    if (!rates->delay) return;
    decay(rates, classes, now);
    for (size_t c = 0; c < classes; c++)
        rates->classes[c].pending += probabilities[c];
}

void dn_rates_report(dn_rates *rates, size_t classes, double now, double then, uint32_t label) {
    double delay = now > then ? lower(now - then, MOST / 2) : 0.0;
    if (!rates->delay && !delay) return;
    if (rates->reports >= UNCLIPPED_REPORTS) delay = lower(delay, LONGEST_DELAY * rates->delay);
    decay(rates, classes, now);
    rates->reports = dn_min(rates->reports + 1, DELAY_REPORTS);
    rates->delay = flushed(rates->delay + (delay - rates->delay) / (double)rates->reports);
    for (size_t i = 0; i < DN_RATE_SPANS; i++)
        rates->classes[label].reported[i]++;
}

static void serialise_sums(const char *name, double *sums, size_t count, dn_state *state) {
    dn_state_doubles(state, name, sums, count);
    for (size_t i = 0; i < count; i++)
        dn_state_require(state, sums[i] >= 0.0 && sums[i] <= MOST);
}

void dn_rates_serialise(dn_rates *rates, size_t classes, dn_state *state) {
    dn_state_capacity(state, "spans", DN_RATE_SPANS);
    dn_state_doubles(state, "time", &rates->time, 1);
    serialise_sums("delay", &rates->delay, 1, state);
    dn_state_count(state, "reports", &rates->reports, DELAY_REPORTS);
    for (dn_class_rate *rate = rates->classes; rate < rates->classes + classes; rate++) {
        serialise_sums("pending", &rate->pending, 1, state);
        serialise_sums("expected", rate->expected, DN_RATE_SPANS, state);
        serialise_sums("reported", rate->reported, DN_RATE_SPANS, state);
    }
}
