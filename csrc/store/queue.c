#include "store/queue.h"

#include <string.h>

#include "base/memory.h"

enum { SMALLEST_BLOCK = 1 << 11, LARGEST_BLOCK = 1 << 18 };
/* Blocks this large are mapped one by one, so that freeing one returns it to the system. */
enum { MAPPED_FROM = 1 << 16 };

/* The four sizes count from the start of this header. */
struct dn_block {
    dn_block *older, *newer;
    size_t holds; /* the queue's, and those of snapshots */
    size_t capacity, first, end;
    size_t live; /* the bytes of the entries that are not removed */
};

static size_t entry_size(size_t data_bytes) {
    return sizeof(dn_store_entry) + (data_bytes + 7) / 8 * 8;
}

static dn_store_entry *entry_at(const dn_block *block, size_t offset) {
    return (dn_store_entry *)((unsigned char *)block + offset);
}

dn_block *dn_block_of(const dn_store_entry *entry) {
    return (dn_block *)((unsigned char *)entry - entry->offset);
}

void dn_block_hold(dn_block *block) {
    __atomic_add_fetch(&block->holds, 1, __ATOMIC_RELAXED);
}

void dn_block_let_go(dn_block *block) {
    if (!block || __atomic_sub_fetch(&block->holds, 1, __ATOMIC_ACQ_REL)) return;
    if (block->capacity >= MAPPED_FROM)
        dn_free_pages(block, block->capacity);
    else
        dn_free(block);
}

static dn_block *emptied(dn_block *block, size_t capacity) {
    if (block)
        *block = (dn_block){
            .holds = 1, .capacity = capacity, .first = sizeof *block, .end = sizeof *block};
    return block;
}

static dn_block *new_block(size_t capacity) {
    return emptied(capacity >= MAPPED_FROM ? dn_alloc_pages(capacity) : dn_alloc(capacity, 1),
                   capacity);
}

/* Makes `older` and `newer` neighbours. NULL stands for an end of the queue. */
static void join(dn_queue *queue, dn_block *older, dn_block *newer) {
    *(older ? &older->newer : &queue->oldest) = newer;
    *(newer ? &newer->older : &queue->newest) = older;
}

static dn_store_entry *place(dn_block *block, const dn_store_entry *from, size_t copied,
                             size_t size) {
    dn_store_entry *entry = memcpy(entry_at(block, block->end), from, copied);
    entry->offset = (uint32_t)block->end;
    entry->size = (uint32_t)size;
    block->end += size;
    block->live += size;
    return entry;
}

/* Without the memory for a copy, the holes simply stay. */
static void close_holes(dn_queue *queue, dn_block *block, const dn_mover *mover) {
    if (!mover || 3 * block->live >= 2 * (block->end - sizeof *block)) return;
    dn_block *copy = new_block(sizeof *copy + block->live);
    if (!copy) return;
    for (size_t at = block->first; at < block->end; at += entry_at(block, at)->size) {
        dn_store_entry *entry = entry_at(block, at);
        if (!(entry->flags & DN_REMOVED))
            mover->moved(mover->owner, entry, place(copy, entry, entry->size, entry->size));
    }
    join(queue, block->older, copy);
    join(queue, copy, block->newer);
    dn_block_let_go(block);
}

/* Blocks grow with the queue, so a small queue takes little memory. */
static bool add_block(dn_queue *queue, size_t size, const dn_mover *mover) {
    size_t wanted = SMALLEST_BLOCK;
    while (wanted < LARGEST_BLOCK && wanted < dn_max(queue->bytes / 4, 4 * size))
        wanted *= 2;
    dn_block *block = queue->spare;
    if (block && block->capacity >= dn_max(wanted / 2, sizeof *block + size)) {
        queue->spare = NULL;
        emptied(block, block->capacity);
    } else if (!(block = new_block(dn_max(wanted, sizeof *block + size)))) {
        return false;
    }
    if (queue->newest) close_holes(queue, queue->newest, mover);
    join(queue, queue->newest, block);
    join(queue, block, NULL);
    return true;
}

dn_store_entry *dn_queue_append(dn_queue *queue, const dn_store_entry *header, size_t data_bytes,
                                const dn_mover *mover) {
    const size_t size = entry_size(data_bytes);
    const bool fits = queue->newest && queue->newest->end + size <= queue->newest->capacity;
    if (size > DN_MAX_ARRAY_BYTES || (!fits && !add_block(queue, size, mover))) return NULL;
    queue->entries++;
    queue->bytes += size;
    return place(queue->newest, header, sizeof *header, size);
}

void dn_queue_trim(dn_queue *queue, dn_store_entry *entry, size_t data_bytes) {
    const size_t excess = entry->size - entry_size(data_bytes);
    entry->size -= (uint32_t)excess;
    queue->newest->end -= excess;
    queue->newest->live -= excess;
    queue->bytes -= excess;
}

static size_t first_live(const dn_block *block, size_t at) {
    while (at < block->end && entry_at(block, at)->flags & DN_REMOVED)
        at += entry_at(block, at)->size;
    return at;
}

void dn_queue_remove(dn_queue *queue, dn_store_entry *entry, const dn_mover *mover) {
    dn_block *block = dn_block_of(entry);
    const bool was_oldest = block == queue->oldest && entry->offset == block->first;
    entry->flags |= DN_REMOVED;
    queue->entries--;
    queue->bytes -= entry->size;
    if ((block->live -= entry->size)) {
        block->first = first_live(block, block->first);
        if (!was_oldest && block != queue->newest) close_holes(queue, block, mover);
        return;
    }
    join(queue, block->older, block->newer);
    if (block->capacity <= LARGEST_BLOCK && __atomic_load_n(&block->holds, __ATOMIC_ACQUIRE) == 1) {
        dn_block *replaced = queue->spare;
        queue->spare = block;
        block = replaced;
    }
    dn_block_let_go(block);
}

dn_store_entry *dn_queue_oldest(const dn_queue *queue) {
    return queue->oldest ? entry_at(queue->oldest, queue->oldest->first) : NULL;
}

dn_store_entry *dn_queue_after(const dn_store_entry *entry) {
    const dn_block *block = dn_block_of(entry);
    const size_t at = first_live(block, entry->offset + entry->size);
    if (at < block->end) return entry_at(block, at);
    return block->newer ? entry_at(block->newer, block->newer->first) : NULL;
}

void dn_queue_release(dn_queue *queue) {
    for (dn_block *block = queue->oldest, *newer; block; block = newer) {
        newer = block->newer;
        dn_block_let_go(block);
    }
    dn_block_let_go(queue->spare);
}
