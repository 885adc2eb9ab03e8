/* Learning before the time-out, for a model whose silent rows get a default label.
 *
 * Each row is learned at the age `wait`, in order of arrival, with the label heard by then. The
 * learner so predicts p F, where p is the probability of a report within the time-out and F is the
 * share of reports that come within that age, and this stage divides by F.
 * docs/late-labels.md has the equations.
 *
 * F comes from the rate of reports at each age: the reports with that delay, over the rows that
 * have reached it. In each class's dn_delay_group, `rate` is the sum over all ages, and `heard` is
 * F at the ages at which recent rows were learned. For a regressor, a report counts by its distance
 * from the default.
 *
 * Reports that suddenly take longer, or stop, would be learned as a fall in their rate. In both
 * cases the rows of the latest reports are older than usual, so all rows then wait longer. */
#ifndef DN_SILENCE_H
#define DN_SILENCE_H

#include "model/arrivals.h"
#include "model/delays.h"
#include "model/surge.h"

enum { DN_SEGMENTS = 512 };

/* The rows that share a token, or a high or low value of a feature. */
typedef struct dn_segment {
    float reports, mean_bin;
} dn_segment;

typedef struct dn_silence_stage {
    double default_value; /* a regressor's; a classifier's default is class 0 */

    double reported_arrival; /* a running mean of when the rows of the latest reports arrived */
    double usual_age;        /* how long ago that usually is when a report comes */

    /* All that follows is brought up to date every few rows. */
    double updated_at;     /* by the clock; NaN before the first time */
    size_t new_rows;       /* since then */
    uint64_t learned;      /* the model's count, then */
    float median;          /* of the delays, in seconds */
    float reports_learned; /* times a class's `rate` and `heard`: about how many of its reports */

    dn_arrivals arrivals;
    dn_totals reached[DN_DELAY_BINS]; /* the rows that have reached each age */
    float exposure[DN_DELAY_BINS];    /* the same, but fading as the delays' counts do */

    /* The shares of recent rows that were learned at each age; the rest had final labels. */
    float learned_at[DN_DELAY_BINS];
    float newly_learned_at[DN_DELAY_BINS]; /* counts since the last update */

    /* While the model is young, F rises fast and the learner's level swings about it. This factor
     * then steers the mean probability of a report, or the mean amount, towards the sum of the
     * classes' `rate`. */
    float level;

    /* Reports may be slower in one part of the stream, and `wait` must serve that part too. */
    dn_segment segments[DN_SEGMENTS];
    float slowest_segments[DN_DELAY_BINS]; /* reports, by the median of their slowest segment */

    dn_surge_stage surge;
} dn_silence_stage;

void dn_silence_init(dn_silence_stage *silence, double default_value);

/* Turns the learner's prediction in the context into the model's, and sets its `surge`. */
void dn_silence_correct(const dn_silence_stage *silence, const dn_delays *delays,
                        const dn_learner *learner, dn_context *context);

/* In these two the context holds the row and the answer that it got. */
void dn_silence_observe(dn_silence_stage *silence, const dn_learner *learner,
                        const dn_context *context);
void dn_silence_learn(dn_silence_stage *silence, const dn_delays *delays, const dn_context *context,
                      size_t bin, float rows, bool is_reported);

/* Counts a report that `delays` has just counted, for a row that arrived at `arrival`. */
void dn_silence_report(dn_silence_stage *silence, const dn_delays *delays, double arrival,
                       double delay, float rows);

/* Counts a reported row's delay in its segments, at its time-out. If it were counted earlier, a
 * segment that has stopped getting rows, such as yesterday's date, would show only slow reports. */
void dn_silence_time_out(dn_silence_stage *silence, const dn_row *row, size_t features, size_t bin,
                         float rows);

/* Brings the estimates and `delays->wait` up to date, if that is due. */
void dn_silence_update(dn_silence_stage *silence, dn_delays *delays, const dn_learner *learner,
                       double now, uint64_t learned);

void dn_silence_serialise(dn_silence_stage *silence, dn_state *state);

#endif
