/* The learner behind StreamClassifier and StreamRegressor. A row passes through five stages:
 *
 *   features/       feature makers add inputs, such as the latest targets
 *   sparse/         sparse models read the row's tokens
 *   dense/, trees/  dense members read its numbers, and the inputs that earlier stages added
 *   combine/        one combiner weighs all their outputs, and a calibrator adjusts the result
 *
 * stages.h gives each stage's interface, parts.c lists the parts, and pass.c runs them. */
#ifndef DN_POOL_H
#define DN_POOL_H

#include "features/history.h"
#include "model/learner.h"

/* Mechanisms inside parts that a benchmark can switch off, to measure what each one earns. Each
 * has a name in parts.c. */
typedef enum dn_pool_switch {
    DN_POOL_EASY_ROWS,
    DN_POOL_SKIPPING_DENSE,
    DN_POOL_REPLAY,
    DN_POOL_ARCHIVE,
    DN_POOL_NUMBER_TERMS,
    DN_POOL_ROW_TERM,
    DN_POOL_EMBEDDINGS,
    DN_POOL_STATISTICS,
    DN_POOL_PAIRS,
    DN_POOL_SWITCHES
} dn_pool_switch;

typedef struct dn_pool_settings {
    dn_task task;
    uint64_t seed;
    bool balanced;      /* predict as if all classes were equally common */
    bool latest_labels; /* the labels learned last are inputs too */
    uint64_t without;   /* for ablations: bit i leaves out what dn_pool_ablation(i) names */
    double max_bytes;   /* for the whole model but its waiting rows, or 0 for no budget */
    double horizon;     /* seconds ahead that a regressor will be asked, or 0 if unknown */
    dn_entity_settings entities;
} dn_pool_settings;

dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner);
/* What it takes with a few numbers and categories. No budget below this is of use. */
double dn_pool_least_bytes(const dn_learner *learner);
/* The name of a switch or of an optional part, or NULL past the last. */
const char *dn_pool_ablation(size_t index);

#endif
