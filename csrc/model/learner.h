/* What an algorithm implements to become a model.
 *
 * dn_model puts the scaler in front and the rows awaiting labels behind. A labelled row makes the
 * calls predict, advance, learn, in that order; with a late label other rows come between the last
 * two. The model may grow between any two. Predicting alone makes only the first call.
 *
 * A learner's struct starts with a dn_learner, and is created with a shape of zeros. */
#ifndef DN_LEARNER_H
#define DN_LEARNER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/state.h"
#include "features/scaler.h"
#include "model/row.h"
#include "model/target.h"

#define DN_MAX_MODEL_BYTES 2e9

typedef struct dn_shape {
    size_t features; /* dense columns */
    size_t classes;  /* 1 for a regressor, from its first target on */
    size_t fields;   /* features that give tokens and are numbered; at most DN_MAX_FIELDS */
} dn_shape;

typedef struct dn_learner dn_learner;

typedef struct dn_learner_methods {
    /* About the most memory the learner would ever take at this shape. The model refuses a shape
     * past its budget before anything grows. */
    double (*bytes)(const dn_learner *learner, dn_shape shape);

    /* Optional: the memory that it takes now, if that may be less. */
    double (*held_bytes)(const dn_learner *learner);

    /* For a learner that takes tokens: whether it has learned one, and still remembers it. */
    bool (*knows_token)(const dn_learner *learner, uint64_t hash);

    /* Optional: erases all that is stored under a token's hash. */
    void (*forget)(dn_learner *learner, uint64_t hash);

    /* Makes room for a shape that is nowhere smaller than now, all or nothing; the caller then
     * updates the learner's own. The result depends on the shapes alone, never on spare capacity.
     */
    dn_status (*grow)(dn_learner *learner, dn_shape shape);

    /* Optional: the floats of a row's `row_cache` at a shape, in place of `cache_per_row`. It never
     * falls as the shape grows. */
    size_t (*row_cache_size)(const dn_learner *learner, dn_shape shape);
    /* Optional: likewise for its `feature_cache`, which is otherwise empty. */
    size_t (*feature_cache_size)(const dn_learner *learner, dn_shape shape);

    /* Optional: scratch space for one thread, for the learner once it has this shape. A learner
     * that has it writes nothing of its own in `predict`, so threads can predict at once. */
    dn_status (*create_workspace)(const dn_learner *learner, dn_shape shape, void **workspace);
    void (*destroy_workspace)(void *workspace);

    /* Writes the row's caches and the prediction (see target.h). A class's score is finite and not
     * negative; the caller scales them to sum to 1, and all zeros mean equal odds. Changes nothing
     * that is saved. It is also called while there are no classes yet, or no features. */
    void (*predict)(dn_learner *learner, dn_row *row, double *prediction);

    /* In the next two, `fresh` says that the row's workspace still holds what `predict` left there
     * for this row, and that only the row's own `advance` came since. No result may depend on it.
     */

    /* Optional: moves statistics that need no label past the row just predicted. */
    void (*advance)(dn_learner *learner, const dn_row *row, bool fresh);
    void (*learn)(dn_learner *learner, const dn_row *row, dn_target target, bool fresh);

    /* Optional: hears of an outcome the moment it is reported, for inputs such as a recent rate.
     * `learn` comes in the row's turn, which may be later or, under a default label, already past.
     * A default label was never reported, and goes to `learn` alone. */
    void (*report)(dn_learner *learner, const dn_row *row, dn_target target);

    /* When loading, the learner was just created and grown in one step to the saved shape. If
     * the file lacks some of its parts, it may then lower the sizes of its caches. */
    void (*serialise)(dn_learner *learner, dn_state *state);

    void (*destroy)(dn_learner *learner);
} dn_learner_methods;

struct dn_learner {
    /* Set by the learner when it is created. */
    const dn_learner_methods *methods;
    dn_task task;
    size_t cache_per_class, cache_per_field, cache_per_row; /* see dn_row */
    bool takes_tokens; /* else text becomes indicator columns, and rows have no tokens */
    float least_heard; /* under a default label, rows wait until this share of reports has come */
    double most_bytes; /* a shape for which `bytes` gives more is refused; 0 for no budget */

    const struct dn_history *history; /* of entities, if it keeps one: see features/history.h */

    /* A learner that has these two keeps and saves them. */
    uint64_t drifts; /* alarms so far */
    float shift; /* the relative rise in the odds against class 0 since the last row learned came */

    /* Kept by the model. */
    size_t features, classes, fields; /* as in dn_shape */
    uint64_t time_columns;            /* a bit for each of the first columns that a time fills */
    const dn_scaler *scaler;          /* has passed a row by the time that row is learned */
    const struct dn_schema *schema;
    double timeout; /* seconds after which silence becomes the default label, or 0 */
    double now;     /* the time lately given with a row or to `advance`, in seconds, or else NaN */
};

#endif
