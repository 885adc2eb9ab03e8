#include "model/arrivals.h"

#include <string.h>

/* Drops the inner point whose neighbours are closest together, for their age. */
static void drop_point(dn_arrivals *arrivals, double now) {
    double *times = arrivals->times, least_gap = 1.0, its_age = 0.0;
    size_t chosen = 1;
    for (size_t i = 1; i + 1 < arrivals->points; i++) {
        const double gap = times[i + 1] - times[i - 1], age = now - times[i + 1];
        if (gap * its_age >= least_gap * age) continue;
        chosen = i, least_gap = gap, its_age = age;
    }
    const size_t later = --arrivals->points - chosen;
    memmove(times + chosen, times + chosen + 1, later * sizeof *times);
    memmove(arrivals->totals + chosen, arrivals->totals + chosen + 1, later * sizeof(dn_totals));
}

void dn_arrivals_mark(dn_arrivals *arrivals, double time) {
    while (arrivals->points && arrivals->times[arrivals->points - 1] >= time)
        arrivals->points--; /* the clock has stood still, or fallen back */
    if (arrivals->points == DN_ARRIVAL_POINTS) drop_point(arrivals, time);
    arrivals->times[arrivals->points] = time;
    arrivals->totals[arrivals->points++] = arrivals->now;
}

void dn_arrivals_read(const dn_arrivals *arrivals, const double *times, size_t count,
                      dn_totals *totals) {
    size_t after = arrivals->points; /* the first point that is later than the time */
    for (size_t i = 0; i < count; i++) {
        while (after && arrivals->times[after - 1] > times[i])
            after--;
        totals[i] = after ? arrivals->totals[after - 1] : (dn_totals){0};
        if (!after || after == arrivals->points) continue;
        const double start = arrivals->times[after - 1];
        const double share = (times[i] - start) / (arrivals->times[after] - start);
        totals[i].rows += share * (arrivals->totals[after].rows - totals[i].rows);
        totals[i].reports += share * (arrivals->totals[after].reports - totals[i].reports);
    }
}

void dn_totals_serialise(dn_totals *totals, size_t count, dn_state *state) {
    for (dn_totals *each = totals; each < totals + count; each++) {
        dn_state_doubles(state, "rows", &each->rows, 1);
        dn_state_doubles(state, "reports", &each->reports, 1);
        dn_state_require(state, each->rows >= 0.0 && each->rows < 1e20 && each->reports >= 0.0 &&
                                    each->reports < 1e36);
    }
}

void dn_arrivals_serialise(dn_arrivals *arrivals, dn_state *state) {
    dn_totals_serialise(&arrivals->now, 1, state);
    if (!dn_state_count(state, "points", &arrivals->points, DN_ARRIVAL_POINTS)) return;
    dn_state_doubles(state, "times", arrivals->times, arrivals->points);
    dn_totals_serialise(arrivals->totals, arrivals->points, state);
}
