/* Dates in the proleptic Gregorian calendar, and the parts of a time stamp that models learn from.
 */
#ifndef DN_CALENDAR_H
#define DN_CALENDAR_H

#include <stdint.h>

/* Past this many seconds from 1970 a time has no calendar parts. */
#define DN_CALENDAR_LIMIT 1e13

enum { DN_CALENDAR_PARTS = 5 };

typedef struct dn_calendar {
    double hour;                       /* from 0 to 24, with the minutes as a fraction */
    double weekday;                    /* 0 for Monday */
    uint64_t parts[DN_CALENDAR_PARTS]; /* values of tokens, distinct between the parts */
} dn_calendar;

/* `seconds` count from 1970 on the time's own clock. */
dn_calendar dn_calendar_of(double seconds);

/* Counting years from March puts the leap day last, and then five months always span 153 days. */
static inline int64_t dn_days_since_1970(int year, int month, int day) {
    int years = year - (month < 3), months = month < 3 ? month + 9 : month - 3;
    int days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day;
    return days - 719469;
}

#endif
