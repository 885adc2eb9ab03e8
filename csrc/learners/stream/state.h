/* What a pool holds. Private to pool.c, which keeps it, and row.c, which runs it on a row. */
#ifndef DN_POOL_STATE_H
#define DN_POOL_STATE_H

#include "learners/stream/inputs.h"
#include "learners/stream/mixer.h"
#include "learners/stream/neighbours.h"
#include "learners/stream/pool.h"
#include "learners/stream/recall.h"
#include "learners/stream/replay.h"

/* The seats in the vote. The networks come first, and form one group. */
enum { QUICK, NIMBLE, STEADY, AVERAGED, SHORT_MEMORY, LONG_MEMORY, LATEST_LABEL };
enum { TRAINED = AVERAGED, MEMORIES = 2, WIDE_FEATURES = 1024 };

typedef struct pool {
    dn_learner learner;
    dn_pool_settings settings;
    dn_storage storage;

    dn_random random;
    uint64_t updates; /* labels learned */
    float mean_weight;
    uint32_t latest[DN_NET_LAGS]; /* as in dn_net_tag */
    float *class_mass;            /* recent weight per class; kept only when balancing */

    dn_inputs inputs;
    dn_net nets[DN_NET_GROUP];
    dn_replay replay;
    dn_recall recall;
    dn_neighbours memories[MEMORIES];
    dn_mixer mixer;

    /* The row last consulted on. */
    float *net_inputs;
    dn_net_tag tag;
    dn_net_pass pass;
} pool;

static inline bool uses(const pool *self, dn_pool_part part) {
    return !(self->settings.without & part);
}

/* A wide model outgrows the cache, and each feature then costs twice as much. So it does less: one
 * network rehearses per label, and the short memory rests, the long one being short by then. */
static inline bool is_wide(const pool *self) {
    return self->learner.features > WIDE_FEATURES;
}

static inline bool uses_memory(const pool *self, size_t index) {
    return index ? uses(self, DN_POOL_LONG_MEMORY)
                 : uses(self, DN_POOL_SHORT_MEMORY) && !is_wide(self);
}

static inline dn_shape shape_of(const pool *self) {
    return (dn_shape){self->learner.features, self->learner.classes, self->learner.fields};
}

/* As in dn_learner_methods. */
void dn_pool_predict(dn_learner *learner, dn_row *row, double *scores);
void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh);
void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh);

#endif
