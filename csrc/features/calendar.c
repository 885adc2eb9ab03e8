#include "features/calendar.h"

enum { DAY = 86400, FOUR_CENTURIES = 146097 };

/* From 0 for March. `days` count from the first of March of a year that 400 divides. */
static uint32_t month_of(uint64_t days) {
    uint32_t rest = (uint32_t)(days % FOUR_CENTURIES);
    rest = (4 * rest + 3) % FOUR_CENTURIES / 4; /* within its century */
    rest = (4 * rest + 3) % 1461 / 4;           /* within its year */
    return (5 * rest + 2) / 153;
}

dn_calendar dn_calendar_of(double seconds) {
    /* Whole cycles of the calendar are added, so that no division meets a negative number. */
    const int64_t origin = (719468 + (int64_t)1000 * FOUR_CENTURIES) * DAY;
    int64_t whole = (int64_t)seconds;
    uint64_t moment = (uint64_t)(whole - (seconds < (double)whole) + origin);
    uint64_t days = moment / DAY, second = moment % DAY;
    uint64_t hour = second / 3600, weekday = (days + 2) % 7;
    return (dn_calendar){
        .hour = (double)(int)second * (1.0 / 3600),
        .weekday = (double)(int)weekday,
        .parts = {hour, 100 + weekday, 200 + month_of(days), 300 + 24 * weekday + hour,
                  1000 + days},
    };
}
