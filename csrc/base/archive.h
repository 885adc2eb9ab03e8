/* Saving and loading through one function per object.
 *
 * An object lists its fields once, in calls that write or read as the archive says, so the two
 * directions cannot disagree. Loading fills an object that was already created and grown from
 * validated parameters: no size comes from the bytes, and every count and index is checked against
 * a limit. After a failure all later calls do nothing and the object is only destroyed.
 *
 * Write logical shapes, row by row: padding and spare capacity stay out of the file. */
#ifndef DN_ARCHIVE_H
#define DN_ARCHIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct dn_archive {
    unsigned char *bytes; /* NULL when only measuring the size of a save */
    size_t size;
    size_t position;
    bool loading;
    dn_status status; /* the first failure */
} dn_archive;

/* Each returns whether the archive is still sound. A refused count or index is not stored. */

/* Bytes or integers for which every value is valid. */
bool dn_archive_bytes(dn_archive *archive, void *bytes, size_t count);
bool dn_archive_u64(dn_archive *archive, uint64_t *value);
bool dn_archive_bool(dn_archive *archive, bool *value);
/* A count of at most `most`. */
bool dn_archive_count(dn_archive *archive, size_t *value, size_t most);
/* Indices below `bound`. */
bool dn_archive_indices(dn_archive *archive, uint32_t *values, size_t count, size_t bound);
/* Finite numbers. Use dn_archive_bytes where NaN or infinity has a meaning. */
bool dn_archive_floats(dn_archive *archive, float *values, size_t count);
bool dn_archive_doubles(dn_archive *archive, double *values, size_t count);

/* Marks the state as corrupt unless `holds`. */
bool dn_archive_require(dn_archive *archive, bool holds);
/* Records the status of an allocation made while loading. */
bool dn_archive_check(dn_archive *archive, dn_status status);

#endif
