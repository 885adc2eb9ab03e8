/* The rows that await their labels, in order of arrival, and notes on recent keys.
 *
 * Rows pass through a series of queues. The first holds the newest in full, and the second holds
 * them in compact form. When the store is over its limit, the oldest row of the longest queue meets
 * a coin toss: it is dropped, or moves to the next queue and counts double from then on. So the
 * queues stay about equally long, a row's chance to be kept is about inverse to its age, and
 * weighting by the inverse of that chance leaves no bias at any delay (Horvitz and Thompson, 1952).
 *
 * A note stands for a row that has left, so that a second delivery of it is known, or for a label
 * whose row has not come.
 *
 * A pointer to an entry is valid until the next call that adds or removes one. */
#ifndef DN_WAITING_H
#define DN_WAITING_H

#include "base/index.h"
#include "store/kept.h"
#include "store/queue.h"

#define DN_DEFAULT_WAITING_BYTES ((size_t)256 << 20)

/* The `high` of the keys under which a batch keeps rows. No caller's key has it, and since they
 * never repeat, they leave no notes. */
#define DN_BATCH_KEYS 1

enum { DN_FULL_QUEUE, DN_COMPACT_QUEUE, DN_NOTE_QUEUE = 22, DN_QUEUES };
enum { DN_MOST_NOTES = 16384 };

typedef struct dn_waiting {
    const dn_learner *learner;
    size_t most_rows; /* or 0, for a limit of DN_DEFAULT_WAITING_BYTES */

    dn_queue queues[DN_QUEUES];
    size_t row_queues; /* no later queue has ever held a row */
    dn_index index;
    size_t rows, reported, bytes;
    dn_store_entry *next_in_turn; /* the oldest row that is not DN_PASSED, or NULL */

    uint64_t left_out;  /* rows that the sample dropped */
    double usual_delay; /* in rows: an estimate of what nine labels in ten come within */

    dn_token *tokens; /* room for those of any row that is brought back */
    size_t token_capacity;
} dn_waiting;

void dn_waiting_release(dn_waiting *waiting);
size_t dn_waiting_bytes(const dn_waiting *waiting);

static inline bool dn_is_row(const dn_store_entry *entry) {
    return entry && entry->queue != DN_NOTE_QUEUE;
}

/* The newest row or note under a key, or NULL. */
dn_store_entry *dn_waiting_find(const dn_waiting *waiting, dn_key key);
/* Makes a later call for this key quicker. */
static inline void dn_waiting_prefetch(const dn_waiting *waiting, dn_key key) {
    dn_index_prefetch(&waiting->index, dn_key_hash(key));
}
/* Whether a row of this key, time and fingerprint came before the key's newest. */
bool dn_waiting_had_earlier(const dn_waiting *waiting, const dn_store_entry *row);

/* The row of this number among those kept in full, even if its key has been used again, or NULL. */
dn_store_entry *dn_waiting_find_recent(const dn_waiting *waiting, dn_key key, uint64_t number);

/* These two go over the rows from old to new, and give NULL at the end. */
dn_store_entry *dn_waiting_oldest(const dn_waiting *waiting);
dn_store_entry *dn_waiting_after(const dn_waiting *waiting, const dn_store_entry *row);

/* Adds the context's row, and supersedes any entry under its key. Without the memory it gives NULL,
 * and nothing has changed. Call dn_waiting_tidy afterwards. */
dn_store_entry *dn_waiting_add(dn_waiting *waiting, const dn_store_entry *header,
                               const dn_context *context);
/* Compacts the rows that are no longer recent, and thins the rows to the limit. */
void dn_waiting_tidy(dn_waiting *waiting, uint64_t seen);
/* Adds a note, and supersedes any entry under its key. Without the memory it does nothing. */
void dn_waiting_note(dn_waiting *waiting, dn_store_entry note);

/* Brings a row back into the context. Unless `whole`, only the answer that it got need come. */
void dn_waiting_restore(dn_waiting *waiting, const dn_store_entry *row, bool whole,
                        dn_context *context);
/* Marks a row as DN_REPORTED, `delay` rows after it came. */
void dn_waiting_report(dn_waiting *waiting, dn_store_entry *row, uint64_t delay);
/* Marks `next_in_turn` as DN_PASSED, and moves it on. */
void dn_waiting_pass(dn_waiting *waiting);
/* Gives a DN_PASSED row another turn. */
void dn_waiting_recall(dn_waiting *waiting, dn_store_entry *row);
/* Removes a row, and leaves a note in its place. */
void dn_waiting_finish(dn_waiting *waiting, dn_store_entry *row);
/* Removes every row that `matches`, and gives their count. It overwrites the context. */
size_t dn_waiting_remove_if(dn_waiting *waiting, bool (*matches)(const dn_row *, const void *),
                            const void *argument, dn_context *context);

/* For waiting_state.c: adds an entry, with room for its data, to the queue that it names. */
dn_store_entry *dn_waiting_insert(dn_waiting *waiting, const dn_store_entry *header,
                                  size_t data_bytes, size_t tokens);

#endif
