/* Entries of any size in order of arrival, packed into a list of blocks.
 *
 * An entry is added at the end and removed anywhere. A block is freed when it is empty, and copied
 * to a smaller one when a third of it is holes. So memory follows the entries up and down, and no
 * call does more than one block's work. */
#ifndef DN_QUEUE_H
#define DN_QUEUE_H

#include <stddef.h>

#include "store/entry.h"

typedef struct dn_block dn_block;

/* A zeroed one is empty. */
typedef struct dn_queue {
    dn_block *oldest, *newest, *spare;
    size_t entries, bytes;
} dn_queue;

/* Tells the owner of a queue that an entry was copied, just before the original goes. Calls that
 * are given no mover leave every entry where it is. */
typedef struct dn_mover {
    void (*moved)(void *owner, dn_store_entry *from, dn_store_entry *to);
    void *owner;
} dn_mover;

void dn_queue_release(dn_queue *queue);

/* Adds a copy of `header` with room for `data_bytes` after it. NULL without the memory. */
dn_store_entry *dn_queue_append(dn_queue *queue, const dn_store_entry *header, size_t data_bytes,
                                const dn_mover *mover);
/* Gives back the room that the entry just appended turned out not to need. */
void dn_queue_trim(dn_queue *queue, dn_store_entry *entry, size_t data_bytes);
void dn_queue_remove(dn_queue *queue, dn_store_entry *entry, const dn_mover *mover);

/* These two give NULL for none. */
dn_store_entry *dn_queue_oldest(const dn_queue *queue);
dn_store_entry *dn_queue_after(const dn_store_entry *entry);

/* A block stays in memory, with its entries' data unchanged, until each hold is let go. Letting go
 * needs no lock. */
dn_block *dn_block_of(const dn_store_entry *entry);
void dn_block_hold(dn_block *block);
void dn_block_let_go(dn_block *block);

#endif
