/* When a model without a default label learns a row.
 *
 * A label is normally learned when it comes. But if one class is reported much sooner than another,
 * or first in each batch, that order misleads the learner. Rows are then learned in their own
 * order, at the age `wait`, and only a later label is learned when it comes. They also keep their
 * order while nearly all labels have been of one class, since the other classes may be slow. While
 * the commonest class's labels fail to come, no row is learned. */
#ifndef DN_ORDERING_H
#define DN_ORDERING_H

#include "model/delays.h"

/* Now and then, sets `wait`, `hold` and `is_halted` from the labels so far. */
void dn_ordering_update(dn_delays *delays, uint64_t seen);

#endif
