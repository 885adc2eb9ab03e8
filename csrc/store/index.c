#include "store/index.h"

#include <string.h>

#include "base/memory.h"
#include "row/hash.h"

enum { SEGMENT = 256 };

static uint64_t hash_key(dn_key key) {
    return dn_hash_pair(key.high, key.low);
}

static uint64_t hash_delivery(dn_key key, double time, uint32_t fingerprint) {
    uint64_t bits;
    memcpy(&bits, &time, sizeof bits);
    return dn_hash_pair(hash_key(key) + fingerprint, bits);
}

static uint64_t hash_of(const dn_store_entry *entry) {
    return entry->flags & DN_SUPERSEDED ? hash_delivery(entry->key, entry->time, entry->fingerprint)
                                        : hash_key(entry->key);
}

static bool is_filed(const dn_store_entry *entry) {
    return !(entry->flags & DN_SUPERSEDED) || !isnan(entry->time);
}

static dn_store_entry **bucket_at(const dn_index *index, size_t number) {
    return &index->segments[number / SEGMENT][number % SEGMENT];
}

static dn_store_entry **bucket_for(const dn_index *index, uint64_t hash) {
    const size_t number = (size_t)hash & (2 * index->base - 1);
    return bucket_at(index, number < index->buckets ? number : number - index->base);
}

static void push(dn_store_entry **bucket, dn_store_entry *entry) {
    entry->next = *bucket;
    *bucket = entry;
}

/* Files the entries of a bucket again, after the count of buckets has changed. */
static void refile(dn_index *index, dn_store_entry **bucket) {
    dn_store_entry *entry = *bucket;
    *bucket = NULL;
    for (dn_store_entry *next; entry; entry = next) {
        next = entry->next;
        push(bucket_for(index, hash_of(entry)), entry);
    }
}

static bool add_segment(dn_index *index) {
    const size_t number = index->buckets / SEGMENT;
    if (number == index->segment_capacity) {
        dn_store_entry ***larger = DN_ALLOC(dn_store_entry **, 2 * number + 1);
        if (!larger) return false;
        if (number) memcpy(larger, index->segments, number * sizeof *larger);
        dn_free(index->segments);
        index->segments = larger;
        index->segment_capacity = 2 * number + 1;
    }
    return (index->segments[number] = DN_ALLOC(dn_store_entry *, SEGMENT)) != NULL;
}

/* Without the memory, the chains just grow longer. */
static void split_bucket(dn_index *index) {
    if (index->buckets % SEGMENT == 0 && !add_segment(index)) return;
    dn_store_entry **bucket = bucket_at(index, index->buckets - index->base);
    if (++index->buckets == 2 * index->base) index->base *= 2;
    refile(index, bucket);
}

static void merge_bucket(dn_index *index) {
    if (index->buckets-- == index->base) index->base /= 2;
    refile(index, bucket_at(index, index->buckets));
    if (index->buckets % SEGMENT == 0) dn_free(index->segments[index->buckets / SEGMENT]);
}

dn_status dn_index_prepare(dn_index *index) {
    if (index->buckets) return DN_OK;
    if (!add_segment(index)) return DN_NO_MEMORY;
    index->buckets = index->base = SEGMENT;
    return DN_OK;
}

void dn_index_release(dn_index *index) {
    for (size_t first = 0; first < index->buckets; first += SEGMENT)
        dn_free(index->segments[first / SEGMENT]);
    dn_free(index->segments);
}

void dn_index_insert(dn_index *index, dn_store_entry *entry) {
    if (!is_filed(entry)) return;
    push(bucket_for(index, hash_of(entry)), entry);
    if (++index->entries > index->buckets) split_bucket(index);
}

static dn_store_entry **link_to(const dn_index *index, const dn_store_entry *entry) {
    dn_store_entry **link = bucket_for(index, hash_of(entry));
    while (*link != entry)
        link = &(*link)->next;
    return link;
}

void dn_index_remove(dn_index *index, dn_store_entry *entry) {
    if (!is_filed(entry)) return;
    *link_to(index, entry) = entry->next;
    index->entries--;
    for (int i = 0; i < 2 && index->buckets > dn_max(2 * index->entries, SEGMENT); i++)
        merge_bucket(index);
}

void dn_index_replace(dn_index *index, dn_store_entry *entry, dn_store_entry *copy) {
    if (!is_filed(entry)) return;
    copy->next = entry->next;
    *link_to(index, entry) = copy;
}

static bool has_key(const dn_store_entry *entry, dn_key key, int superseded) {
    return entry->key.low == key.low && entry->key.high == key.high &&
           (entry->flags & DN_SUPERSEDED) == superseded;
}

dn_store_entry *dn_index_find(const dn_index *index, dn_key key) {
    dn_store_entry *entry = index->entries ? *bucket_for(index, hash_key(key)) : NULL;
    while (entry && !has_key(entry, key, 0))
        entry = entry->next;
    return entry;
}

dn_store_entry *dn_index_find_superseded(const dn_index *index, dn_key key, double time,
                                         uint32_t fingerprint) {
    if (!index->entries) return NULL;
    dn_store_entry *entry = *bucket_for(index, hash_delivery(key, time, fingerprint));
    while (entry && !(has_key(entry, key, DN_SUPERSEDED) && entry->time == time &&
                      entry->fingerprint == fingerprint && !(entry->flags & DN_EARLY)))
        entry = entry->next;
    return entry;
}
