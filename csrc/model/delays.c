#include "model/delays.h"

#include <math.h>

enum { WINDOW = 4096, TEST_EVERY = 256, LEAST_LABELS = 50 };

/* The logarithms' means must differ by a standard deviation, and the delays by a half. That is
 * many standard errors, so repeating the test raises no false alarm. */
static bool differ(const dn_delays *delays, size_t a, size_t b) {
    if (delays->count[a] < LEAST_LABELS || delays->count[b] < LEAST_LABELS) return false;
    double mean_a = delays->sum[a] / delays->count[a], mean_b = delays->sum[b] / delays->count[b];
    double variance = (delays->squares[a] / delays->count[a] - mean_a * mean_a +
                       delays->squares[b] / delays->count[b] - mean_b * mean_b) /
                      2;
    double gap = fabs(mean_a - mean_b);
    return gap > 0.4 && gap * gap > variance;
}

void dn_delays_add(dn_delays *delays, size_t group, double delay) {
    if (delays->depend_on_label || !(delay >= 0.0 && delay < 1e30)) return;
    double size = logf(1.0f + (float)delay);
    group %= DN_DELAY_GROUPS;
    delays->count[group]++;
    delays->sum[group] += size;
    delays->squares[group] += size * size;
    if (++delays->labels % TEST_EVERY) return;
    for (size_t a = 0; a < DN_DELAY_GROUPS; a++)
        for (size_t b = 0; b < a; b++)
            delays->depend_on_label |= differ(delays, a, b);
    if (delays->labels == WINDOW) *delays = (dn_delays){.depend_on_label = delays->depend_on_label};
}
