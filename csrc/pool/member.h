/* What a member of the pool implements. To add one, write its file and give it a line in members.c.
 *
 * A row goes through the members three times, each time in the order of that table:
 *
 *   prepare   reads the row, and may derive dense inputs for the others
 *   predict   reads the dense inputs, and writes its outputs to its columns of the vote
 *   combine   writes the prediction, or revises what the members before it wrote there
 *
 * These three get a const member: they write only to the row's caches and to their workspace.
 * Every method is optional. */
#ifndef DN_POOL_MEMBER_H
#define DN_POOL_MEMBER_H

#include "pool/pool.h"
#include "pool/storage.h"

/* Below this `doubt_unit` the other classes are rare. They are then found by ranking the commonest
 * one's rows, so the unit falls faster and few rows are easy. */
#define DN_RARE_UNIT 0.2f

/* What every member may read of its pool. */
typedef struct dn_pool_base {
    dn_learner learner;
    dn_pool_settings settings;
    dn_shape shape;      /* as the members see it: `features` counts the derived inputs too */
    uint64_t updates;    /* targets learned */
    size_t columns;      /* of the vote, a multiple of 4; they come first in a class's cache */
    float *voting;       /* per column: 1 while it has a say, else 0 */
    size_t live_columns; /* a multiple of 4, past which none has */
    bool late;           /* of late, many rows have come between a row and its label */
    /* Shortcuts measure doubt in this unit: twice the share of labels outside the commonest class,
     * up to 1. Where one class is nearly all, being sure of it says little. */
    float doubt_unit;
    double table_budget; /* the bytes left for the member that has `table_bytes` */
} dn_pool_base;

/* Floats in each of a row's caches. */
typedef struct dn_cache_sizes {
    size_t per_class, per_field, per_row;
} dn_cache_sizes;

enum { DN_MEMBER_MOST_BYTES = 16384 };

/* A member's struct starts with this, and is no larger than that. */
typedef struct dn_member {
    /* Set by the pool before `init`. */
    const struct dn_member_kind *kind;
    const dn_pool_base *pool;

    /* Set by `init`. */
    bool idle;            /* it keeps its columns and its saved arrays, but sees no rows */
    size_t columns;       /* its outputs that the vote weighs */
    unsigned silent;      /* a bit for each of those that the vote must ignore */
    dn_cache_sizes cache; /* what else it keeps with a row until the target comes */
    size_t derived_ids;   /* it numbers the inputs that it might ever derive below this */

    /* Set by the pool after `init`. */
    size_t first_column, first_derived_id;
    dn_cache_sizes cache_offset;
    bool awake;   /* already true in its first `grow` */
    bool resting; /* see `rests` */

    bool alarmed; /* set by `learn` when it has detected a drift; the pool counts and clears it */
} dn_member;

/* A row on its way through the members. */
typedef struct dn_pass {
    const dn_row *row;
    const float *views; /* [input][DN_VIEWS], as they were when the row came; NULL in `prepare`, or
                           if skipped */
    double *prediction; /* for `combine`; see target.h */
    bool fresh;         /* in `advance` and `learn`: the workspace is as this row left it */

    const uint32_t *derived_places; /* these two are for dn_derive */
    double *derived;
} dn_pass;

/* No row weighs more than this many average ones, or less than its inverse. */
#define DN_RELATIVE_WEIGHT_LIMIT 1000.0f

enum { DN_EASY_EVERY = 8 };

/* A row's target. */
typedef struct dn_update {
    dn_target target;   /* as the user gave it */
    dn_outcome outcome; /* as the members learn it */
    float weight;       /* relative to the mean weight */
    /* Of the rows whose label the vote was all but sure of, one in DN_EASY_EVERY is `sampled`. The
     * rest are `easy`, and dense members may pass over them. */
    bool easy, sampled;
} dn_update;

typedef struct dn_member_kind {
    /* Its level in the saved state. A file without that level loads without the member, for good.
     * NULL for a member that every file has, and that names its own arrays. */
    const char *name;
    unsigned tasks;              /* a bit, 1 << task, for each task that it serves */
    size_t size, workspace_size; /* of its two structs, which start zeroed */
    bool dense;                  /* it needs the dense inputs, or the columns made from them */

    /* Allocates nothing. Returning false leaves the member out, as when an option is off. */
    bool (*init)(dn_member *member);
    /* The member sleeps, with no memory and no calls, until this holds; then it must stay true.
     * `shape` is the model's, in which fields > 0 means that tokens have come. */
    bool (*needed)(const dn_member *member, dn_shape shape);
    /* Whether it is to see no rows for now. It is asked after growth, and when `late` changes. */
    bool (*rests)(const dn_member *member);
    /* Whether the member derives this input at the model's shape; once true, it stays true. */
    bool (*derives)(const dn_member *member, dn_shape shape, size_t id);

    /* Takes its arrays for `storage->room`, keeping what they hold at `shape` (zeros if it is just
     * waking). It runs on a copy of the struct, and also just to count bytes: see storage.h. */
    void (*move)(dn_member *member, dn_shape shape, dn_storage *storage);
    /* Fills in what is new, in room that `move` made. It cannot fail. */
    void (*grow)(dn_member *member, dn_shape before, dn_shape after);
    /* Takes the workspace's arrays for `storage->room`. The member may not have woken yet. */
    void (*make_workspace)(const dn_member *member, void *workspace, dn_storage *storage);

    /* For one member, whose table grows between the calls of `grow`, outside its storage: the most
     * that it would take of a budget, or the least that it needs; what it holds now; whether that
     * includes a token; and its end.
     */
    double (*table_bytes)(const dn_member *member, dn_shape shape, double budget);
    double (*held_bytes)(const dn_member *member);
    bool (*holds)(const dn_member *member, uint64_t hash);
    void (*release)(dn_member *member);

    void (*prepare)(const dn_member *member, const dn_pass *pass, void *workspace);
    /* Whether the dense members are to skip this row. It is asked after `prepare`, and again before
     * `advance` and `learn`, so the answer must come from the row's caches. */
    bool (*skips_dense)(const dn_member *member, const dn_row *row);
    /* Its columns start as zeros. A classifier writes probabilities, which the vote turns into
     * log-probabilities in place; a regressor writes a scaled number. Like `combine`, it is not
     * called before the first target. */
    void (*predict)(const dn_member *member, const dn_pass *pass, void *workspace);
    void (*combine)(const dn_member *member, const dn_pass *pass, void *workspace);

    /* These three are as in dn_learner_methods. A row's class and row caches hold zeros wherever
     * nothing was written, as when it came before the member woke. */
    void (*advance)(dn_member *member, const dn_pass *pass, void *workspace);
    void (*report)(dn_member *member, const dn_row *row, dn_target target);
    void (*learn)(dn_member *member, const dn_pass *pass, const dn_update *update, void *workspace);
    /* Fills in the update before any member learns. A class's label is there already. */
    void (*encode)(const dn_member *member, const dn_row *row, dn_update *update);

    void (*serialise)(dn_member *member, dn_state *state);
} dn_member_kind;

enum { DN_ALL_TASKS = 1 << DN_CLASSIFY | 1 << DN_REGRESS };

/* The table. */
enum { DN_MOST_MEMBERS = 64 };
extern const dn_member_kind *const dn_member_kinds[];
extern const size_t dn_member_kind_count;

/* The pool's member of a kind, or NULL if it has none. */
const dn_member *dn_pool_member(const dn_pool_base *pool, const dn_member_kind *kind);
/* The model's own dense columns, without the derived inputs. It is up to date in `grow`. */
size_t dn_pool_features(const dn_pool_base *pool);
/* Writes 1 for each column of the vote that an awake member fills, and 0 for the rest. */
void dn_pool_voters(const dn_pool_base *pool, float *voting);

/* Writes the row's first `count` dense inputs as they came: unscaled, with NaN for missing. */
void dn_pool_values(const dn_pool_base *pool, const dn_row *row, size_t count, double *values);

static inline bool dn_pool_uses(const dn_pool_base *pool, dn_pool_part part) {
    return !(pool->settings.without & part);
}

/* A wide model outgrows the processor's cache, and each input then costs twice as much. So its
 * members do less. */
static inline bool dn_pool_is_wide(const dn_pool_base *pool) {
    return pool->shape.features > 1024;
}

/* One class's floats lie this far from the next's, in the columns and in the class cache. */
static inline size_t dn_class_stride(const dn_member *member) {
    return member->pool->learner.cache_per_class;
}

static inline float *dn_columns(const dn_member *member, const dn_row *row) {
    return row->class_cache + member->first_column;
}

static inline float *dn_class_cache(const dn_member *member, const dn_row *row) {
    return row->class_cache + member->cache_offset.per_class;
}

static inline float *dn_field_cache(const dn_member *member, const dn_row *row, size_t field) {
    return row->field_cache + field * member->pool->learner.cache_per_field +
           member->cache_offset.per_field;
}

static inline float *dn_row_cache(const dn_member *member, const dn_row *row) {
    return row->row_cache + member->cache_offset.per_row;
}

/* Gives a derived input its value, in `prepare`. The pool scales it like a feature and keeps it
 * with the row. One that gets no value is missing; an id that is not derived yet is ignored. */
static inline void dn_derive(const dn_member *member, const dn_pass *pass, size_t id, float value) {
    pass->derived[pass->derived_places[member->first_derived_id + id]] = value;
}

#endif
