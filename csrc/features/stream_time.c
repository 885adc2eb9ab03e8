#include "features/stream_time.h"

#include <math.h>

#include "row/schema.h"

#define MEMORY 256.0      /* in changes of a stamp */
#define LEAST_FORWARD 0.9 /* a birth date has about 0.6 */
#define SWITCH_MARGIN 0.05

/* NaN if the row lacks the source. */
static double value_of(uint32_t source, const dn_row *row) {
    if (source == DN_TIME_OF_ROWS) return 0.0;
    return source == DN_TIME_OF_CLOCK ? row->time : row->raw[source];
}

double dn_stream_time_of(const dn_stream_time *time, const dn_row *row) {
    if (time->source == DN_TIME_OF_ROWS) return time->latest + 1.0;
    const double value = value_of(time->source, row);
    return isnan(value) ? time->latest : value + time->offset;
}

/* A change goes forward if it passes the last value or the recent mean. The first allows for one
 * series after another, and the second for rows slightly out of order. */
static void watch_stamp(dn_stream_time *time, size_t i, double value) {
    if (isnan(value) || (time->changes[i] && value == time->previous[i])) return;
    if (time->changes[i]) {
        const bool forward = value > time->previous[i] || value > time->means[i];
        time->forward[i] += (forward - time->forward[i]) / time->changes[i];
    }
    time->changes[i] = fmin(time->changes[i] + 1.0, MEMORY);
    time->means[i] += (value - time->means[i]) / time->changes[i];
    time->previous[i] = value;
}

static uint32_t best_stamp(dn_stream_time *time, const dn_learner *learner, const dn_row *row) {
    uint32_t best = DN_TIME_OF_ROWS;
    double highest = LEAST_FORWARD;
    uint64_t columns = learner->schema->stamp_columns;
    for (size_t i = 0; columns && i < DN_STAMPS_WATCHED; i++, columns &= columns - 1) {
        const uint32_t column = (uint32_t)__builtin_ctzll(columns);
        watch_stamp(time, i, row->raw[column]);
        const double score = time->forward[i] + (column == time->source ? SWITCH_MARGIN : 0.0);
        if (score > highest) highest = score, best = column;
    }
    return best;
}

void dn_stream_time_advance(dn_stream_time *time, const dn_learner *learner, const dn_row *row) {
    time->latest = dn_stream_time_of(time, row);
    const uint32_t best = isnan(learner->now) ? best_stamp(time, learner, row) : DN_TIME_OF_CLOCK;
    const double value = value_of(best, row);
    if (best == time->source || isnan(value)) return;
    time->source = best;
    time->offset = time->latest - value;
}

void dn_stream_time_hold(dn_stream_time *time, const dn_row *row) {
    const double value = value_of(time->source, row);
    if (!isnan(value)) time->offset = time->latest - value;
}

void dn_stream_time_serialise(dn_stream_time *time, size_t features, dn_state *state) {
    dn_state_indices(state, "source", &time->source, 1, DN_TIME_SOURCES);
    dn_state_require(state, time->source < features || time->source >= DN_TIME_OF_ROWS);
    dn_state_doubles(state, "offset", &time->offset, 1);
    dn_state_doubles(state, "latest", &time->latest, 1);
    dn_state_doubles(state, "previous", time->previous, DN_STAMPS_WATCHED);
    dn_state_doubles(state, "means", time->means, DN_STAMPS_WATCHED);
    dn_state_doubles(state, "changes", time->changes, DN_STAMPS_WATCHED);
    dn_state_doubles(state, "forward", time->forward, DN_STAMPS_WATCHED);
}
