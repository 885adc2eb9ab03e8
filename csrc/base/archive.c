#include "base/archive.h"

#include <math.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "saved models are little-endian, and values are copied as they lie in memory"
#endif

bool dn_archive_check(dn_archive *archive, dn_status status) {
    if (archive->status == DN_OK) archive->status = status;
    return archive->status == DN_OK;
}

bool dn_archive_require(dn_archive *archive, bool holds) {
    return dn_archive_check(archive, holds ? DN_OK : DN_CORRUPT);
}

bool dn_archive_bytes(dn_archive *archive, void *bytes, size_t count) {
    bool fits = !archive->bytes || count <= archive->size - archive->position;
    if (!dn_archive_require(archive, fits)) return false;
    if (archive->bytes && count) {
        unsigned char *place = archive->bytes + archive->position;
        memcpy(archive->loading ? bytes : place, archive->loading ? place : bytes, count);
    }
    archive->position += count;
    return true;
}

bool dn_archive_u64(dn_archive *archive, uint64_t *value) {
    return dn_archive_bytes(archive, value, sizeof *value);
}

bool dn_archive_bool(dn_archive *archive, bool *value) {
    uint8_t byte = !archive->loading && *value;
    if (!dn_archive_bytes(archive, &byte, 1) || !dn_archive_require(archive, byte <= 1))
        return false;
    *value = byte;
    return true;
}

bool dn_archive_count(dn_archive *archive, size_t *value, size_t most) {
    uint64_t wide = archive->loading ? 0 : *value;
    if (!dn_archive_u64(archive, &wide) || !dn_archive_require(archive, wide <= most)) return false;
    *value = (size_t)wide;
    return true;
}

bool dn_archive_indices(dn_archive *archive, uint32_t *values, size_t count, size_t bound) {
    for (size_t i = 0; i < count; i++) {
        uint32_t index = archive->loading ? 0 : values[i];
        if (!dn_archive_bytes(archive, &index, sizeof index) ||
            !dn_archive_require(archive, index < bound))
            return false;
        values[i] = index;
    }
    return archive->status == DN_OK;
}

/* Finiteness is checked while saving too: a file that would not load must never replace one that
 * does. The measuring pass is spared the work. */

bool dn_archive_floats(dn_archive *archive, float *values, size_t count) {
    if (!dn_archive_bytes(archive, values, count * sizeof *values)) return false;
    bool finite = true;
    for (size_t i = 0; archive->bytes && i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return dn_archive_require(archive, finite);
}

bool dn_archive_doubles(dn_archive *archive, double *values, size_t count) {
    if (!dn_archive_bytes(archive, values, count * sizeof *values)) return false;
    bool finite = true;
    for (size_t i = 0; archive->bytes && i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return dn_archive_require(archive, finite);
}
