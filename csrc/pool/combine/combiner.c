#include "pool/combine/combiner.h"

#include <math.h>

void dn_combiner_move(dn_combiner *self, size_t first_size, size_t second_size,
                      dn_storage *storage) {
    dn_kalman_move(&self->filters[0], first_size, storage);
    dn_kalman_move(&self->filters[1], second_size, storage);
}

static bool starts_with_weight(const dn_pool_base *pool, dn_column column) {
    return column.output != DN_CORRECTION && column.part->present &&
           (pool->late || !column.part->for_late_labels);
}

void dn_combiner_share_out(const dn_pool_base *pool, size_t first, size_t end, double total,
                           double *weights) {
    double count = 0.0;
    for (size_t i = first; i < end; i++)
        count += starts_with_weight(pool, pool->columns[i]);
    for (size_t i = first; i < end; i++)
        weights[i] = starts_with_weight(pool, pool->columns[i]) ? total / count : 0.0;
}

void dn_combiner_serialise(dn_combiner *self, dn_state *state) {
    static const char *const names[DN_COMBINER_FILTERS] = {"first", "second"};
    for (size_t f = 0; f < DN_COMBINER_FILTERS; f++) {
        dn_kalman *filter = &self->filters[f];
        dn_state_enter(state, names[f]);
        for (size_t i = 0; i < filter->inputs; i++) {
            dn_state_doubles(state, self->part.pool->columns[i].part->kind->name,
                             filter->weights + i, 1);
            dn_state_require(state, fabs(filter->weights[i]) <= DN_KALMAN_LIMIT);
            dn_state_doubles(state, "covariance", filter->covariance + i * filter->stride,
                             filter->inputs);
        }
        dn_state_leave(state);
    }
}
