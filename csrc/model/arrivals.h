/* How many rows had arrived by any time within the last time-out.
 *
 * The running totals are kept at a fixed number of points, closer together for recent times, and
 * read by linear interpolation. */
#ifndef DN_ARRIVALS_H
#define DN_ARRIVALS_H

#include "base/state.h"

enum { DN_ARRIVAL_POINTS = 96 };

/* Totals from the model's first row on. */
typedef struct dn_totals {
    double rows;
    double reports; /* that those rows were expected to bring */
} dn_totals;

/* A zeroed one is empty. */
typedef struct dn_arrivals {
    dn_totals now;
    double times[DN_ARRIVAL_POINTS];
    dn_totals totals[DN_ARRIVAL_POINTS];
    size_t points;
} dn_arrivals;

/* Records the present totals as those of `time`. */
void dn_arrivals_mark(dn_arrivals *arrivals, double time);
/* Gives the totals at each of `count` times, which go from late to early. */
void dn_arrivals_read(const dn_arrivals *arrivals, const double *times, size_t count,
                      dn_totals *totals);

void dn_totals_serialise(dn_totals *totals, size_t count, dn_state *state);
void dn_arrivals_serialise(dn_arrivals *arrivals, dn_state *state);

#endif
