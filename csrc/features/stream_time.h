/* The time by which entities' histories run: the model's clock while calls set it, else a time
 * stamp of the rows that advances with the stream, else the count of rows. It never moves the
 * clock.
 *
 * When the source changes, the time goes on from where it stood, so no record sees a jump. */
#ifndef DN_STREAM_TIME_H
#define DN_STREAM_TIME_H

#include "model/learner.h"

enum { DN_STAMPS_WATCHED = 4 };
/* Any other source is the dense column of a time stamp. */
enum { DN_TIME_OF_ROWS = 64, DN_TIME_OF_CLOCK, DN_TIME_SOURCES };

typedef struct dn_stream_time {
    uint32_t source;
    double offset; /* added to the source's own value */
    double latest; /* the time of the last row */

    /* For each of the first time stamps: its last value and recent mean, how often it has changed,
     * and the share of changes that went forward. */
    double previous[DN_STAMPS_WATCHED], means[DN_STAMPS_WATCHED];
    double changes[DN_STAMPS_WATCHED], forward[DN_STAMPS_WATCHED];
} dn_stream_time;

#define DN_STREAM_TIME_START ((dn_stream_time){.source = DN_TIME_OF_ROWS})

/* The time of a row that has just come. */
double dn_stream_time_of(const dn_stream_time *time, const dn_row *row);
void dn_stream_time_advance(dn_stream_time *time, const dn_learner *learner, const dn_row *row);
/* Lets a row pass with no time passing. */
void dn_stream_time_hold(dn_stream_time *time, const dn_row *row);
void dn_stream_time_serialise(dn_stream_time *time, size_t features, dn_state *state);

#endif
