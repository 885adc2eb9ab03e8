/* Saving and loading through one function per object.
 *
 * An object lists its fields once, in calls that write or read as the archive says, so the two
 * directions cannot disagree. Loading fills an object that was already created and grown from
 * validated parameters: no size comes from the bytes, and every count and index is checked against
 * a limit. After a failure all later calls do nothing and the object is only destroyed.
 *
 * Write logical shapes, row by row: padding and spare capacity stay out of the file. */
#ifndef DN_STATE_H
#define DN_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct dn_state {
    unsigned char *bytes; /* NULL when only measuring the size of a save */
    size_t size;
    size_t position;
    bool loading;
    dn_status status; /* the first failure */
} dn_state;

/* Each returns whether the archive is still sound. A refused count or index is not stored. */

/* Bytes or integers for which every value is valid. */
bool dn_state_bytes(dn_state *state, const char *name, void *bytes, size_t count);
bool dn_state_u64(dn_state *state, const char *name, uint64_t *value);
bool dn_state_bool(dn_state *state, const char *name, bool *value);
/* A count of at most `most`. */
bool dn_state_count(dn_state *state, const char *name, size_t *value, size_t most);
/* Indices below `bound`. */
bool dn_state_indices(dn_state *state, const char *name, uint32_t *values, size_t count,
                      size_t bound);
/* A constant that sizes or orders other arrays. A file that holds another value is refused. */
bool dn_state_capacity(dn_state *state, const char *name, size_t capacity);
/* Doubles among which NaN or infinity has a meaning. */
bool dn_state_reals(dn_state *state, const char *name, double *values, size_t count);
/* Finite numbers. */
bool dn_state_floats(dn_state *state, const char *name, float *values, size_t count);
bool dn_state_doubles(dn_state *state, const char *name, double *values, size_t count);

/* Floats from `low` to `high`. */
bool dn_state_within(dn_state *state, const char *name, float *values, size_t count, float low,
                     float high);

/* Names are paths: these open and close a level. Calls that repeat a name append to its array. */
void dn_state_enter(dn_state *state, const char *name);
void dn_state_leave(dn_state *state);
/* Whether an array or level of this name is in the file. It is always true while saving. */
bool dn_state_has(dn_state *state, const char *name);

/* Marks the state as corrupt unless `holds`. */
bool dn_state_require(dn_state *state, bool holds);
/* Records the status of an allocation made while loading. */
bool dn_state_check(dn_state *state, dn_status status);

#endif
