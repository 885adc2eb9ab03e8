#include "model/delays.h"

#include <math.h>

#include "base/memory.h"

enum { BINS = DN_DELAY_BINS };

#define LEAST_COUNT 1e-20f /* a count below this is 0, and so never a denormal */
#define MOST_COUNT 1e30f
/* Labels are held for corrections once this share of them is corrected. */
#define CORRECTED_SHARE 0.02f

void dn_delays_init(dn_delays *delays, double timeout, bool has_classes) {
    *delays = (dn_delays){.unit = timeout ? timeout / ((1 << 28) - 1) : 1.0, .wait = timeout};
    if (!has_classes) delays->others = DN_FEWEST_OTHERS;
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
    if (delays->others < DN_FEWEST_OTHERS && group != delays->first_group) {
        /* One label that is as quick as the first class's shows that its class need not be slow. */
        const bool is_slow = bin > dn_histogram_quantile(delays->labels, 0.99f);
        delays->others = is_slow ? delays->others + 1 : DN_FEWEST_OTHERS;
    }
    delays->groups[group].labels[bin] += rows * amount;
    delays->labels[bin] += rows;
    delays->count++;
    if (!delays->new_labels || delay < delays->quickest_new) delays->quickest_new = delay;
    if (!delays->new_labels || delay > delays->slowest_new) delays->slowest_new = delay;
    delays->new_labels++;
    delays->since_commonest = group == delays->commonest ? 0 : delays->since_commonest + 1;
}

void dn_delays_correct(dn_delays *delays, size_t bin, float rows, size_t group, float amount) {
    delays->groups[group].labels[bin] -= rows * amount;
    delays->corrections[bin] += rows;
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
    delays->settle = are_common ? dn_delay_quantile(delays, delays->corrections, 0.95f) : 0.0;
}

void dn_delays_serialise(dn_delays *delays, dn_state *state) {
    dn_state_within(state, "count", &delays->count, 1, 0.0f, MOST_COUNT);
    dn_state_floats(state, "all_counted", &delays->counted, 1);
    dn_state_count(state, "new_labels", &delays->new_labels, SIZE_MAX / 2);
    dn_state_doubles(state, "quickest_new", &delays->quickest_new, 1);
    dn_state_doubles(state, "slowest_new", &delays->slowest_new, 1);
    dn_state_doubles(state, "held_until", &delays->held_until, 1);
    dn_state_doubles(state, "sorted_until", &delays->sorted_until, 1);
    dn_state_u64(state, "faded_at", &delays->faded_at);
    dn_state_doubles(state, "wait", &delays->wait, 1);
    dn_state_bool(state, "is_halted", &delays->is_halted);
    dn_state_doubles(state, "hold", &delays->hold, 1);
    dn_state_within(state, "rows", &delays->rows, 1, 0.0f, MOST_COUNT);
    dn_state_doubles(state, "settle", &delays->settle, 1);
    if (!delays->count) return;
    dn_state_count(state, "first_group", &delays->first_group, delays->group_count);
    dn_state_count(state, "commonest", &delays->commonest, delays->group_count - 1);
    dn_state_count(state, "since_commonest", &delays->since_commonest, SIZE_MAX / 2);
    dn_state_count(state, "others", &delays->others, DN_FEWEST_OTHERS);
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
