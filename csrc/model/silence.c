#include "model/silence.h"

#include <math.h>

#include "base/memory.h"
#include "row/hash.h"

enum { BINS = DN_DELAY_BINS, DOUBLING = DN_BINS_PER_DOUBLING };
enum { FEWEST_ROWS_PER_UPDATE = 3, MOST_ROWS_PER_UPDATE = 128, FIRST_REPORTS = 32 };
enum { SEGMENT_FEATURES = 16, SEGMENT_TOKENS = 32 };

/* The delays' counts remember at least this many reports, and this many times the wait. */
#define MEMORY_REPORTS 1000.0
#define MEMORY_WAITS 4.0
#define FEWEST_REPORTS 5.0f    /* before any row is learned early */
#define FEWEST_WAITING 64.0    /* rows; a shorter wait would miss reports for no gain */
#define REACHED_SHARE 0.1f     /* of the rows must have reached an age for its rate to count */
#define PRIOR_REPORTS 10.0f    /* the weight of a base rate, and of all classes' F in one's */
#define LEARNER_REPORTS 300.0f /* about how many the learner's level rests on */
#define LEAST_HEARD 0.05f
#define LEAST_SILENCE 0.1 /* of the learner's probability of silence is always kept */

#define YOUNG_WAITS 6.0 /* a model is young until it is this many times as old as the wait */
#define LEVEL_SPAN 0.02 /* the share of its rows over which the level is steered */
#define MOST_LEVEL 10.0f
#define MOST_CANCELLED 0.05

#define SLOW_SHARE 0.05f /* of the reports, from which a slow class or segment is waited for */
#define SEGMENT_REPORTS 100.0f /* over which a segment's mean is taken */
#define SEGMENT_SPREAD 6.0f    /* in bins: about the standard deviation of a delay's logarithm */

/* The latest reports are this share of those that the delays' counts remember, and at least 20. */
#define LATEST_SHARE 0.005
#define FEWEST_LATEST 20.0
/* Their rows may be AGE_ALLOWANCE times as old as usual. The hold is HOLD_FACTOR times the excess,
 * since the slowest of the new delays have yet to show. */
#define AGE_ALLOWANCE 1.1
#define NEW_AGE_ALLOWANCE 2.5
#define HOLD_FACTOR 3.0
#define MOST_HELD_WAITS 10.0 /* a longer lack of reports is taken for a fall in their rate */

#define SURGE_SPAN 0.4f /* in median delays: how long a report counts as recent */

void dn_silence_init(dn_silence_stage *silence, double default_value) {
    *silence = (dn_silence_stage){.default_value = default_value, .updated_at = NAN, .level = 1.0f};
}

/* Predicting. */

/* How far to go by the learner, and not by the base rate, when it has met so many reports. */
static double trust(double reports) {
    return reports / (reports + PRIOR_REPORTS);
}

static void correct_classes(const dn_silence_stage *silence, const dn_delay_group *groups,
                            size_t classes, double *probabilities, dn_surge *surge) {
    double reported = 0.0;
    for (size_t label = 1; label < classes; label++) {
        const dn_delay_group *group = &groups[label];
        const double own = probabilities[label] * silence->level / group->heard;
        const double share =
            group->rate ? trust(silence->reports_learned * group->rate * group->heard) : 1.0;
        reported += probabilities[label] = share * own + (1.0 - share) * fmin(group->rate, 0.9);
    }
    const double silent = fmax(1.0 - reported, LEAST_SILENCE * probabilities[0]);
    *surge = dn_surge_now(&silence->surge);
    const double scale = reported ? (1.0 - silent) / reported * expf(surge->applied) : 0.0;
    probabilities[0] = silent;
    for (size_t label = 1; label < classes; label++)
        probabilities[label] *= scale;
}

static void correct_number(const dn_silence_stage *silence, const dn_delay_group *groups,
                           double *prediction) {
    const dn_delay_group *above = &groups[DN_ABOVE], *below = &groups[DN_BELOW];
    const double rate = (double)above->rate + below->rate;
    if (!rate) return;
    const double heard =
        ((double)above->heard * above->rate + (double)below->heard * below->rate) / rate;
    const double share = trust(silence->reports_learned * heard);
    const double own =
        (prediction[DN_PREDICTED_VALUE] - silence->default_value) * silence->level / heard;
    const double value =
        silence->default_value + share * own + (1.0 - share) * ((double)above->rate - below->rate);
    prediction[DN_PREDICTED_VALUE] = fmax(fmin(value, DN_RAW_LIMIT), -DN_RAW_LIMIT);
    prediction[DN_PREDICTED_SCALE] = fmin(prediction[DN_PREDICTED_SCALE] / heard, DN_RAW_LIMIT);
}

void dn_silence_correct(const dn_silence_stage *silence, const dn_delays *delays,
                        const dn_learner *learner, dn_context *context) {
    context->surge = (dn_surge){0};
    if (!delays->count) return;
    if (learner->task == DN_CLASSIFY)
        correct_classes(silence, delays->groups, learner->classes, context->prediction,
                        &context->surge);
    else
        correct_number(silence, delays->groups, context->prediction);
}

/* Counting. */

/* Seconds since the first row. */
static double age_of(const dn_silence_stage *silence) {
    return silence->arrivals.points ? silence->updated_at - silence->arrivals.times[0] : 0.0;
}

static bool is_young(const dn_silence_stage *silence, const dn_delays *delays) {
    return age_of(silence) < YOUNG_WAITS * delays->wait;
}

void dn_silence_observe(dn_silence_stage *silence, const dn_learner *learner,
                        const dn_context *context) {
    silence->new_rows++;
    silence->arrivals.now.rows++;
    silence->arrivals.now.reports +=
        learner->task == DN_CLASSIFY
            ? dn_surge_undone(context)
            : fmin(fabs(context->prediction[DN_PREDICTED_VALUE] - silence->default_value),
                   DN_MOST_AMOUNT);
}

/* A few very late reports are usual, so none counts as more than half as old again as the mean. */
void dn_silence_report(dn_silence_stage *silence, const dn_delays *delays, double arrival,
                       double delay, float rows) {
    const double now = arrival + delay, fewest = fmin(delays->count, FEWEST_LATEST);
    double age = fmin(fmax(now - silence->reported_arrival, 0.0), dn_delay_edge(delays, BINS));
    if (delays->count <= 1.0f) age = delay;
    age += fmin(delay - age, 0.5 * age) / fmax(fewest, LATEST_SHARE * delays->count);
    silence->reported_arrival = now - age;
    /* It must follow a longer delay no sooner than the wait does. */
    const double memory = (is_young(silence, delays) ? 1.0 : 2.0) * fmax(delays->count, 1.0);
    silence->usual_age += (age - silence->usual_age) / memory;
    silence->surge.reports += rows;
}

/* Counts a report in a segment, and gives a low estimate of the bin of the segment's median. */
static float add_to_segment(dn_silence_stage *silence, uint64_t hash, size_t bin, float rows) {
    dn_segment *segment = &silence->segments[hash % DN_SEGMENTS];
    segment->reports = dn_clamp(segment->reports + rows, rows, SEGMENT_REPORTS * rows);
    segment->mean_bin += ((float)bin - segment->mean_bin) * rows / segment->reports;
    return segment->mean_bin - 4.0f * SEGMENT_SPREAD * sqrtf(rows / (2.0f * segment->reports));
}

void dn_silence_time_out(dn_silence_stage *silence, const dn_row *row, size_t features, size_t bin,
                         float rows) {
    float slowest = 0.0f;
    bin = dn_min(bin, BINS - 1);
    for (size_t i = 0; i < dn_min(row->token_count, SEGMENT_TOKENS); i++)
        slowest = fmaxf(slowest, add_to_segment(silence, row->tokens[i].hash, bin, rows));
    for (size_t i = 0; i < dn_min(features, SEGMENT_FEATURES); i++) {
        const uint64_t hash = dn_hash_pair(i, row->scaled[i] > 0.0f);
        slowest = fmaxf(slowest, add_to_segment(silence, hash, bin, rows));
    }
    silence->slowest_segments[(size_t)dn_clamp(slowest + 0.5f, 0.0f, BINS - 1)] += rows;
}

void dn_silence_learn(dn_silence_stage *silence, const dn_delays *delays, const dn_context *context,
                      size_t bin, float rows, bool is_reported) {
    silence->newly_learned_at[bin]++;
    if (context->surge.size && !is_young(silence, delays))
        dn_surge_learn(&silence->surge, context, rows, delays->groups[0].heard, is_reported);
}

/* Updating. */

/* Moves the rows on to their ages at `now`. `expected` gets, for each age, the reports expected in
 * all of the rows that have just reached it. */
static void age_rows(dn_silence_stage *silence, const dn_delays *delays, double now,
                     float *expected) {
    double times[BINS];
    dn_totals reached[BINS];
    for (size_t bin = 0; bin < BINS; bin++)
        times[bin] = now - 0.5 * (dn_delay_edge(delays, bin) + dn_delay_edge(delays, bin + 1));
    dn_arrivals_mark(&silence->arrivals, now);
    dn_arrivals_read(&silence->arrivals, times, BINS, reached);
    for (size_t bin = 0; bin < BINS; bin++) {
        const float rows = (float)(reached[bin].rows - silence->reached[bin].rows);
        const float reports = (float)(reached[bin].reports - silence->reached[bin].reports);
        silence->exposure[bin] += rows > 0.0f ? rows : 0.0f;
        expected[bin] = reports > 0.0f ? reports : 0.0f;
        silence->reached[bin] = reached[bin];
    }
}

/* Fills in the ages from `known` on, which too few rows have reached. The rate goes on from its
 * last two doublings as a log-normal delay's would, with a sigma of 1, and at most doubles the sum.
 */
static void extrapolate(float *rates, size_t known) {
    const float bin_width = 0.6931f / DOUBLING, seen = dn_histogram_sum(rates);
    if (known < 2 * DOUBLING || !(seen > 0.0f)) return;
    float last = 0.0f, before = 0.0f;
    for (size_t i = 1; i <= DOUBLING; i++) {
        last += fmaxf(rates[known - i], 0.0f);
        before += fmaxf(rates[known - DOUBLING - i], 0.0f);
    }
    if (!(last > 0.0f)) return;
    float slope = logf(fminf(last / before, 2.0f)) / DOUBLING - DOUBLING * bin_width * bin_width;
    float rate = fmaxf(rates[known - 1] + rates[known - 2], 0.0f) / 2.0f, left = seen;
    for (size_t bin = known; bin < BINS && left > 0.0f && rate > 1e-3f * seen; bin++) {
        rate *= expf(slope -= bin_width * bin_width);
        left -= rates[bin] = fminf(rate, left);
    }
}

/* Turns counts by delay into rates per row. */
static void rates_by_age(const float *counts, const float *inverse_exposure, size_t known,
                         float *rates) {
    for (size_t bin = 0; bin < BINS; bin++)
        rates[bin] = counts[bin] * inverse_exposure[bin];
    if (known < BINS) extrapolate(rates, known);
}

/* F, averaged over the ages at which recent rows were learned. */
static float heard_share(const dn_silence_stage *silence, const float *rates) {
    const float all = dn_histogram_sum(rates);
    float missed = 0.0f, learned_before = 0.0f;
    for (size_t bin = 0; bin < BINS; bin++) {
        missed += rates[bin] * learned_before;
        learned_before += silence->learned_at[bin];
    }
    return all > 0.0f ? dn_clamp(1.0f - missed / all, LEAST_HEARD, 1.0f / LEAST_HEARD) : 1.0f;
}

/* Twice the median delay hears three quarters of a log-normal delay's reports, and all of a narrow
 * one's. A slow class or segment gets a margin on top, since F is that of the whole stream and
 * would not make up for what it misses. No wait need be longer than nearly all delays, and a young
 * model's is at most half its age, as long as it hears half of the reports so far; but one that was
 * trained beforehand need not hurry. */
static void choose_wait(dn_silence_stage *silence, dn_delays *delays, const float *rates,
                        size_t known, size_t slowest_class, float least_heard) {
    const double span = fmin(age_of(silence), dn_delay_edge(delays, BINS));
    const double rows = silence->arrivals.now.rows,
                 pace = span / (rows - silence->reached[BINS - 1].rows + 1.0);
    const size_t median = dn_histogram_quantile(rates, 0.5f);
    const size_t slowest =
        dn_max(dn_max(median, slowest_class),
               dn_histogram_quantile(silence->slowest_segments, 1.0f - SLOW_SHARE));
    const size_t margin = dn_min(slowest - median, 3 * DOUBLING / 2);
    size_t bin =
        dn_max(slowest + DOUBLING + margin, dn_delay_bin(delays, FEWEST_WAITING * fmax(pace, 0.0)));
    bin = dn_min(bin, dn_histogram_quantile(rates, 0.995f));
    if (least_heard) bin = dn_max(bin, dn_histogram_quantile(rates, least_heard));
    if (known < BINS && (double)silence->learned <= rows) {
        const size_t half_age = known > DOUBLING ? known - DOUBLING : 0;
        bin = dn_min(bin, dn_max(half_age, dn_histogram_quantile(delays->labels, 0.5f)));
    }
    silence->median = (float)dn_delay_edge(delays, median + 1);
    delays->wait = fmax(dn_delay_edge(delays, dn_min(bin + 1, BINS)), delays->settle);
}

/* A new model's reports grow older as it does, so it gets a wider allowance. */
static void choose_hold(const dn_silence_stage *silence, dn_delays *delays) {
    const double age = silence->updated_at - silence->reported_arrival;
    const bool is_new = age_of(silence) < 0.5 * YOUNG_WAITS * delays->wait;
    const double allowed = (is_new ? NEW_AGE_ALLOWANCE : AGE_ALLOWANCE) * silence->usual_age;
    const double extra = fmin(HOLD_FACTOR * (age - allowed), MOST_HELD_WAITS * delays->wait);
    delays->hold = extra > 0.0 ? delays->wait + extra : 0.0;
}

/* `reported` is the rate of reports. The learner's level is taken to rest on the last third of its
 * rows, or on fewer if those hold many reports. */
static void follow_learner(dn_silence_stage *silence, uint64_t learned, float reported) {
    if (learned <= silence->learned) return;
    const float rows = (float)(learned - silence->learned);
    const float kept = expf(-rows * fmaxf(3.0f / (float)learned, reported / LEARNER_REPORTS));
    dn_histogram_scale(silence->learned_at, kept);
    for (size_t bin = 0; bin < BINS; bin++) {
        silence->learned_at[bin] += (1.0f - kept) * silence->newly_learned_at[bin] / rows;
        silence->newly_learned_at[bin] = 0.0f;
    }
    silence->learned = learned;
}

/* Group 0 has no reports of its own, so its `heard` is that of all reports. Gives the bin of the
 * slowest class's median delay. While all rows are held, F stays as it was for those learned last.
 */
static size_t estimate_groups(const dn_silence_stage *silence, dn_delays *delays, bool regresses,
                              bool is_held, const float *inverse_exposure, size_t known) {
    const float all = dn_histogram_sum(delays->labels), pooled = delays->groups[0].heard;
    float rates[BINS];
    size_t slowest = 0;
    for (dn_delay_group *group = delays->groups + 1; group < delays->groups + delays->group_count;
         group++) {
        const float sum = fmaxf(dn_histogram_sum(group->labels), 0.0f);
        const float share = (float)trust(regresses ? delays->count : delays->count * sum / all);
        rates_by_age(group->labels, inverse_exposure, known, rates);
        group->rate =
            dn_clamp(fmaxf(dn_histogram_sum(rates), sum / (delays->rows + 1.0f)), 0.0f, 1e30f);
        if (!is_held)
            group->heard = dn_clamp(share * heard_share(silence, rates) + (1.0f - share) * pooled,
                                    LEAST_HEARD, 1.0f / LEAST_HEARD);
        if (!regresses && sum > SLOW_SHARE * all)
            slowest = dn_max(slowest, dn_histogram_quantile(rates, 0.5f));
    }
    return slowest;
}

/* `served` holds the rows since the last update, and the reports that they were expected to bring.
 * A regressor's amounts on both sides of the default cancel in a prediction, so they set no level.
 */
static void steer_level(dn_silence_stage *silence, const dn_delays *delays, bool regresses,
                        dn_totals served) {
    double rate = 0.0;
    for (size_t label = 1; label < delays->group_count; label++)
        rate += delays->groups[label].rate;
    const dn_delay_group *groups = delays->groups;
    const bool cancels =
        regresses && fminf(groups[DN_ABOVE].rate, groups[DN_BELOW].rate) > MOST_CANCELLED * rate;
    const bool steers =
        is_young(silence, delays) && !cancels && dn_histogram_sum(silence->learned_at) > 0.5f;
    const double step = fmin(served.rows / (LEVEL_SPAN * silence->arrivals.now.rows + 50.0), 0.5);
    if (!(served.rows > 0.0 && rate > 0.0)) return;
    const double excess = steers ? served.reports / (rate * served.rows) : silence->level;
    silence->level = dn_clamp(silence->level * (float)exp(step * fmax(1.0 - excess, -2.0)),
                              1.0f / MOST_LEVEL, MOST_LEVEL);
}

/* Gives the factor by which the counts faded. */
static float fade(dn_silence_stage *silence, dn_delays *delays, double elapsed) {
    const double by_time = elapsed / (MEMORY_WAITS * dn_delays_turn(delays));
    const float kept = (float)exp(-fmin(by_time, (double)delays->new_labels / MEMORY_REPORTS));
    dn_delays_fade(delays, kept);
    dn_histogram_scale(silence->exposure, kept);
    dn_histogram_scale(silence->slowest_segments, kept);
    delays->rows = (delays->rows + (float)silence->new_rows) * kept;
    silence->new_rows = 0;
    return kept;
}

static bool is_due(const dn_silence_stage *silence, const dn_delays *delays, double elapsed,
                   uint64_t learned) {
    const size_t rows =
        dn_max(silence->new_rows + delays->new_labels, (size_t)(learned - silence->learned));
    if (delays->new_labels && delays->count <= FIRST_REPORTS) return true;
    if (!delays->count) return rows >= FIRST_REPORTS;
    return rows >= MOST_ROWS_PER_UPDATE ||
           (rows >= FEWEST_ROWS_PER_UPDATE &&
            !(elapsed < fmax(silence->median, delays->wait / 4) / 16.0));
}

void dn_silence_update(dn_silence_stage *silence, dn_delays *delays, const dn_learner *learner,
                       double now, uint64_t learned) {
    if (!is_due(silence, delays, now - silence->updated_at, learned)) return;
    const double elapsed = now > silence->updated_at ? now - silence->updated_at : 0.0;
    const bool regresses = learner->task == DN_REGRESS;
    float expected[BINS] = {0}, inverse_exposure[BINS] = {0}, rates[BINS];
    const dn_arrivals *arrivals = &silence->arrivals;
    const dn_totals last =
        arrivals->points ? arrivals->totals[arrivals->points - 1] : arrivals->now;
    if (!isnan(now)) age_rows(silence, delays, silence->updated_at = now, expected);
    const float kept = fade(silence, delays, elapsed);

    size_t known = 0;
    for (; known < BINS && silence->exposure[known] > REACHED_SHARE * delays->rows; known++)
        inverse_exposure[known] = 1.0f / silence->exposure[known];
    rates_by_age(delays->labels, inverse_exposure, known, rates);
    const float reported = dn_histogram_sum(rates);
    const bool is_held = delays->hold > 0.0 && learned == silence->learned;
    follow_learner(silence, learned, reported);
    if (!delays->count) return;

    silence->reports_learned = (float)learned * (regresses ? reported : 1.0f);
    delays->groups[0].heard = heard_share(silence, rates);
    const size_t slowest_class =
        estimate_groups(silence, delays, regresses, is_held, inverse_exposure, known);
    if (delays->count >= FEWEST_REPORTS && reported > 0.0f)
        choose_wait(silence, delays, rates, known, slowest_class, learner->least_heard);
    choose_hold(silence, delays);
    steer_level(silence, delays, regresses,
                (dn_totals){arrivals->now.rows - last.rows, arrivals->now.reports - last.reports});
    if (regresses || !(reported > 0.0f && silence->median > 0.0f)) return;
    for (size_t bin = 0; bin < BINS; bin++)
        silence->surge.expected += expected[bin] * rates[bin] / reported;
    /* A longer wait makes a model young again, and what the surge step had learned is then void. */
    dn_surge_update(&silence->surge, (float)exp(-elapsed / (SURGE_SPAN * silence->median)),
                    is_young(silence, delays) ? 0.0f : sqrtf(sqrtf(kept)),
                    dn_histogram_sum(delays->labels) / delays->count, learner->shift);
}

static void serialise_counts(dn_state *state, const char *name, float *counts, size_t count) {
    dn_state_within(state, name, counts, count, 0.0f, 1e30f);
}

void dn_silence_serialise(dn_silence_stage *silence, dn_state *state) {
    dn_state_doubles(state, "reported_arrival", &silence->reported_arrival, 1);
    dn_state_doubles(state, "usual_age", &silence->usual_age, 1);
    dn_state_reals(state, "updated_at", &silence->updated_at, 1);
    dn_state_count(state, "new_rows", &silence->new_rows, SIZE_MAX / 2);
    dn_state_u64(state, "learned", &silence->learned);
    dn_state_within(state, "level", &silence->level, 1, 1.0f / MOST_LEVEL, MOST_LEVEL);
    serialise_counts(state, "median", &silence->median, 1);
    serialise_counts(state, "reports_learned", &silence->reports_learned, 1);
    dn_arrivals_serialise(&silence->arrivals, state);
    dn_totals_serialise(silence->reached, BINS, state);
    serialise_counts(state, "exposure", silence->exposure, BINS);
    serialise_counts(state, "learned_at", silence->learned_at, BINS);
    serialise_counts(state, "newly_learned_at", silence->newly_learned_at, BINS);
    for (size_t i = 0; i < DN_SEGMENTS; i++) {
        serialise_counts(state, "segment_reports", &silence->segments[i].reports, 1);
        dn_state_within(state, "segment_bin", &silence->segments[i].mean_bin, 1, -1.0f, BINS);
    }
    serialise_counts(state, "slowest_segments", silence->slowest_segments, BINS);
    dn_surge_serialise(&silence->surge, state);
}
