#include "pool/combine/combiner.h"

#include <math.h>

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

void dn_combiner_serialise(const dn_pool_base *pool, dn_kalman *filter, size_t first,
                           const char *name, dn_state *state) {
    const size_t count = pool->column_count - first;
    dn_state_enter(state, name);
    for (size_t i = 0; i < count; i++) {
        dn_state_doubles(state, pool->columns[first + i].part->kind->name, filter->weights + i, 1);
        dn_state_require(state, fabs(filter->weights[i]) <= DN_KALMAN_LIMIT);
        dn_state_doubles(state, "covariance", filter->covariance + i * filter->stride, count);
    }
    dn_state_leave(state);
}
