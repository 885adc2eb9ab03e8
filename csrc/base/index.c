#include "base/index.h"

enum { FEWEST_LINKS = 16, SHARD_ITEMS = 4096, MOST_SHARDS = 4096 };

static void place_link(dn_shard *shard, dn_link link) {
    uint32_t place = link.low_bits;
    while (shard->links[place & shard->mask].item)
        place++;
    shard->links[place & shard->mask] = link;
    shard->count++;
}

static size_t capacity_of(const dn_shard *shard) {
    return shard->links ? (size_t)shard->mask + 1 : 0;
}

static bool resize(dn_index *index, dn_shard *shard, size_t capacity) {
    dn_shard made = {DN_ALLOC(dn_link, capacity), 0, (uint32_t)capacity - 1};
    if (!made.links) return false;
    for (size_t i = 0; i < capacity_of(shard); i++)
        if (shard->links[i].item) place_link(&made, shard->links[i]);
    index->bytes += (capacity - capacity_of(shard)) * sizeof(dn_link);
    dn_free(shard->links);
    *shard = made;
    return true;
}

bool dn_index_insert(dn_index *index, uint64_t hash, void *item, size_t expected) {
    if (!index->shards) {
        size_t count = 1;
        while (count < MOST_SHARDS && count * SHARD_ITEMS < expected)
            count *= 2;
        if (!(index->shards = DN_ALLOC(dn_shard, count))) return false;
        index->shard_mask = count - 1;
    }
    dn_shard *shard = index->shards + (hash >> 32 & index->shard_mask);
    const size_t capacity = capacity_of(shard);
    if (shard->count >= capacity / 4 * 3 &&
        !resize(index, shard, dn_max(2 * capacity, FEWEST_LINKS)))
        return false;
    place_link(shard, (dn_link){item, (uint32_t)hash});
    return true;
}

static dn_link *link_to(const dn_shard *shard, uint64_t hash, const void *item) {
    for (uint32_t place = (uint32_t)hash; shard; place++) {
        dn_link *link = shard->links + (place & shard->mask);
        if (link->item == item && link->low_bits == (uint32_t)hash) return link;
        if (!link->item) break;
    }
    return NULL;
}

void dn_index_replace(dn_index *index, uint64_t hash, const void *item, void *other) {
    dn_link *link = link_to(dn_index_shard(index, hash), hash, item);
    if (link) link->item = other;
}

/* A search stops at a free link, so each later link that had to pass the gap moves into it. */
void dn_index_remove(dn_index *index, uint64_t hash, const void *item) {
    dn_shard *shard = dn_index_shard(index, hash);
    dn_link *gap = link_to(shard, hash, item);
    if (!gap) return;
    const uint32_t mask = shard->mask;
    for (uint32_t place = (uint32_t)(gap - shard->links) + 1, past_gap = 1;; place++, past_gap++) {
        dn_link *link = shard->links + (place & mask);
        if (!link->item) break;
        if (((place - link->low_bits) & mask) < past_gap) continue;
        *gap = *link;
        gap = link, past_gap = 0;
    }
    gap->item = NULL;
    if (--shard->count < mask / 8 && mask > 4 * FEWEST_LINKS) resize(index, shard, (mask + 1) / 2);
}

void dn_index_release(dn_index *index) {
    for (size_t i = 0; index->shards && i <= index->shard_mask; i++)
        dn_free(index->shards[i].links);
    dn_free(index->shards);
}
