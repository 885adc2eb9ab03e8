/* What all parts of a pool have in common: how they grow and are saved, and where they keep values
 * with a row until its target comes. What they do with a row depends on their stage: see stages.h.
 */
#ifndef DN_POOL_PART_H
#define DN_POOL_PART_H

#include "base/maths.h"
#include "pool/pool.h"
#include "pool/storage.h"

enum {
    DN_MOST_COLUMNS = 32,      /* outputs of all parts together */
    DN_MOST_PART_BYTES = 16384 /* of its struct, and of its workspace's */
};

/* What an output means to a classifier's combiner. To a regressor's, each is a scaled number. */
typedef enum dn_output {
    DN_PROBABILITY, /* zeros for all classes mean that the part abstains */
    DN_LOGIT,       /* the logarithm of a probability, plus any constant */
    DN_CORRECTION,  /* a term to add to a logit; its weight starts at 0 and may be negative */
} dn_output;

/* One input of the combiner. */
typedef struct dn_column {
    const struct dn_part *part;
    dn_output output;
} dn_column;

/* What every part may read of its pool. */
typedef struct dn_pool_base {
    dn_learner learner;
    dn_pool_settings settings;
    dn_shape shape;     /* `features` counts the inputs with views (standardised forms; inputs.h) */
    size_t inputs;      /* all inputs: those, and the ones for trees only */
    size_t withheld;    /* how many of those, all at the end, the trees are not to read yet */
    size_t row_columns; /* how many of them are the row's own numbers */
    uint64_t updates;   /* targets learned */
    size_t trees_pause; /* labels until the trees run again; set by class_boosting.c */
    float lag;          /* how many labels are usually learned between a row and its own */
    bool late;          /* recent labels came many rows after their rows */
    /* Twice the share of labels outside the commonest class, at most 1, and falling quadratically
     * below DN_RARE_UNIT. Thresholds for "easy" rows are multiplied by it, so that a rare class is
     * still learned. */
    float doubt_unit;

    /* Those before `dense_end` are the dense members', and the rest are the earlier stages'. Each
     * range starts with a column of the combiner's own. A row often needs only one range. */
    dn_column columns[DN_MOST_COLUMNS];
    size_t column_count, dense_end;
} dn_pool_base;

/* A `doubt_unit` below this means that all classes but one are rare. */
#define DN_RARE_UNIT 0.2f

/* A part's struct starts with this. */
typedef struct dn_part {
    const struct dn_part_kind *kind;
    const dn_pool_base *pool;

    /* Set by `init`. */
    size_t columns;       /* its outputs per class, which the combiner weighs */
    dn_output output;     /* what those outputs mean */
    size_t corrections;   /* how many of the last outputs are DN_CORRECTION instead */
    bool is_baseline;     /* later parts get its first output as `dn_pass.baseline` */
    bool for_late_labels; /* it sees rows only while `pool->late` */
    bool is_withheld;     /* its inputs stay behind all others, until it clears this */
    size_t row_floats;    /* other floats that it caches per row */
    size_t field_floats;  /* floats that it caches per field of a row */
    size_t class_floats;  /* floats that it caches per class of a row */
    size_t most_inputs;   /* the most that `count_inputs` ever gives */
    size_t viewed_inputs; /* how many of its inputs get views; the rest are for trees only */

    /* Kept by the pool. */
    bool present;        /* see `is_needed`; already true in the first `grow` */
    size_t inputs;       /* that it adds now */
    double table_budget; /* in bytes; up to date in `grow` */
    size_t first_column, row_offset, field_offset, class_offset, input_offset;
    uint32_t *positions; /* of its inputs among all */
} dn_part;

/* For a part with a table keyed by tokens, which it allocates itself and may grow in any call. */
typedef struct dn_table_calls {
    /* What `max_bytes` leaves for tables is divided among them in proportion to this. */
    double share;
    /* The most that the table would take of a budget, or its minimum size if that is more. */
    double (*most_bytes)(const dn_part *part, dn_shape shape, double budget);
    double (*held_bytes)(const dn_part *part);
    bool (*holds)(const dn_part *part, uint64_t hash);
    void (*forget)(dn_part *part, uint64_t hash);
    void (*release)(dn_part *part); /* also called if the part never became present */
} dn_table_calls;

enum { DN_ALL_TASKS = 1 << DN_CLASSIFY | 1 << DN_REGRESS };

/* A part's life cycle. `init` and `serialise` are required. */
typedef struct dn_part_kind {
    const char *name;            /* in saved files and in ablations */
    unsigned tasks;              /* a bit, 1 << task, for each task that it serves */
    size_t size, workspace_size; /* of its struct and of its scratch space; both start zeroed */

    /* Fills in the dn_part, and allocates nothing. Returning false leaves the part out. */
    bool (*init)(dn_part *part);
    /* The part takes no memory and sees no rows until this holds, and then it must stay true.
     * `shape` is the model's, in which fields > 0 means that tokens have come. */
    bool (*is_needed)(const dn_part *part, dn_shape shape);
    /* How many inputs a feature maker or sparse model adds at the model's shape. It never falls. */
    size_t (*count_inputs)(const dn_part *part, dn_shape shape);

    /* Takes its arrays for `storage->room`, keeping what they hold at `shape` (zeros the first
     * time). It runs on a copy of the struct, and also just to count bytes: see storage.h. */
    void (*move)(dn_part *part, dn_shape shape, dn_storage *storage);
    /* Fills in what is new, in the room that `move` made. It cannot fail. */
    void (*grow)(dn_part *part, dn_shape before, dn_shape after);
    /* Takes the workspace's arrays for `storage->room`, perhaps before the first `move`. */
    void (*make_workspace)(const dn_part *part, void *workspace, dn_storage *storage);
    void (*serialise)(dn_part *part, dn_state *state);
    const dn_table_calls *table;
} dn_part_kind;

static inline bool dn_pool_uses(const dn_pool_base *pool, dn_pool_switch mechanism) {
    return !(pool->settings.without >> mechanism & 1);
}

/* A wide model outgrows the processor's cache, and each input then costs twice as much. So its
 * members do less. */
static inline bool dn_pool_is_wide(const dn_pool_base *pool) {
    return pool->shape.features > 1024;
}

/* A row's caches. They start as zeros, and stay so where nothing wrote them. They
 * may be rounded to half precision while the row waits, so they must lie within DN_CACHE_LIMIT, and
 * only whole numbers up to 2,048 are exact. Field floats are zeros in a compacted row. Any of them
 * may come from a damaged file: check one before using it as an index. */
#define DN_CACHE_LIMIT 60000.0f

/* The distance from one class's columns to the next's. */
static inline size_t dn_class_stride(const dn_part *part) {
    return part->pool->learner.cache_per_class;
}

/* The part's outputs for class 0, or for a regressor's number. */
static inline float *dn_columns(const dn_part *part, const dn_row *row) {
    return row->class_cache + part->first_column;
}

/* Its other floats for class 0. They have the stride of the columns. */
static inline float *dn_class_cache(const dn_part *part, const dn_row *row) {
    return row->class_cache + part->class_offset;
}

static inline float *dn_row_cache(const dn_part *part, const dn_row *row) {
    return row->row_cache + part->row_offset;
}

static inline float *dn_field_cache(const dn_part *part, const dn_row *row, size_t field) {
    return row->field_cache + field * part->pool->learner.cache_per_field + part->field_offset;
}

/* A cached 0 means a missing input, so a true 0 is cached as the smallest half-precision number. */
#define DN_CACHED_ZERO 0x1p-24f

/* Sets one of the part's inputs, for `index` below `part->inputs`. Unset, or NaN, it is missing. */
static inline void dn_set_input(const dn_part *part, const dn_row *row, size_t index, float value) {
    if (value == value)
        row->row_cache[part->input_offset + index] = __builtin_fabsf(value) > DN_CACHED_ZERO
                                                         ? dn_clipped(value, DN_CACHE_LIMIT)
                                                         : DN_CACHED_ZERO;
}

static inline float dn_cached_input(float cached) {
    return cached == 0.0f ? __builtin_nanf("") : cached == DN_CACHED_ZERO ? 0.0f : cached;
}

#endif
