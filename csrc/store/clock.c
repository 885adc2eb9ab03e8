#include "store/clock.h"

#define DAY 86400.0
#define YEAR (365.25 * DAY)

enum { RUN_BEHIND = 32 };

dn_time_problem dn_clock_check(const dn_clock *clock, dn_time time, double longest_step_years) {
    if (isnan(time.seconds)) return DN_GOOD_TIME;
    if (fabs(time.seconds) > DN_TIME_LIMIT) return DN_TIME_OUT_OF_RANGE;
    if (time.zone && clock->zone && time.zone != clock->zone) return DN_ZONES_MIXED;
    double longest = longest_step_years * YEAR + clock->timeout;
    return clock->timeout && time.seconds - clock->now > longest ? DN_TIME_TOO_FAR : DN_GOOD_TIME;
}

bool dn_clock_move(dn_clock *clock, dn_time time) {
    if (isnan(time.seconds)) return false;
    if (time.zone) clock->zone = time.zone;
    double lag = clock->now - time.seconds;
    clock->behind = lag > DAY && lag > clock->timeout ? clock->behind + 1 : 0;
    if (clock->behind >= RUN_BEHIND) {
        clock->set_back += lag;
        clock->behind = 0;
    } else if (lag >= 0.0) {
        return false;
    }
    clock->now = time.seconds;
    return true;
}

void dn_clock_serialise(dn_clock *clock, dn_state *state) {
    size_t zone = clock->zone;
    dn_state_reals(state, "now", &clock->now, 1);
    dn_state_count(state, "zone", &zone, DN_ZONED);
    dn_state_doubles(state, "set_back", &clock->set_back, 1);
    dn_state_u64(state, "behind", &clock->behind);
    dn_state_require(state, !(fabs(clock->now) > DN_TIME_LIMIT));
    if (state->loading) clock->zone = (dn_zone)zone;
}
