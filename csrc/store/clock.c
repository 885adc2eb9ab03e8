#include "store/clock.h"

enum { MIDDLE = DN_CLOCK_ROWS / 2 };

void dn_clock_init(dn_clock *clock, double timeout) {
    *clock = (dn_clock){.timeout = timeout, .now = NAN, .latest = NAN, .fell_to = NAN};
    for (size_t i = 0; i < DN_CLOCK_ROWS; i++)
        clock->rows[i].time = NAN;
}

dn_time_problem dn_clock_check(const dn_clock *clock, dn_time time, bool for_new_row) {
    if (isnan(time.seconds)) {
        const bool is_stopped = isnan(dn_clock_recent_time(clock));
        return for_new_row && clock->timeout && is_stopped ? DN_TIME_NEEDED : DN_GOOD_TIME;
    }
    if (fabs(time.seconds) > DN_TIME_LIMIT) return DN_TIME_OUT_OF_RANGE;
    return time.zone && clock->zone && time.zone != clock->zone ? DN_ZONES_MIXED : DN_GOOD_TIME;
}

static void take_time(dn_clock *clock, dn_time time) {
    if (time.zone) clock->zone = time.zone;
    clock->latest = time.seconds;
    clock->untimed_rows = 0;
}

static void move_to(dn_clock *clock, double now, uint64_t confirmed) {
    if (clock->now - now > clock->timeout) clock->fell_to = now;
    clock->now = now;
    clock->confirmed = confirmed;
}

/* The median of the rows so far, which include the middle one. The search starts there, and so ends
 * at once if the rows are in order. */
static double median_time(const dn_clock *clock) {
    for (size_t tried = 0;; tried++) {
        const double time = clock->rows[(clock->oldest + MIDDLE + tried) % DN_CLOCK_ROWS].time;
        size_t earlier = 0, equal = 0, later = 0;
        for (size_t i = 0; i < DN_CLOCK_ROWS; i++) {
            earlier += clock->rows[i].time < time;
            equal += clock->rows[i].time == time;
            later += clock->rows[i].time > time;
        }
        if (equal && earlier <= equal + later && later <= equal + earlier) return time;
    }
}

const dn_clock_row *dn_clock_tick(dn_clock *clock, dn_time time, dn_key key, uint64_t number,
                                  double *arrival) {
    if (isnan(time.seconds)) {
        /* With a time-out only the observed rows count, since only they are refused. */
        if (!clock->timeout && !isnan(dn_clock_recent_time(clock))) clock->untimed_rows++;
        return NULL;
    }
    take_time(clock, time);
    if (!clock->timeout) return NULL;
    clock->rows[clock->oldest] = (dn_clock_row){time.seconds, key, number};
    clock->oldest = (clock->oldest + 1) % DN_CLOCK_ROWS;
    const dn_clock_row *middle = &clock->rows[(clock->oldest + MIDDLE) % DN_CLOCK_ROWS];
    if (isnan(middle->time)) return NULL;
    const double median = median_time(clock);
    if (middle->number > clock->confirmed) move_to(clock, median, middle->number);
    /* The first rows have more neighbours after them than before, so the median is late for them.
     */
    const bool is_among_first = isnan(clock->rows[clock->oldest].time);
    *arrival = is_among_first ? fmin(middle->time, median) : median;
    return *arrival != middle->time ? middle : NULL;
}

void dn_clock_set(dn_clock *clock, dn_time time, uint64_t seen) {
    take_time(clock, time);
    move_to(clock, time.seconds, seen);
}

static void serialise_time(dn_state *state, const char *name, double *time) {
    dn_state_reals(state, name, time, 1);
    dn_state_require(state, !(fabs(*time) > DN_TIME_LIMIT));
}

void dn_clock_serialise(dn_clock *clock, dn_state *state) {
    size_t zone = clock->zone;
    serialise_time(state, "now", &clock->now);
    serialise_time(state, "latest", &clock->latest);
    serialise_time(state, "fell_to", &clock->fell_to);
    dn_state_count(state, "zone", &zone, DN_ZONED);
    dn_state_count(state, "untimed_rows", &clock->untimed_rows, DN_MOST_UNTIMED_ROWS);
    dn_state_count(state, "oldest", &clock->oldest, DN_CLOCK_ROWS - 1);
    dn_state_u64(state, "confirmed", &clock->confirmed);
    if (state->loading) clock->zone = (dn_zone)zone;
    for (dn_clock_row *row = clock->rows; clock->timeout && row < clock->rows + DN_CLOCK_ROWS;
         row++) {
        serialise_time(state, "row_time", &row->time);
        dn_state_u64(state, "key_high", &row->key.high);
        dn_state_u64(state, "key_low", &row->key.low);
        dn_state_u64(state, "number", &row->number);
    }
}
