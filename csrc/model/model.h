/* A learner with the scaler in front of it and the rows awaiting labels behind it.
 *
 * A raw row has one double per feature; anything is allowed in it. Labels are class numbers that
 * the classifier has already grown to. */
#ifndef DN_MODEL_H
#define DN_MODEL_H

#include "model/learner.h"
#include "model/waiting.h"

#define DN_NO_CLASS (-1)

typedef struct dn_model {
    dn_learner *learner;
    dn_scaler scaler;
    dn_waiting waiting;
    uint64_t seen, learned; /* rows */

    /* The class numbers as their labels sort. The first of equally likely classes is predicted. */
    uint32_t *order;

    /* Scratch, never saved. */
    dn_row row;
    double *probabilities; /* of the last prediction, by class number */
    int32_t prediction;
    bool row_is_predicted; /* `row` holds a prediction made in the present state */
} dn_model;

/* Takes the learner over, unless it fails. */
dn_status dn_model_create(dn_learner *learner, size_t most_waiting, uint64_t most_age,
                          dn_model **model);
void dn_model_destroy(dn_model *model);

bool dn_model_fits(const dn_model *model, size_t features, size_t classes);
dn_status dn_model_grow(dn_model *model, size_t features, size_t classes, const uint32_t *order);

/* Gives the likeliest class and fills `probabilities`; changes nothing that is saved. */
int32_t dn_model_predict(dn_model *model, const double *raw);

/* Learning takes two calls, so that the caller can add the row's class between them. */
void dn_model_present(dn_model *model, const double *raw);
void dn_model_learn_presented(dn_model *model, uint32_t label, float weight);

/* Predicts (see `prediction`), advances the statistics and keeps the row. */
dn_status dn_model_observe(dn_model *model, const double *raw, dn_key key);
/* False if no row waits under the key. */
bool dn_model_reveal(dn_model *model, dn_key key, uint32_t label, float weight);

/* Moves the scaler alone past a row, for a model that is then fitted to all rows at once. Leaves
 * the cleaned values in `row.raw`. */
void dn_model_measure(dn_model *model, const double *raw);

/* When loading, the classifier is new and has been grown to the saved shape. */
void dn_model_serialise(dn_model *model, dn_state *state);

#endif
