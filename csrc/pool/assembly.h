/* What holds the parts together. No part needs this to do its work. */
#ifndef DN_POOL_ASSEMBLY_H
#define DN_POOL_ASSEMBLY_H

#include "pool/combine/combiner.h"
#include "pool/inputs.h"
#include "pool/targets.h"

/* The last two are no stages: each is one part that pass.c calls directly. */
typedef enum dn_stage {
    DN_FEATURES,
    DN_SPARSE,
    DN_DENSE,
    DN_COMBINER,
    DN_CALIBRATION,
    DN_INPUTS,
    DN_TARGETS,
    DN_STAGES
} dn_stage;

typedef struct dn_listed_part {
    const dn_part_kind *kind; /* NULL ends the list */
    dn_stage stage;
} dn_listed_part;
extern const dn_listed_part dn_listed_parts[];

enum { DN_MOST_PARTS = 24, DN_MOST_HALVINGS = 6 };

/* The pool's own floats, at the start of a row's cache. */
enum {
    DN_CACHED_ROUTE,  /* a dn_route */
    DN_CACHED_ANSWER, /* 1 + the class of which it was nearly sure, or the standardised number */
    DN_CACHED_EXPERIENCE, /* the fourth root of the count of labels learned */
    DN_POOL_ROW_FLOATS
};
/* A row from an older file may have no caches, and then reads as DN_NOT_CACHED. */
typedef enum dn_route { DN_NOT_CACHED, DN_ALL_STAGES, DN_DENSE_SKIPPED } dn_route;

typedef struct dn_pool {
    dn_pool_base base;
    dn_shape model_shape; /* the one last grown to */
    dn_part *parts[DN_MOST_PARTS];
    dn_stage stages[DN_MOST_PARTS];
    dn_storage *storages; /* per part */
    size_t count;
    const dn_part *sparse; /* the last sparse model, or NULL */
    dn_inputs *inputs;
    dn_part *targets; /* NULL for a classifier */
    dn_combiner *combiner;

    /* The indices of the parts that see rows now. A stage's run from its start to the next's. */
    uint8_t active[DN_MOST_PARTS], starts[DN_STAGES + 1];
    size_t row_floats; /* in use at this shape */

    float mean_weight;
    float delay;         /* the recent mean of log(1 + the rows between a row and its label) */
    uint64_t rows;       /* seen */
    uint64_t alarmed_at; /* the count of updates when a part last detected a drift */
} dn_pool;

/* One thread's scratch space. */
typedef struct dn_pool_workspace {
    void *own[DN_MOST_PARTS];
    dn_storage storage;
} dn_pool_workspace;

/* Moves parts `first` to `end` into arrays for a model's shape, with their buffers of rows halved
 * this often. It moves all or none. */
dn_status dn_pool_move(dn_pool *self, size_t first, size_t end, dn_shape shape, unsigned halvings);
void dn_pool_list_active(dn_pool *self);

/* As in dn_learner_methods. */
void dn_pool_predict(dn_learner *learner, dn_row *row, double *prediction);
void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh);
void dn_pool_report(dn_learner *learner, const dn_row *row, dn_target target);
void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh);
void dn_pool_serialise(dn_learner *learner, dn_state *state);

#endif
