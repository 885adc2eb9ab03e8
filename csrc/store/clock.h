/* A model's time, which only its callers move.
 *
 * One rule: the clock is the median time of the last 15 rows. For rows in order that is the time of
 * the eighth newest, and a real gap in the stream passes through, eight rows late. Up to seven
 * wrong times in a row have no effect. The median also serves as the arrival time of the row in the
 * middle, so a row with a wrong time waits as long as its neighbours.
 *
 * Labels never move the clock. `advance` is trusted, and sets it until a later row is in the
 * middle. */
#ifndef DN_CLOCK_H
#define DN_CLOCK_H

#include "base/state.h"
#include "store/entry.h"

/* Seconds either side of 1970: the year 10,000. Milliseconds given by mistake lie beyond it. */
#define DN_TIME_LIMIT 2.6e11

enum { DN_CLOCK_ROWS = 15 };
/* A model with a time-out refuses a row without a time once this many have come since the last
 * time, since its rows would otherwise wait for ever. */
enum { DN_MOST_UNTIMED_ROWS = 1000 };

typedef enum dn_zone { DN_PLAIN_SECONDS, DN_NAIVE, DN_ZONED } dn_zone;

typedef struct dn_time {
    double seconds; /* NaN where the caller gave none */
    dn_zone zone;
} dn_time;

typedef enum dn_time_problem {
    DN_GOOD_TIME,
    DN_TIME_NEEDED,
    DN_TIME_OUT_OF_RANGE,
    DN_ZONES_MIXED,
} dn_time_problem;

typedef struct dn_clock_row {
    double time;
    dn_key key;
    uint64_t number; /* as in dn_store_entry */
} dn_clock_row;

typedef struct dn_clock {
    double timeout; /* 0 for none */
    double now;     /* NaN until eight rows have had times, or `advance` was called */
    double latest;  /* the time last given, right or wrong; NaN before the first */
    dn_zone zone;
    size_t untimed_rows; /* since then */

    dn_clock_row rows[DN_CLOCK_ROWS]; /* a ring; a time of NaN where there was none yet */
    size_t oldest;
    uint64_t confirmed; /* rows up to this number have arrival times that can be trusted */
    double fell_to;     /* where the clock last landed after falling by over a time-out, or NaN */
} dn_clock;

void dn_clock_init(dn_clock *clock, double timeout);
dn_time_problem dn_clock_check(const dn_clock *clock, dn_time time, bool for_new_row);

/* These two take a time that passed the check. Only a model with a time-out runs the clock by its
 * rows. If the row that is now in the middle was out of order, a tick gives it and its `arrival`.
 */
const dn_clock_row *dn_clock_tick(dn_clock *clock, dn_time time, dn_key key, uint64_t number,
                                  double *arrival);
void dn_clock_set(dn_clock *clock, dn_time time, uint64_t seen);

/* The time last given, or NaN if the caller never gave one or has stopped giving them. */
static inline double dn_clock_recent_time(const dn_clock *clock) {
    return clock->untimed_rows < DN_MOST_UNTIMED_ROWS ? clock->latest : NAN;
}

/* Seconds since a row arrived; 0 until its time is confirmed. */
static inline double dn_clock_age(const dn_clock *clock, const dn_store_entry *row) {
    return row->number <= clock->confirmed && clock->now > row->arrival ? clock->now - row->arrival
                                                                        : 0.0;
}

/* After a long run of wrong times, rows may lie so far ahead of the clock that they would never
 * time out. This says whether such a row has held up the others for a time-out. */
static inline bool dn_clock_strands(const dn_clock *clock, const dn_store_entry *row) {
    return row->number <= clock->confirmed && row->arrival - clock->now > clock->timeout &&
           clock->now - clock->fell_to >= clock->timeout;
}

void dn_clock_serialise(dn_clock *clock, dn_state *state);

#endif
