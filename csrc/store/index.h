/* Finds the store's entries by key.
 *
 * It is a chained table under linear hashing (Litwin, 1980): each insertion splits at most one
 * bucket and each removal merges at most two, so growing and shrinking never stall a call.
 *
 * An entry whose key has passed to a later row is filed under its key, time and fingerprint
 * together, where only a second delivery of the same row looks for it. Without a time it is not
 * filed at all. */
#ifndef DN_INDEX_H
#define DN_INDEX_H

#include <stddef.h>

#include "base/status.h"
#include "store/entry.h"

/* A zeroed one is empty. */
typedef struct dn_index {
    dn_store_entry ***segments; /* arrays of buckets, all of one length */
    size_t segment_capacity;
    size_t buckets, base; /* `base` is the greatest power of two up to `buckets` */
    size_t entries;
} dn_index;

/* Must succeed once before the first insertion, which then cannot fail. */
dn_status dn_index_prepare(dn_index *index);
void dn_index_release(dn_index *index);

void dn_index_insert(dn_index *index, dn_store_entry *entry);
void dn_index_remove(dn_index *index, dn_store_entry *entry);
/* `copy` is the entry at a new address. */
void dn_index_replace(dn_index *index, dn_store_entry *entry, dn_store_entry *copy);

/* These two give NULL for none. */
dn_store_entry *dn_index_find(const dn_index *index, dn_key key);
dn_store_entry *dn_index_find_superseded(const dn_index *index, dn_key key, double time,
                                         uint32_t fingerprint);

#endif
