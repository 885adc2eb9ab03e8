/* Choosing members from an archive, by their right and wrong answers on recent rows. */
#ifndef DN_CHOOSER_H
#define DN_CHOOSER_H

#include <stddef.h>

#include "base/random.h"
#include "base/status.h"

/* Models are listed oldest first, and among equals the newer is preferred. */
typedef struct dn_answers {
    const uint8_t *correct; /* [models][rows]; 1 for a right answer, else 0 */
    size_t models, rows;    /* at least one row */
} dn_answers;

/* Scratch space: it keeps nothing from one choice to the next. */
typedef struct dn_chooser dn_chooser;

dn_status dn_chooser_create(size_t most_models, size_t most_rows, size_t most_size,
                            dn_chooser **created);
void dn_chooser_destroy(dn_chooser *chooser);

/* The next two write `size` different models to `members`; `size` is at most their number. */

/* The most accurate, best first. */
void dn_choose_best(dn_chooser *chooser, dn_answers answers, size_t size, uint32_t *members);

/* Seeks the least mean Q minus `accuracy_weight` times mean accuracy. Only the 256 most accurate
 * models compete (or `most_size`, if that is more), so the cost is linear in a large archive. */
void dn_choose_diverse(dn_chooser *chooser, dn_answers answers, size_t size, float accuracy_weight,
                       dn_random *random, uint32_t *members);

/* Just after a choice, removes the members that erred clearly more often than the best of them, and
 * returns how many are left. */
size_t dn_drop_laggards(const dn_chooser *chooser, size_t size, uint32_t *members);

#endif
