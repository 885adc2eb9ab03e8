/* A model's time, which only its callers move. */
#ifndef DN_CLOCK_H
#define DN_CLOCK_H

#include <math.h>

#include "base/state.h"

/* Seconds either side of 1970: the year 10,000. Milliseconds given by mistake lie beyond it. */
#define DN_TIME_LIMIT 2.6e11
/* The longest step, in years, that a model with a time-out believes of a row and of `advance`. */
enum { DN_LONGEST_ROW_STEP = 10, DN_LONGEST_ADVANCE = 50 };

typedef enum dn_zone { DN_PLAIN_SECONDS, DN_NAIVE, DN_ZONED } dn_zone;

typedef struct dn_time {
    double seconds; /* NaN where the caller gave none */
    dn_zone zone;
} dn_time;

typedef enum dn_time_problem {
    DN_GOOD_TIME,
    DN_TIME_NEEDED,
    DN_TIME_OUT_OF_RANGE,
    DN_TIME_TOO_FAR,
    DN_ZONES_MIXED,
} dn_time_problem;

typedef struct dn_clock {
    double timeout; /* 0 for none */
    double now;     /* the latest time given; NaN before the first */
    dn_zone zone;

    /* A wrong time in the future would stop the clock until it came true. So after a run of times
     * far behind `now` the clock is set back, and `set_back` keeps elapsed time from falling. */
    double set_back;
    uint64_t behind;
} dn_clock;

dn_time_problem dn_clock_check(const dn_clock *clock, dn_time time, double longest_step_years);
/* Takes a time that passed the check, and says whether the clock moved. */
bool dn_clock_move(dn_clock *clock, dn_time time);

static inline double dn_clock_elapsed(const dn_clock *clock) {
    return clock->now + clock->set_back;
}

void dn_clock_serialise(dn_clock *clock, dn_state *state);

#endif
