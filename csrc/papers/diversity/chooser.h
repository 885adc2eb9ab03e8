/* Choosing members from an archive, by their right and wrong answers on recent rows. */
#ifndef DN_CHOOSER_H
#define DN_CHOOSER_H

#include "base/arena.h"
#include "base/random.h"

/* Models are listed oldest first, and among equals the newer is preferred. */
typedef struct dn_answers {
    const uint8_t *correct; /* [models][rows]; 1 for a right answer, else 0 */
    size_t models, rows;    /* at least one row */
} dn_answers;

/* Scratch space for choices up to a given shape. It keeps nothing from one to the next. */
typedef struct dn_chooser dn_chooser;

dn_chooser *dn_chooser_create(dn_arena *arena, size_t models, size_t rows, size_t size);

/* The next two write `size` different models to `members`; `size` is at most their number. */

/* The most accurate, best first. */
void dn_choose_best(dn_chooser *chooser, dn_answers answers, size_t size, uint32_t *members);

/* Seeks the least mean Q minus `accuracy_weight` times mean accuracy. Only the 256 most accurate
 * models compete (or the chooser's `size`, if that is more), so the cost is linear in a large
 * archive. */
void dn_choose_diverse(dn_chooser *chooser, dn_answers answers, size_t size, float accuracy_weight,
                       dn_random *random, uint32_t *members);

/* Just after a choice, removes the members that erred clearly more often than the best of them, and
 * returns how many are left. */
size_t dn_drop_laggards(const dn_chooser *chooser, size_t size, uint32_t *members);

#endif
