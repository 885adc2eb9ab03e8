/* Saving and loading through one function per object.
 *
 * A state is a set of flat arrays, each under a path such as "learner/linear/noise". An object
 * lists its fields once, in calls that write or read as the state says, so the two directions
 * cannot disagree. Calls that repeat a name append to its array, or read on in it; between
 * different names, order does not matter.
 *
 * Loading fills an object that was already created and grown from validated parameters, and every
 * count and index is checked against a limit. The same checks run while saving, so that a file
 * that would not load is never written. After a failure all later calls do nothing, and a loaded
 * object is only destroyed.
 *
 * Write logical shapes, row by row: padding and spare capacity stay out of the file. */
#ifndef DN_STATE_H
#define DN_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

enum { DN_STATE_NAME = 48, DN_STATE_PATH = 256, DN_STATE_MOST_ENTRIES = 8192 };

typedef enum dn_state_type { DN_NO_ARRAY, DN_U8, DN_U32, DN_U64, DN_F32, DN_F64 } dn_state_type;

/* An array, a level, or both. Entries refer to each other by index; 0 is the root, or none. */
typedef struct dn_state_entry {
    char name[DN_STATE_NAME];
    uint32_t parent, first_child, next_sibling;
    uint32_t recent_child; /* where a search starts, since loops repeat their names in order */
    dn_state_type type;
    unsigned char *bytes; /* from malloc while saving, borrowed while loading */
    size_t used, size;    /* bytes written or read so far, and all there are */
} dn_state_entry;

/* A zeroed dn_state is ready for saving, in as many stages as the caller likes. */
typedef struct dn_state {
    bool loading;
    dn_status status;              /* the first failure */
    char failed_at[DN_STATE_PATH]; /* the array that it concerned, or the last one before it */

    dn_state_entry *entries;
    uint32_t count, capacity;
    uint32_t level, latest;
    size_t absent_levels; /* entered below `level`, and not in the file */
} dn_state;

/* Each returns whether the state is still sound. A refused count or index is not stored. A call
 * for no values needs no array. */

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

/* Names are paths: these open and close a level. A name holds no slash. */
void dn_state_enter(dn_state *state, const char *name);
void dn_state_leave(dn_state *state);

/* Marks the state as corrupt unless `holds`. */
bool dn_state_require(dn_state *state, bool holds);
/* Records the status of an allocation made while loading. */
bool dn_state_check(dn_state *state, dn_status status);

/* For the owner of a state. */

/* Lends an array to a state that is `loading`. */
bool dn_state_offer(dn_state *state, const char *path, dn_state_type type, const void *bytes,
                    size_t size);
/* Ends loading: an array that was not read to its end is corruption. */
bool dn_state_finish(dn_state *state);
void dn_state_path(const dn_state *state, uint32_t entry, char path[DN_STATE_PATH]);
/* Gives up a saved array of `used` bytes, which the caller frees with free(). NULL if empty. */
void *dn_state_take(dn_state *state, uint32_t entry);
void dn_state_release(dn_state *state);

#endif
