/* What a model implements to become a classifier.
 *
 * dn_classifier puts the scaler in front and the rows awaiting labels behind. A labelled row makes
 * the calls predict, advance, learn, in that order; with a late label other rows come between the
 * last two, and the model may grow. Predicting alone makes only the first call.
 *
 * A model's struct starts with a dn_learner, and is created with no features and no classes.
 * Classes are numbered in order of first appearance. */
#ifndef DN_LEARNER_H
#define DN_LEARNER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/archive.h"
#include "classifier/row.h"
#include "scaler/scaler.h"

/* Sample weights lie in (0, DN_MAX_WEIGHT]: a row of weight 0 never reaches `learn`. */
#define DN_MAX_WEIGHT 1e6

#define DN_MAX_MODEL_BYTES 2e9

typedef struct dn_learner dn_learner;

typedef struct dn_learner_methods {
    /* About the most memory the model would ever take at this shape. The classifier refuses a shape
     * past DN_MAX_MODEL_BYTES before anything grows. */
    double (*bytes)(const dn_learner *learner, size_t features, size_t classes);

    /* Makes room for at least as many features and classes as now, all or nothing; the caller then
     * updates `features` and `classes`. The result depends on the shapes alone, never on spare
     * capacity. A row's new class is added between its `predict` and `advance`, or after both. */
    dn_status (*grow)(dn_learner *learner, size_t features, size_t classes);

    /* Writes the row's notes and one finite, non-negative score per class, which the caller scales
     * to sum to 1 (all zeros mean equal odds). Changes nothing that is saved. It is also called
     * while there are no classes yet, or no features. */
    void (*predict)(dn_learner *learner, dn_row *row, double *scores);

    /* Optional: moves statistics that need no label past the row just predicted. */
    void (*advance)(dn_learner *learner, const dn_row *row);

    /* `fresh` says that the last `predict` was of this row, and that only its `advance` came since,
     * so scratch space still holds the forward pass. The result must not depend on it. */
    void (*learn)(dn_learner *learner, const dn_row *row, uint32_t label, float weight, bool fresh);

    /* When loading, the learner was just created and grown in one step to the saved shape. */
    void (*archive)(dn_learner *learner, dn_archive *archive);

    void (*destroy)(dn_learner *learner);
} dn_learner_methods;

struct dn_learner {
    /* Set by the model when it is created. */
    const dn_learner_methods *methods;
    size_t notes_per_feature, notes_per_class, notes_per_row;
    bool learns_without_predicting; /* then learn_one skips `predict`, and there are no notes */

    /* Kept by the classifier. */
    size_t features, classes;
    const dn_scaler *scaler; /* has passed a row by the time that row is learned */
};

#endif
