/* Finds items by a well-mixed 64-bit hash. The items lie elsewhere, and their owner compares keys.
 *
 * It is a hash table with linear probing, whose links hold 32 bits of the hash beside the item's
 * address. So a search reads about one cache line, and no item but the one that it finds. The table
 * is split into shards that grow and shrink separately, so no call rehashes more than a few
 * thousand links. It is never saved, and no result depends on its order. */
#ifndef DN_INDEX_H
#define DN_INDEX_H

#include <stdbool.h>

#include "base/memory.h"

typedef struct __attribute__((packed, aligned(4))) dn_link {
    void *item;        /* NULL for a free link */
    uint32_t low_bits; /* of the hash; its high bits choose the shard */
} dn_link;

typedef struct dn_shard {
    dn_link *links;
    uint32_t count, mask; /* there are mask + 1 links, or none */
} dn_shard;

/* A zeroed one is empty. */
typedef struct dn_index {
    dn_shard *shards;
    size_t shard_mask;
    size_t bytes;
} dn_index;

/* The most that an item takes while the index grows: a shard doubles when 3/4 full. */
enum { DN_INDEX_ITEM_BYTES = sizeof(dn_link) * 8 / 3 };

/* `expected` is about the most items that the index will hold. Gives false without the memory. */
bool dn_index_insert(dn_index *index, uint64_t hash, void *item, size_t expected);
/* These two do nothing to an item that is not there. `other` takes the item's place. */
void dn_index_remove(dn_index *index, uint64_t hash, const void *item);
void dn_index_replace(dn_index *index, uint64_t hash, const void *item, void *other);
void dn_index_release(dn_index *index);

/* NULL while it has no links. */
static inline dn_shard *dn_index_shard(const dn_index *index, uint64_t hash) {
    dn_shard *shard = index->shards ? index->shards + (hash >> 32 & index->shard_mask) : NULL;
    return shard && shard->links ? shard : NULL;
}

/* Starts to load the link that a later call for this hash will read. */
static inline void dn_index_prefetch(const dn_index *index, uint64_t hash) {
    const dn_shard *shard = dn_index_shard(index, hash);
    if (shard) dn_prefetch(shard->links + (hash & shard->mask), 1);
}

/* The item of this hash that `matches` the key, or NULL. Without `matches` it reads no item, and
 * gives the first that may be the one. */
static inline void *dn_index_find(const dn_index *index, uint64_t hash,
                                  bool (*matches)(const void *item, const void *key),
                                  const void *key) {
    const dn_shard *shard = dn_index_shard(index, hash);
    for (uint32_t place = (uint32_t)hash; shard; place++) {
        const dn_link *link = shard->links + (place & shard->mask);
        if (!link->item) break;
        if (link->low_bits == (uint32_t)hash && (!matches || matches(link->item, key)))
            return link->item;
    }
    return NULL;
}

#endif
