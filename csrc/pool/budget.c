/* Sharing out a budget of bytes.
 *
 * The members' weights take what they must. Their buffers of rows are halved until all that fits
 * its share, and the table of tokens gets the rest. The plan follows from the shape alone. */
#include "pool/frame.h"
#include "row/screen.h"

#define SHARE_BESIDE_TABLE 0.6

/* What the model keeps beside its learner: the scaler, live scores, names and working rows. */
#define MODEL_BYTES 16000.0
#define MODEL_BYTES_PER_INPUT 400.0

enum { MOST_HALVINGS = 6 };

static double bytes_with_table(const dn_member *owner, dn_shape shape, double fixed,
                               double table_budget) {
    return fixed + (owner ? owner->kind->table_bytes(owner, shape, table_budget) : 0.0);
}

dn_pool_plan dn_pool_plan_for(const dn_pool *self, dn_shape shape) {
    const dn_member *owner = dn_pool_table_owner(self, shape);
    const double budget = self->base.settings.max_bytes;
    if (!budget) {
        const double fixed = dn_pool_fixed_bytes(self, shape, 0);
        return (dn_pool_plan){.table_budget = DN_MAX_MODEL_BYTES,
                              .bytes = bytes_with_table(owner, shape, fixed, DN_MAX_MODEL_BYTES)};
    }
    const dn_shape room = dn_storage_room(shape); /* so that the least budget seldom changes */
    const double beside =
        MODEL_BYTES + MODEL_BYTES_PER_INPUT * (double)(room.features + room.fields) +
        (double)(room.features * DN_SCREEN_FEATURE_BYTES) +
        (double)(room.classes * self->base.learner.cache_per_class * sizeof(float));
    for (unsigned halvings = 0;; halvings++) {
        const double fixed = beside + dn_pool_fixed_bytes(self, shape, halvings);
        const double bytes = bytes_with_table(owner, shape, fixed, budget - fixed);
        const bool fits = bytes <= budget && (!owner || fixed <= SHARE_BESIDE_TABLE * budget);
        if (fits || halvings == MOST_HALVINGS)
            return (dn_pool_plan){halvings, budget - fixed, bytes};
    }
}
