/* The interface of each stage: 1 feature makers, 2 sparse models, 3 dense members, 4 the combiner,
 * 5 calibrators. To add a part, write its file and give it a line in parts.c.
 *
 * A part gets all that it needs in its arguments, and never refers to another part. Calls that take
 * a const part write only to the row's caches and to the part's workspace, so that threads can
 * predict at once. */
#ifndef DN_POOL_STAGES_H
#define DN_POOL_STAGES_H

#include "pool/part.h"

/* How a regressor's targets were scaled when a row came: see targets.h. */
typedef struct dn_scaling {
    double centre;
    double spread; /* 0 until two targets have differed */
    float bend;
} dn_scaling;

/* A row, with what the stages so far have made of it. In `learn` all is as it was when the row was
 * predicted, except as `compacted` says, so a late label cannot leak into its own row. */
typedef struct dn_pass {
    const dn_row *row;
    dn_scaling scaling;
    bool fresh;     /* the part's workspace is still as `predict` left it for this row */
    bool compacted; /* the field cache is zeros, and the views were made again: see dn_row */

    const float *baseline; /* use dn_baseline */
    /* The sparse linear model's logit for class 0, or its scaled number, with dn_class_stride; NULL
     * without that model. A feature maker finds it filled in from `advance` on. */
    const float *sparse;

    /* For the dense members and later stages, in `predict` and `learn`. */
    const struct dn_inputs *inputs; /* for dn_inputs_gather */
    const float *views; /* [pool->shape.features][DN_VIEWS], or NULL if dense members are skipped */

    /* For a regressor's calibrator, in standardised units. */
    float combined;     /* the combiner's prediction */
    float disagreement; /* the members' mean distance from it; 0 in `learn` */
    bool is_signed;     /* in `predict`: whether a prediction may be below 0 */
} dn_pass;

/* The output of the latest baseline before this part, for a class or at 0 for a number; 0 if there
 * is none. For a classifier it is the sparse linear model's logit. For a regressor it is the latest
 * target, and after the linear member that member's prediction. */
static inline float dn_baseline(const dn_part *part, const dn_pass *pass, size_t class) {
    if (!pass->baseline) return 0.0f;
    return dn_clipped(pass->baseline[class * dn_class_stride(part)], DN_OUTCOME_LIMIT);
}

/* A classifier's combined probability of a class, which is kept in the combiner's second column. In
 * `learn` the combiner shifts it for the later stages, and it is 0 if the row has no outputs. */
static inline float *dn_combined(const dn_part *part, const dn_row *row, size_t class) {
    return row->class_cache + class * dn_class_stride(part) + part->pool->dense_end;
}

/* No row weighs more than this many average ones, or less than its inverse. */
#define DN_RELATIVE_WEIGHT_LIMIT 1000.0f

enum { DN_EASY_EVERY = 8 };

/* A row's target. */
typedef struct dn_update {
    dn_target target;   /* as the user gave it */
    dn_outcome outcome; /* as the parts learn it: a class, or a scaled number */
    float weight;       /* relative to the mean weight; 1 in `report` */

    /* Of the rows whose label the combiner was nearly sure of, one in DN_EASY_EVERY is `sampled` to
     * stand for them all. The rest are `easy`, and dense members may skip them. */
    bool easy, sampled;
    bool sparse_drifted; /* for the combiner: a sparse model detected a drift on this row */

    /* For a regressor. */
    double clipped;      /* the target, pulled towards the prediction if it looks like an outlier */
    bool level_shifting; /* the last few targets were all outliers, as after a change of level */
    size_t restarts;     /* how often the scaling has started afresh */
} dn_update;

/* Stage 1. `extract` and `learn` are required. */
typedef struct dn_feature_kind {
    dn_part_kind part;
    /* Sets the part's inputs with dn_set_input. It may also write columns, if there are classes. */
    void (*extract)(const dn_part *part, const dn_pass *pass, void *workspace);
    void (*learn)(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace);

    /* As in dn_learner_methods: the row was observed, and its outcome was reported. */
    void (*advance)(dn_part *part, const dn_pass *pass, void *workspace);
    void (*report)(dn_part *part, const dn_pass *pass, const dn_update *update);
} dn_feature_kind;

/* Stages 2 and 3: a sparse model or a dense member. `predict` and `learn` are required. */
typedef struct dn_member_kind {
    dn_part_kind part;
    /* Writes the part's columns. It is not called while there are no classes. */
    void (*predict)(const dn_part *part, const dn_pass *pass, void *workspace);
    /* Returns whether it has detected a drift. */
    bool (*learn)(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace);

    /* For a dense member that also uses rows without labels: the row was observed. */
    void (*advance)(dn_part *part, const dn_pass *pass, void *workspace);
} dn_member_kind;

/* Stages 4 and 5: a task's combiner, which writes the prediction from all columns, or a calibrator,
 * which revises it. Two calls are required. The prediction is as in target.h. */
typedef struct dn_output_kind {
    dn_part_kind part;
    void (*predict)(const dn_part *part, dn_pass *pass, double *prediction, void *workspace);
    void (*learn)(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace);
    /* Optional for a calibrator: as in dn_feature_kind. */
    void (*report)(dn_part *part, const dn_pass *pass, const dn_update *update);
} dn_output_kind;

#endif
