#include "store/waiting.h"

#include <string.h>

#include "base/memory.h"

/* A row is kept in full until this many later ones have come, or such rows take this many bytes. */
enum { FULL_ROWS = 1024, FULL_BYTES = 32 << 20 };
/* The most rows that one call compacts. Only an old file leaves more than one to do. */
enum { COMPACTED_PER_CALL = 8 };
/* After this many steps of thinning in one call, no row is spared. */
enum { MOST_SPARED_PER_CALL = 256 };
enum { BUDGET_PER_NOTE = 500 }; /* bytes of `max_bytes`; a note takes about 100 */
enum { ROWS_PER_NOTE = 60, PREFETCHED_BYTES = 8 * DN_CACHE_LINE };

void dn_waiting_release(dn_waiting *waiting) {
    for (size_t queue = 0; queue < DN_QUEUES; queue++)
        dn_queue_release(&waiting->queues[queue]);
    dn_index_release(&waiting->index);
    dn_free(waiting->tokens);
}

size_t dn_waiting_bytes(const dn_waiting *waiting) {
    return waiting->bytes + waiting->queues[DN_NOTE_QUEUE].bytes + waiting->index.bytes;
}

/* Finding. An entry whose key has passed to a later row is indexed by its key, time and fingerprint
 * together, where only a second delivery of the same row looks for it. Without a time it is not
 * indexed at all. */

static uint64_t hash_of_delivery(const dn_store_entry *entry) {
    uint64_t bits;
    memcpy(&bits, &entry->time, sizeof bits);
    return dn_hash_pair(dn_key_hash(entry->key) + entry->fingerprint, bits);
}

static uint64_t hash_of(const dn_store_entry *entry) {
    return entry->flags & DN_SUPERSEDED ? hash_of_delivery(entry) : dn_key_hash(entry->key);
}

static bool has_key(const void *item, const void *key) {
    const dn_store_entry *entry = item;
    return !memcmp(&entry->key, key, sizeof entry->key) && !(entry->flags & DN_SUPERSEDED);
}

static bool is_same_delivery(const void *item, const void *other) {
    const dn_store_entry *entry = item, *row = other;
    return !memcmp(&entry->key, &row->key, sizeof row->key) && entry->time == row->time &&
           entry->fingerprint == row->fingerprint &&
           (entry->flags & (DN_SUPERSEDED | DN_EARLY)) == DN_SUPERSEDED;
}

dn_store_entry *dn_waiting_find(const dn_waiting *waiting, dn_key key) {
    return dn_index_find(&waiting->index, dn_key_hash(key), has_key, &key);
}

bool dn_waiting_had_earlier(const dn_waiting *waiting, const dn_store_entry *row) {
    return dn_index_find(&waiting->index, hash_of_delivery(row), is_same_delivery, row);
}

/* Under a small budget, the notes must not outweigh the model. */
static size_t most_notes(const dn_waiting *waiting) {
    const double budget = waiting->learner->most_bytes;
    return budget && budget < BUDGET_PER_NOTE * DN_MOST_NOTES ? (size_t)budget / BUDGET_PER_NOTE + 1
                                                              : DN_MOST_NOTES;
}

/* The index is laid out for a full store, but for a smaller one under a small budget. */
static bool add_to_index(dn_waiting *waiting, dn_store_entry *entry) {
    const size_t rows =
        waiting->most_rows ? waiting->most_rows : ROWS_PER_NOTE * most_notes(waiting);
    return (entry->flags & DN_SUPERSEDED && isnan(entry->time)) ||
           dn_index_insert(&waiting->index, hash_of(entry), entry, rows + most_notes(waiting));
}

/* The oldest row in the queues before `end`, which hold the newer rows. */
static dn_store_entry *oldest_before(const dn_waiting *waiting, size_t end) {
    while (end && !waiting->queues[end - 1].entries)
        end--;
    return end ? dn_queue_oldest(&waiting->queues[end - 1]) : NULL;
}

dn_store_entry *dn_waiting_oldest(const dn_waiting *waiting) {
    return oldest_before(waiting, waiting->row_queues);
}

dn_store_entry *dn_waiting_after(const dn_waiting *waiting, const dn_store_entry *row) {
    dn_store_entry *next = dn_queue_after(row);
    return next ? next : oldest_before(waiting, row->queue);
}

dn_store_entry *dn_waiting_find_recent(const dn_waiting *waiting, dn_key key, uint64_t number) {
    dn_store_entry *row = dn_waiting_find(waiting, key);
    if (row && row->number > number) row = dn_queue_oldest(&waiting->queues[DN_FULL_QUEUE]);
    while (row && row->queue == DN_FULL_QUEUE && row->number < number)
        row = dn_queue_after(row);
    return dn_is_row(row) && row->number == number ? row : NULL;
}

/* Adding and removing. */

static void moved(void *owner, dn_store_entry *from, dn_store_entry *to) {
    dn_waiting *waiting = owner;
    dn_index_replace(&waiting->index, hash_of(from), from, to);
    if (waiting->next_in_turn == from) waiting->next_in_turn = to;
}

/* The holes between full rows are gone within FULL_ROWS rows, so they are not worth closing. */
#define MOVER(waiting, queue) ((queue) == DN_FULL_QUEUE ? NULL : &(dn_mover){moved, waiting})

static dn_store_entry *append(dn_waiting *waiting, const dn_store_entry *header, size_t queue,
                              size_t bytes) {
    dn_store_entry *entry =
        dn_queue_append(&waiting->queues[queue], header, bytes, MOVER(waiting, queue));
    if (entry) entry->queue = (uint8_t)queue;
    if (dn_is_row(entry)) waiting->row_queues = dn_max(waiting->row_queues, queue + 1);
    return entry;
}

static void move_turn_on(dn_waiting *waiting) {
    do
        waiting->next_in_turn = dn_waiting_after(waiting, waiting->next_in_turn);
    while (waiting->next_in_turn && waiting->next_in_turn->flags & DN_PASSED);
}

static void remove_entry(dn_waiting *waiting, dn_store_entry *entry, const dn_mover *mover) {
    if (waiting->next_in_turn == entry) move_turn_on(waiting);
    if (dn_is_row(entry)) {
        waiting->rows--;
        waiting->reported -= entry->flags & DN_REPORTED;
        waiting->bytes -= entry->size;
    }
    dn_index_remove(&waiting->index, hash_of(entry), entry);
    dn_queue_remove(&waiting->queues[entry->queue], entry, mover);
}

static bool reserve_tokens(dn_waiting *waiting, size_t tokens) {
    if (tokens <= waiting->token_capacity) return true;
    dn_token *larger = DN_ALLOC(dn_token, tokens + tokens / 2);
    if (!larger) return false;
    dn_free(waiting->tokens);
    waiting->tokens = larger;
    waiting->token_capacity = tokens + tokens / 2;
    return true;
}

dn_store_entry *dn_waiting_insert(dn_waiting *waiting, const dn_store_entry *header,
                                  size_t data_bytes, size_t tokens) {
    if (!reserve_tokens(waiting, tokens)) return NULL;
    dn_store_entry *entry = append(waiting, header, header->queue, data_bytes);
    if (!entry) return NULL;
    dn_store_entry *earlier =
        entry->flags & DN_SUPERSEDED ? NULL : dn_waiting_find(waiting, entry->key);
    if (earlier) {
        dn_index_replace(&waiting->index, hash_of(earlier), earlier, entry);
        earlier->flags |= DN_SUPERSEDED;
        add_to_index(waiting, earlier); /* without the memory, a second delivery goes unnoticed */
    } else if (!add_to_index(waiting, entry)) {
        dn_queue_remove(&waiting->queues[entry->queue], entry, NULL);
        return NULL;
    }
    if (!dn_is_row(entry)) return entry;
    waiting->rows++;
    waiting->reported += entry->flags & DN_REPORTED;
    waiting->bytes += entry->size;
    if (!waiting->next_in_turn && !(entry->flags & DN_PASSED)) waiting->next_in_turn = entry;
    return entry;
}

dn_store_entry *dn_waiting_add(dn_waiting *waiting, const dn_store_entry *header,
                               const dn_context *context) {
    const dn_kept_sizes sizes = dn_kept_sizes_of(context);
    dn_store_entry *row = dn_waiting_insert(waiting, header, dn_kept_bytes(sizes), sizes.tokens);
    if (row) dn_keep(context, (dn_kept *)(row + 1));
    return row;
}

void dn_waiting_note(dn_waiting *waiting, dn_store_entry note) {
    if (note.key.high == DN_BATCH_KEYS) return;
    dn_queue *notes = &waiting->queues[DN_NOTE_QUEUE];
    note.queue = DN_NOTE_QUEUE;
    dn_waiting_insert(waiting, &note, 0, 0);
    if (notes->entries <= most_notes(waiting)) return;
    remove_entry(waiting, dn_queue_oldest(notes), NULL);
    dn_waiting_prefetch(waiting, dn_queue_oldest(notes)->key);
}

void dn_waiting_finish(dn_waiting *waiting, dn_store_entry *row) {
    const dn_store_entry note = *row;
    remove_entry(waiting, row, MOVER(waiting, note.queue));
    dn_waiting_note(waiting, note);
}

/* Keeping within the limit. */

/* Moves the oldest row of its queue to the end of a later queue. NULL without the memory. */
static dn_store_entry *move_on(dn_waiting *waiting, dn_store_entry *row, size_t queue) {
    const dn_kept *full = row->queue == DN_FULL_QUEUE ? (const dn_kept *)(row + 1) : NULL;
    const size_t bytes = full ? dn_compact_bound(full->sizes) : row->size - sizeof *row;
    dn_waiting_prefetch(waiting, row->key);
    dn_store_entry *copy = append(waiting, row, queue, bytes);
    if (!copy) return NULL;
    unsigned char *data = (unsigned char *)(copy + 1);
    if (full) {
        const size_t length = dn_compact(full, row->time, waiting->learner, data);
        dn_queue_trim(&waiting->queues[queue], copy, length);
        memset(data + length, 0, copy->size - sizeof *copy - length);
    } else {
        memcpy(data, row + 1, bytes);
    }
    waiting->bytes += (size_t)copy->size - row->size;
    moved(waiting, row, copy);
    dn_queue_remove(&waiting->queues[row->queue], row, NULL);
    return copy;
}

/* The row that is to meet the coin toss. Rows that have met none are spared while their labels are
 * likely still to come, if nearly all such rows can fit. */
static dn_store_entry *choose_row(const dn_waiting *waiting, uint64_t seen) {
    dn_store_entry *chosen = oldest_before(waiting, DN_COMPACT_QUEUE + 1);
    size_t longest =
        waiting->queues[DN_FULL_QUEUE].entries + waiting->queues[DN_COMPACT_QUEUE].entries;
    const size_t room = (waiting->rows - waiting->reported) / 8 * 7;
    if (chosen && longest < room && waiting->usual_delay < (double)room &&
        (double)(seen - chosen->number) < 2.0 * waiting->usual_delay)
        longest = 0;
    for (size_t queue = DN_COMPACT_QUEUE + 1; queue < waiting->row_queues; queue++) {
        if (waiting->queues[queue].entries < dn_max(longest, 1)) continue;
        longest = waiting->queues[queue].entries;
        chosen = dn_queue_oldest(&waiting->queues[queue]);
    }
    return chosen;
}

/* The toss depends on the row's number alone, and so not on its label. A row whose label has come
 * is kept without one, and so without a change of weight, while such rows are few. */
static void thin(dn_waiting *waiting, uint64_t seen, bool may_spare) {
    dn_store_entry *row = choose_row(waiting, seen);
    const size_t queue = dn_max(row->queue, DN_COMPACT_QUEUE) + 1;
    const bool is_spared =
        may_spare && row->flags & DN_REPORTED && waiting->reported < waiting->rows / 4;
    const bool stays = queue < DN_NOTE_QUEUE && (is_spared || dn_hash_pair(row->number, queue) & 1);
    dn_store_entry *copy = stays ? move_on(waiting, row, queue) : NULL;
    if (copy) {
        copy->halvings += !is_spared;
        return;
    }
    waiting->left_out += !(row->flags & DN_LEARNED);
    dn_waiting_finish(waiting, row);
}

static bool is_over_limit(const dn_waiting *waiting) {
    if (waiting->most_rows) return waiting->rows > waiting->most_rows;
    return waiting->bytes + waiting->rows * DN_INDEX_ITEM_BYTES > DN_DEFAULT_WAITING_BYTES;
}

void dn_waiting_tidy(dn_waiting *waiting, uint64_t seen) {
    const dn_queue *full = &waiting->queues[DN_FULL_QUEUE];
    for (int i = 0; i < COMPACTED_PER_CALL && full->entries; i++) {
        dn_store_entry *row = dn_queue_oldest(full);
        if (seen - row->number < FULL_ROWS && full->bytes <= FULL_BYTES) break;
        if (!move_on(waiting, row, DN_COMPACT_QUEUE)) break;
    }
    for (size_t steps = 0; is_over_limit(waiting); steps++)
        thin(waiting, seen, steps < MOST_SPARED_PER_CALL);
}

/* One row. */

void dn_waiting_restore(dn_waiting *waiting, const dn_store_entry *row, bool whole,
                        dn_context *context) {
    /* The next row in the queue is often the next to come back. */
    dn_prefetch(row, dn_min(2 * row->size, PREFETCHED_BYTES));
    dn_waiting_prefetch(waiting, row->key);
    context->row.tokens = waiting->tokens;
    context->predicted_at = 0;
    if (row->queue == DN_FULL_QUEUE)
        dn_restore((const dn_kept *)(row + 1), context);
    else
        dn_restore_compact((const unsigned char *)(row + 1), row->size - sizeof *row, row->time,
                           whole, waiting->token_capacity, waiting->learner, context);
}

void dn_waiting_report(dn_waiting *waiting, dn_store_entry *row, uint64_t delay) {
    waiting->reported += !(row->flags & DN_REPORTED);
    row->flags |= DN_REPORTED;
    /* Steps up and down that cancel at the 90th percentile. */
    const double rows = fmin(dn_entry_multiplicity(row), 64.0), usual = waiting->usual_delay;
    const double step = (double)delay > usual ? 0.018 : -0.002;
    waiting->usual_delay = usual < 1.0 ? (double)delay : usual * (1.0 + rows * step);
}

void dn_waiting_pass(dn_waiting *waiting) {
    waiting->next_in_turn->flags |= DN_PASSED;
    move_turn_on(waiting);
}

void dn_waiting_recall(dn_waiting *waiting, dn_store_entry *row) {
    row->flags &= (uint8_t)~DN_PASSED;
    if (!waiting->next_in_turn || row->number < waiting->next_in_turn->number)
        waiting->next_in_turn = row;
}

size_t dn_waiting_remove_if(dn_waiting *waiting, bool (*matches)(const dn_row *, const void *),
                            const void *argument, dn_context *context) {
    const size_t before = waiting->rows;
    for (dn_store_entry *row = dn_waiting_oldest(waiting), *next; row; row = next) {
        next = dn_waiting_after(waiting, row);
        dn_waiting_restore(waiting, row, true, context);
        if (matches(&context->row, argument)) remove_entry(waiting, row, NULL);
    }
    return before - waiting->rows;
}
