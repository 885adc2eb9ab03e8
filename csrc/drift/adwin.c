/* ADWIN: Bifet and Gavalda, "Learning from time-changing data with adaptive windowing", 2007.
 *
 * The window is kept as sums over buckets of 1, 2, 4, ... values, the largest oldest. A change is
 * a cut between two buckets at which the means on either side differ by more than chance allows. */
#include <math.h>
#include <string.h>

#include "drift/detector.h"

enum { DELTA, CLOCK };
enum { LEVELS = 48, BUCKETS_PER_LEVEL = 5, SHORTEST_SIDE = 5 };

typedef struct level {
    size_t count;
    double sums[BUCKETS_PER_LEVEL + 1]; /* oldest first */
} level;

typedef struct adwin {
    uint64_t width, since_check;
    double mean, squares; /* Welford's running sum of squared deviations */
    level levels[LEVELS]; /* a bucket of level i holds 2^i values */
} adwin;

static void insert(adwin *window, double value) {
    double deviation = value - window->mean;
    window->mean += deviation / (double)++window->width;
    window->squares += deviation * (value - window->mean);

    /* An overfull level passes its two oldest buckets up as one. */
    for (level *at = window->levels; at < window->levels + LEVELS; at++) {
        at->sums[at->count++] = value;
        if (at->count <= BUCKETS_PER_LEVEL) return;
        value = at->sums[0] + at->sums[1];
        at->count -= 2;
        memmove(at->sums, at->sums + 2, (BUCKETS_PER_LEVEL - 1) * sizeof *at->sums);
    }
}

static dn_signal find_cut(const adwin *window, double delta) {
    double width = (double)window->width, variance = window->squares / width;
    double confidence = log(2 * log(width) / delta);
    double newer = 0, newer_sum = 0, bucket = 1;
    for (const level *at = window->levels; at < window->levels + LEVELS && at->count;
         at++, bucket *= 2) {
        for (size_t i = at->count; i--;) {
            newer += bucket;
            newer_sum += at->sums[i];
            double older = width - newer;
            if (newer < SHORTEST_SIDE || older < SHORTEST_SIDE) continue;
            double rise = (newer_sum / newer - window->mean) * width / older;
            double slack =
                confidence * (1 / (older - SHORTEST_SIDE + 1) + 1 / (newer - SHORTEST_SIDE + 1));
            if (fabs(rise) > sqrt(2 * variance * slack) + 2 * slack / 3)
                return rise > 0 ? DN_RISE : DN_FALL;
        }
    }
    return DN_CALM;
}

static dn_signal update(void *state, const double *settings, double value) {
    adwin *window = state;
    insert(window, value);
    if ((double)++window->since_check < settings[CLOCK]) return DN_CALM;
    window->since_check = 0;
    return window->width > 2 * SHORTEST_SIDE ? find_cut(window, settings[DELTA]) : DN_CALM;
}

static void serialise_window(void *state, dn_state *saved) {
    adwin *window = state;
    dn_state_u64(saved, "since_check", &window->since_check);
    dn_state_doubles(saved, "mean", &window->mean, 1);
    dn_state_doubles(saved, "squares", &window->squares, 1);
    window->width = 0;
    for (size_t i = 0; i < LEVELS; i++) {
        level *at = &window->levels[i];
        dn_state_count(saved, "buckets", &at->count, BUCKETS_PER_LEVEL);
        dn_state_doubles(saved, "sums", at->sums, at->count);
        window->width += (uint64_t)at->count << i;
    }
}

const dn_detector_kind dn_adwin = {
    .name = "adwin",
    .state_size = sizeof(adwin),
    .update = update,
    .serialise = serialise_window,
};
