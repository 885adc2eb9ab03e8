/* What holds the members together. Private to pool.c, budget.c, pass.c and saving.c. */
#ifndef DN_POOL_FRAME_H
#define DN_POOL_FRAME_H

#include "pool/derived.h"
#include "pool/member.h"

/* A line of the table, in one pool. */
typedef struct dn_pool_entry {
    dn_member *member; /* NULL if it is left out */
    dn_storage storage;
} dn_pool_entry;

/* The methods that a row calls, so that it need not ask every member for each. */
enum {
    DN_PREPARE,
    DN_SKIPS_DENSE,
    DN_PREDICT,
    DN_COMBINE,
    DN_ADVANCE,
    DN_REPORT,
    DN_ENCODE,
    DN_LEARN,
    DN_STEPS
};

typedef struct dn_pool_call {
    dn_member *member; /* NULL ends a list */
    size_t line;       /* in the table */
} dn_pool_call;

typedef struct dn_pool {
    dn_pool_base base;
    dn_shape model_shape; /* the one last grown to */
    size_t row_cache_size;
    float mean_weight;
    uint32_t commonest;   /* a class; it is the commonest if one has most labels */
    float minority_share; /* of recent labels, that were of another */
    uint64_t alarmed_at;  /* the count of updates at a member's latest alarm */

    /* If `times_labels`, a row's cache starts with its stamp: its number, wrapped to fit a float.
     */
    bool times_labels;
    size_t next_stamp;
    float delay; /* the recent mean of the rows between a row and its label */

    dn_storage storage; /* of the next two */
    dn_inputs inputs;
    dn_derived derived;

    dn_pool_entry *entries;
    dn_pool_call *calls[DN_STEPS]; /* the members that are awake and have the method */
} dn_pool;

typedef struct dn_pool_workspace {
    dn_inputs_workspace inputs;
    dn_derived_workspace derived;
    dn_storage storage;
    struct {
        void *own;
        dn_storage storage;
    } members[];
} dn_pool_workspace;

/* How a pool spends its budget at one shape. */
typedef struct dn_pool_plan {
    unsigned halvings; /* as in dn_storage */
    double table_budget;
    double bytes; /* the most that it then takes; above the budget if no plan fits */
} dn_pool_plan;

dn_pool_plan dn_pool_plan_for(const dn_pool *self, dn_shape shape);
/* All that a pool and one workspace take, but for the table. */
double dn_pool_fixed_bytes(const dn_pool *self, dn_shape shape, unsigned halvings);
/* The member that has a table at this shape, or NULL. */
const dn_member *dn_pool_table_owner(const dn_pool *self, dn_shape shape);
enum { DN_STAMPS = 1 << 24, DN_MOST_DELAY = 64 };

static inline float dn_pool_doubt_unit(const dn_pool *self) {
    const float unit = self->minority_share < 0.5f ? 2.0f * self->minority_share : 1.0f;
    return unit < DN_RARE_UNIT ? unit * unit / DN_RARE_UNIT : unit;
}

#define EACH_MEMBER(member, line, self)                                                            \
    for (size_t line = 0; line < dn_member_kind_count; line++)                                     \
        for (dn_member *member = (self)->entries[line].member; member; member = NULL)

/* Fills an empty pool with the members that serve its task, but for the lines in `left_out`. */
dn_status dn_pool_assemble(dn_pool *self, uint64_t left_out, dn_shape shape);
void dn_pool_empty(dn_pool *self);
/* Moves what has outgrown its room, or is waking; all or nothing. */
dn_status dn_pool_make_room(dn_pool *self, dn_shape shape, dn_shape room, unsigned halvings);
void dn_pool_serialise(dn_learner *learner, dn_state *state);

/* Finds out which members rest, and lists the calls and the voting columns of the others. */
void dn_pool_list_calls(dn_pool *self);

/* As in dn_learner_methods. */
void dn_pool_predict(dn_learner *learner, dn_row *row, double *prediction);
void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh);
void dn_pool_report(dn_learner *learner, const dn_row *row, dn_target target);
void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh);

#endif
