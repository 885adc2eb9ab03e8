#include "model/ordering.h"

#include <math.h>

#include "base/maths.h"

enum { BINS = DN_DELAY_BINS, LABELS_PER_UPDATE = 64 };

/* The counts remember at least this many labels, and this many times the usual longest delay. */
#define MEMORY_LABELS 5000.0
#define MEMORY_DELAYS 4.0
/* A class is much sooner than the rest if, at some delay, its share of labels that have come is
 * SOONER_FACTOR times theirs and SOONER_MARGIN more. */
#define SOONER_FACTOR 3.0f
#define SOONER_MARGIN 0.15f
#define WAIT_GROWTH 0.3   /* in rows for each row */
#define UNUSUAL_RATIO 1.4 /* of a number of rows to the usual one for as many labels */
#define BATCH_RATIO 4.0   /* a batch's labels come this many times faster than usual */
#define BURST_ODDS 5.0f   /* the factor on a class's odds that a storm or a campaign may bring */
#define REMEMBERED_DELAYS 8.0 /* a halt or a sorted batch counts for this many of the longest */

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
    return fmin(dn_delay_quantile(delays, slow, 0.95f),
                fmax(limit, dn_delay_quantile(delays, slow, 0.5f)));
}

/* The rows that usually come for as many labels as are new. */
static double usual_rows(const dn_delays *delays) {
    return (double)delays->new_labels * delays->rows / (delays->count - (double)delays->new_labels);
}

/* A class's share of the labels that were counted before, and of the new ones. */
typedef struct shares {
    float usual, now;
} shares;

static shares shares_of(const dn_delays *delays, const dn_delay_group *group) {
    const float counted = delays->counted,
                all = dn_histogram_sum(delays->labels) - dn_histogram_sum(delays->corrections);
    return (shares){group->counted / counted,
                    (dn_histogram_sum(group->labels) - group->counted) / (all - counted)};
}

/* Whether a share has risen by three standard deviations more than a natural burst would explain.
 */
static bool is_excess(shares share, size_t count) {
    const float most = BURST_ODDS * share.usual / (1.0f + (BURST_ODDS - 1.0f) * share.usual);
    const float labels = (float)count;
    return (share.now - most) * labels > 3.0f * sqrtf(labels * most * (1.0f - most)) + 2.0f - most;
}

/* Whether the commonest class's labels fail to come. Had it become rarer, the others would make up
 * the number. Reviewing fewer and riskier rows looks the same, until the counts have adapted. */
static bool must_halt(const dn_delays *delays, double rows) {
    if (!(rows > UNUSUAL_RATIO * usual_rows(delays))) return false;
    const shares own = shares_of(delays, &delays->groups[delays->commonest]);
    return is_excess((shares){1.0f - own.usual, 1.0f}, delays->since_commonest) ||
           is_excess((shares){1.0f - own.usual, 1.0f - own.now}, delays->new_labels);
}

/* Whether the new labels are part of a batch that is sorted by class. Unlike a true run of one
 * class, they then skip over the rows of the others. */
static bool are_sorted(const dn_delays *delays, double rows) {
    const double usual = usual_rows(delays), span = delays->slowest_new - delays->quickest_new;
    if (!(BATCH_RATIO * rows < usual && span > UNUSUAL_RATIO * usual)) return false;
    for (size_t group = 0; group < delays->group_count; group++)
        if (is_excess(shares_of(delays, &delays->groups[group]), delays->new_labels)) return true;
    return false;
}

/* The wait grows no further than `limit`, so that rows keep coming to their turn beside the slow
 * labels. Only the first wait may pass it, to cover half of those. */
static void choose_wait(dn_delays *delays, double longest, double limit, double seen) {
    const float one = dn_histogram_sum(delays->labels) / delays->count;
    double wait =
        seen < delays->sorted_until ? dn_delay_quantile(delays, delays->labels, 0.995f) : 0.0;
    for (size_t group = 0; longest > 1.0 && group < delays->group_count; group++)
        wait = fmax(wait, wait_for(delays, delays->groups[group].labels, one, limit));
    if (!dn_delays_are_unknown(delays)) wait = fmin(wait, limit);
    delays->wait = delays->others < DN_FEWEST_OTHERS ? DN_ENDLESS_WAIT : fmax(wait, delays->settle);
}

/* A halt holds every row that may still have lacked its label when it began. Afterwards the hold
 * lasts until `wait` has had time to take over, but halves with each update of quicker labels. */
static void choose_hold(dn_delays *delays, bool was_halted, double longest, double rows,
                        double seen) {
    if (was_halted || delays->is_halted) {
        delays->hold = (was_halted ? delays->hold : longest) + rows;
        delays->held_until = seen + REMEMBERED_DELAYS * delays->hold;
    } else {
        const double most = seen < delays->held_until ? delays->hold : 0.0;
        delays->hold = floor(dn_within(delays->slowest_new + 1.0, 0.5 * most, most));
    }
}

static void sum_groups(dn_delays *delays) {
    dn_delay_group *groups = delays->groups;
    delays->counted = 0.0f;
    delays->commonest = 0;
    for (size_t group = 0; group < delays->group_count; group++) {
        delays->counted += groups[group].counted = dn_histogram_sum(groups[group].labels);
        if (groups[group].counted > groups[delays->commonest].counted) delays->commonest = group;
    }
}

void dn_ordering_update(dn_delays *delays, uint64_t seen) {
    const double rows = (double)(seen - delays->faded_at);
    const bool is_due = delays->new_labels >= LABELS_PER_UPDATE, was_halted = delays->is_halted;
    if (is_due || !was_halted) delays->is_halted = must_halt(delays, rows);
    if (!is_due && delays->is_halted == was_halted) return;

    const double waited = dn_delays_are_unknown(delays) ? 0.5 * (double)delays->faded_at
                                                        : fmax(delays->wait, delays->hold);
    const double longest = fmax(dn_delay_quantile(delays, delays->labels, 0.95f), waited);
    const double by_rows = rows / (MEMORY_DELAYS * longest);
    const float kept = (float)exp(-fmin(by_rows, (double)delays->new_labels / MEMORY_LABELS));
    if (are_sorted(delays, rows)) delays->sorted_until = (double)seen + REMEMBERED_DELAYS * longest;
    choose_hold(delays, was_halted, longest, rows, (double)seen);
    dn_delays_fade(delays, kept);
    sum_groups(delays);
    delays->rows = (delays->rows + (float)rows) * kept;
    delays->faded_at = seen;

    choose_wait(delays, longest, waited + WAIT_GROWTH * rows, (double)seen);
}
