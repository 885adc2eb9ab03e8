#include "model/delays.h"

#include <math.h>

#include "base/maths.h"
#include "base/memory.h"

enum { BINS = DN_DELAY_BINS, LABELS_PER_UPDATE = 64 };
enum { FEWEST_OTHERS = 16 }; /* slow labels, from which the other classes' delays can be told */

#define LEAST_COUNT 1e-20f /* a count below this is 0, and so never a denormal */
#define MOST_COUNT 1e30f
/* Labels are held for corrections once this share of them is corrected. */
#define CORRECTED_SHARE 0.02f
/* The counts remember at least this many labels, and this many times the usual longest delay. */
#define MEMORY_LABELS 5000.0
#define MEMORY_DELAYS 4.0
/* A class is much sooner than the rest if, at some delay, its share of labels that have come is
 * SOONER_FACTOR times theirs and SOONER_MARGIN more. */
#define SOONER_FACTOR 3.0f
#define SOONER_MARGIN 0.15f
#define WAIT_GROWTH 0.3 /* in rows for each row */
#define UNUSUAL_RATIO 1.4
#define SORTED_DELAYS 8.0 /* for how many of the longest delays a sorted batch is remembered */

void dn_delays_init(dn_delays *delays, double timeout, bool has_classes) {
    *delays = (dn_delays){.unit = timeout ? timeout / ((1 << 28) - 1) : 1.0, .wait = timeout};
    if (!has_classes) delays->others = FEWEST_OTHERS;
}

void dn_delays_release(dn_delays *delays) {
    dn_free(delays->groups);
}

dn_status dn_delays_reserve(dn_delays *delays, size_t groups) {
    if (groups <= delays->group_capacity) return DN_OK;
    const size_t capacity = groups + groups / 4;
    dn_delay_group *larger = DN_ALLOC(dn_delay_group, capacity);
    if (!larger) return DN_NO_MEMORY;
    for (size_t group = 0; group < capacity; group++)
        larger[group] =
            group < delays->group_count ? delays->groups[group] : (dn_delay_group){.heard = 1.0f};
    dn_free(delays->groups);
    delays->groups = larger;
    delays->group_capacity = capacity;
    return DN_OK;
}

float dn_histogram_sum(const float *histogram) {
    float sums[4] = {0};
    for (size_t bin = 0; bin < BINS; bin += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += histogram[bin + lane];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

size_t dn_histogram_quantile(const float *histogram, float share) {
    float left = share * dn_histogram_sum(histogram);
    size_t bin = 0;
    while (bin < BINS - 1 && (left -= histogram[bin]) > 0.0f)
        bin++;
    return bin;
}

void dn_histogram_scale(float *histogram, float factor) {
    for (size_t bin = 0; bin < BINS; bin++) {
        const float count = histogram[bin] * factor;
        histogram[bin] = fabsf(count) > LEAST_COUNT ? count : 0.0f;
    }
}

/* It is ten mean amounts, plus a tenth of all so far. */
float dn_delays_limit(const dn_delays *delays, double amount) {
    const double sum = (double)dn_histogram_sum(delays->groups[DN_ABOVE].labels) +
                       dn_histogram_sum(delays->groups[DN_BELOW].labels);
    const double limit = (10.0 + 0.1 * delays->count) * sum / dn_histogram_sum(delays->labels);
    return (float)fmin(amount, sum > 0.0 ? fmin(limit, DN_MOST_AMOUNT) : DN_MOST_AMOUNT);
}

void dn_delays_add(dn_delays *delays, double delay, float rows, size_t group, float amount) {
    const size_t bin = dn_delay_bin(delays, delay);
    if (!delays->count) delays->first_group = group;
    if (delays->others < FEWEST_OTHERS && group != delays->first_group) {
        /* One label that is as quick as the first class's shows that its class need not be slow. */
        const bool is_slow = bin > dn_histogram_quantile(delays->labels, 0.99f);
        delays->others = is_slow ? delays->others + 1 : FEWEST_OTHERS;
    }
    delays->groups[group].labels[bin] += rows * amount;
    delays->labels[bin] += rows;
    delays->count++;
    if (!delays->new_labels || delay < delays->quickest_new) delays->quickest_new = delay;
    if (!delays->new_labels || delay > delays->slowest_new) delays->slowest_new = delay;
    delays->new_labels++;
}

void dn_delays_correct(dn_delays *delays, size_t bin, float rows, size_t group, float amount) {
    delays->groups[group].labels[bin] -= rows * amount;
    delays->corrections[bin] += rows;
}

static double quantile(const dn_delays *delays, const float *histogram, float share) {
    return dn_delay_edge(delays, dn_histogram_quantile(histogram, share) + 1);
}

void dn_delays_fade(dn_delays *delays, float factor) {
    for (size_t group = 0; group < delays->group_count; group++)
        dn_histogram_scale(delays->groups[group].labels, factor);
    dn_histogram_scale(delays->labels, factor);
    dn_histogram_scale(delays->corrections, factor);
    delays->count *= factor;
    delays->new_labels = 0;
    const float corrections = dn_histogram_sum(delays->corrections);
    const bool are_common = corrections > CORRECTED_SHARE * dn_histogram_sum(delays->labels);
    delays->settle = are_common ? quantile(delays, delays->corrections, 0.95f) : 0.0;
}

/* Whether the labels in `quick` come much sooner than those in `slow`. `one` is the mean weight of
 * a label. A few made-up labels on each side keep chance from giving a yes. */
static bool is_much_sooner(const float *quick, const float *slow, float one) {
    const float quick_all = dn_histogram_sum(quick) + 4.0f * one;
    const float slow_all = dn_histogram_sum(slow) + 2.0f * one;
    float quick_come = 0.0f, slow_come = 2.0f * one;
    for (size_t bin = 0; bin < BINS && SOONER_FACTOR * slow_come < slow_all; bin++) {
        quick_come += quick[bin];
        slow_come += slow[bin];
        if (quick_come * slow_all >
            quick_all * (SOONER_FACTOR * slow_come + SOONER_MARGIN * slow_all))
            return true;
    }
    return false;
}

/* How long to wait for the slower of a class and the rest, or 0 if neither is much sooner. It
 * passes `limit` only to cover half of those labels. */
static double wait_for(const dn_delays *delays, const float *own, float one, double limit) {
    float rest[BINS];
    if (dn_histogram_sum(own) < 4.0f * one) return 0.0;
    for (size_t bin = 0; bin < BINS; bin++)
        rest[bin] = delays->labels[bin] - delays->corrections[bin] - own[bin];
    const float *slow = is_much_sooner(own, rest, one)   ? rest
                        : is_much_sooner(rest, own, one) ? own
                                                         : NULL;
    if (!slow) return 0.0;
    return fmin(quantile(delays, slow, 0.95f), fmax(limit, quantile(delays, slow, 0.5f)));
}

/* The rows that usually come for as many labels as are new. */
static double usual_rows(const dn_delays *delays) {
    return (double)delays->new_labels * delays->rows / (delays->count - (double)delays->new_labels);
}

/* Whether the new labels hold far fewer of the commonest class than usual. */
static bool lacks_commonest(const dn_delays *delays) {
    const dn_delay_group *commonest = delays->groups;
    float before = 0.0f, now = 0.0f;
    for (const dn_delay_group *group = commonest; group < delays->groups + delays->group_count;
         group++) {
        before += group->counted;
        now += dn_histogram_sum(group->labels);
        if (group->counted > commonest->counted) commonest = group;
    }
    const float labels = now - before, one = now / delays->count;
    const float others = labels - (dn_histogram_sum(commonest->labels) - commonest->counted);
    const float expected = labels * (1.0f - commonest->counted / before);
    return others > expected + 4.0f * sqrtf(one * expected) + 2.0f * one;
}

/* Whether the commonest class's labels fail to come. Had it become rarer, the others would make up
 * the number, and had fewer rows been reviewed, the others would be missing too. */
static bool must_halt(const dn_delays *delays, double rows) {
    return rows > UNUSUAL_RATIO * usual_rows(delays) && lacks_commonest(delays);
}

/* Whether the new labels are part of a batch that is sorted by class. Unlike a true run of one
 * class, they then skip over the rows of the others. */
static bool are_sorted(const dn_delays *delays, double rows) {
    const double usual = usual_rows(delays), span = delays->slowest_new - delays->quickest_new;
    return UNUSUAL_RATIO * rows < usual && span > UNUSUAL_RATIO * usual && lacks_commonest(delays);
}

/* A halt holds every row that may still have lacked its label when it began. Afterwards the hold
 * fades with the counts, or halves with each update whose labels are quick again. */
static double next_hold(const dn_delays *delays, bool was_halted, double longest, double rows,
                        float kept) {
    if (was_halted) return delays->hold + rows;
    if (delays->is_halted) return longest + rows;
    return floor(dn_within(delays->slowest_new + 1.0, 0.5 * delays->hold, kept * delays->hold));
}

void dn_delays_update(dn_delays *delays, uint64_t seen) {
    const double rows = (double)(seen - delays->faded_at);
    const bool is_due = delays->new_labels >= LABELS_PER_UPDATE, was_halted = delays->is_halted;
    if (is_due || !was_halted) delays->is_halted = must_halt(delays, rows);
    if (!is_due && delays->is_halted == was_halted) return;

    const double waited = dn_delays_are_unknown(delays) ? 0.5 * (double)delays->faded_at
                                                        : fmax(delays->wait, delays->hold);
    const double longest = fmax(quantile(delays, delays->labels, 0.95f), waited);
    const double by_rows = rows / (MEMORY_DELAYS * longest);
    const float kept = (float)exp(-fmin(by_rows, (double)delays->new_labels / MEMORY_LABELS));
    if (are_sorted(delays, rows)) delays->sorted_until = (double)seen + SORTED_DELAYS * longest;
    delays->hold = next_hold(delays, was_halted, longest, rows, kept);
    dn_delays_fade(delays, kept);
    for (size_t group = 0; group < delays->group_count; group++)
        delays->groups[group].counted = dn_histogram_sum(delays->groups[group].labels);
    delays->rows = (delays->rows + (float)rows) * kept;
    delays->faded_at = seen;

    const float one = dn_histogram_sum(delays->labels) / delays->count;
    /* The wait grows slowly, so that rows keep coming to their turn beside the slow labels. */
    double wait =
        (double)seen < delays->sorted_until ? quantile(delays, delays->labels, 0.995f) : 0.0;
    for (size_t group = 0; longest > 1.0 && group < delays->group_count; group++)
        wait = fmax(
            wait, wait_for(delays, delays->groups[group].labels, one, waited + WAIT_GROWTH * rows));
    delays->wait = delays->others < FEWEST_OTHERS ? DN_ENDLESS_WAIT : fmax(wait, delays->settle);
}

void dn_delays_serialise(dn_delays *delays, dn_state *state) {
    dn_state_within(state, "count", &delays->count, 1, 0.0f, MOST_COUNT);
    dn_state_count(state, "new_labels", &delays->new_labels, SIZE_MAX / 2);
    dn_state_doubles(state, "quickest_new", &delays->quickest_new, 1);
    dn_state_doubles(state, "slowest_new", &delays->slowest_new, 1);
    dn_state_doubles(state, "sorted_until", &delays->sorted_until, 1);
    dn_state_u64(state, "faded_at", &delays->faded_at);
    dn_state_doubles(state, "wait", &delays->wait, 1);
    dn_state_bool(state, "is_halted", &delays->is_halted);
    dn_state_doubles(state, "hold", &delays->hold, 1);
    dn_state_within(state, "rows", &delays->rows, 1, 0.0f, MOST_COUNT);
    dn_state_doubles(state, "settle", &delays->settle, 1);
    if (!delays->count) return;
    dn_state_count(state, "first_group", &delays->first_group, delays->group_count);
    dn_state_count(state, "others", &delays->others, FEWEST_OTHERS);
    dn_state_within(state, "labels", delays->labels, BINS, 0.0f, MOST_COUNT);
    dn_state_within(state, "corrections", delays->corrections, BINS, 0.0f, MOST_COUNT);
    for (dn_delay_group *group = delays->groups; group < delays->groups + delays->group_count;
         group++) {
        dn_state_floats(state, "group_labels", group->labels, BINS);
        dn_state_floats(state, "counted", &group->counted, 1);
        dn_state_within(state, "rate", &group->rate, 1, 0.0f, MOST_COUNT);
        dn_state_within(state, "heard", &group->heard, 1, 0.01f, 100.0f);
    }
}
