/* How long labels take, by class, and from that how long a row should wait for its turn.
 *
 * Delays are counted in a histogram with four bins to each doubling. They are in seconds for a
 * model with a default label, where silence.h chooses the wait, and otherwise in rows, where
 * ordering.h does. */
#ifndef DN_DELAYS_H
#define DN_DELAYS_H

#include <string.h>

#include "base/state.h"

enum { DN_DELAY_BINS = 112, DN_BINS_PER_DOUBLING = 4 };
enum { DN_FEWEST_OTHERS = 16 }; /* slow labels, from which the other classes' delays can be told */

/* A regressor's labels fall into two groups, by their side of a reference value. Group 0 is the
 * default label's, as it is for a classifier. */
enum { DN_ABOVE = 1, DN_BELOW, DN_REGRESSION_GROUPS };

/* The labels of one class. */
typedef struct dn_delay_group {
    float labels[DN_DELAY_BINS]; /* by delay; a correction takes one away, at its own delay */
    float rate, heard;           /* see silence.h */
    float counted;               /* the sum of `labels` after they last faded */
} dn_delay_group;

/* All counts are weighted to undo the store's sampling, and fade with time. */
typedef struct dn_delays {
    double unit; /* the last bin ends at 2^28 units */
    dn_delay_group *groups;
    size_t group_count, group_capacity;
    float labels[DN_DELAY_BINS], corrections[DN_DELAY_BINS]; /* of all groups */
    float count;                                             /* of those labels, unweighted */
    float counted;                                           /* the sum of the groups' */
    size_t new_labels;                                       /* since the counts last faded */
    double quickest_new, slowest_new;                        /* of their delays */
    size_t first_group, others; /* the first label's group, and a count of others' first labels */
    size_t commonest, since_commonest; /* that group, and the labels since its last */
    uint64_t faded_at;                 /* in rows seen */
    double held_until, sorted_until;   /* likewise: when a hold ends, and when sorted batches do */
    float rows;                        /* seen, fading as the counts do */

    double wait;    /* a row's turn comes at this age, with or without a label */
    double hold;    /* or at this age if it is greater, after labels have slowed down */
    bool is_halted; /* the commonest class's labels fail to come, so no row has its turn */
    double settle;  /* a label is held until its row is this old, since it may be corrected */
} dn_delays;

#define DN_ENDLESS_WAIT 1e30
#define DN_MOST_AMOUNT 1e15

/* Whether nearly all labels so far were of one class. A row's turn then comes with its label. */
static inline bool dn_delays_are_unknown(const dn_delays *delays) {
    return delays->wait == DN_ENDLESS_WAIT;
}

/* The age at which a row's turn comes now. */
static inline double dn_delays_turn(const dn_delays *delays) {
    if (delays->is_halted) return DN_ENDLESS_WAIT;
    return delays->hold > delays->wait ? delays->hold : delays->wait;
}

/* `timeout` is that of a model with a default label, or else 0. */
void dn_delays_init(dn_delays *delays, double timeout, bool has_classes);
void dn_delays_release(dn_delays *delays);
/* Reserving can fail and changes nothing that is saved. After it, `group_count` may be raised. */
dn_status dn_delays_reserve(dn_delays *delays, size_t groups);

/* A float's exponent and leading bits serve as its logarithm. */
static inline size_t dn_delay_bin(const dn_delays *delays, double delay) {
    const double units = 1.0 + delay / delays->unit;
    const float bounded = units < 1e9 ? (float)units : 1e9f;
    uint32_t bits;
    memcpy(&bits, &bounded, sizeof bits);
    const size_t bin = (bits >> 21) - 127 * DN_BINS_PER_DOUBLING;
    return bin < DN_DELAY_BINS ? bin : DN_DELAY_BINS - 1;
}

/* The delay at which a bin starts, which is where the one before it ends. */
static inline double dn_delay_edge(const dn_delays *delays, size_t bin) {
    const uint32_t bits = (uint32_t)(bin + 127 * DN_BINS_PER_DOUBLING) << 21;
    float units;
    memcpy(&units, &bits, sizeof units);
    return ((double)units - 1.0) * delays->unit;
}

float dn_histogram_sum(const float *histogram);
/* The first bin at whose end a histogram has reached a share of its sum. */
size_t dn_histogram_quantile(const float *histogram, float share);
void dn_histogram_scale(float *histogram, float factor);

static inline double dn_delay_quantile(const dn_delays *delays, const float *histogram,
                                       float share) {
    return dn_delay_edge(delays, dn_histogram_quantile(histogram, share) + 1);
}

/* The amount by which a regressor's report may count, so that a wild one does not set the rate. */
float dn_delays_limit(const dn_delays *delays, double amount);
/* Counts a label that stands for `rows` rows, and for `amount` in its group. */
void dn_delays_add(dn_delays *delays, double delay, float rows, size_t group, float amount);
/* Counts a label that replaces one of `amount` in `group`. Call dn_delays_add for it too. */
void dn_delays_correct(dn_delays *delays, size_t bin, float rows, size_t group, float amount);
/* Multiplies all counts by `factor`, and sets `settle`. */
void dn_delays_fade(dn_delays *delays, float factor);

void dn_delays_serialise(dn_delays *delays, dn_state *state);

#endif
