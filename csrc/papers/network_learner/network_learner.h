/* The learner behind NetworkClassifier and NetworkRegressor: one network, trained on a sliding
 * window by any trainer.
 *
 * Every `step` rows the window shifts. The scaler is then frozen and the window's raw rows are
 * scaled by it, so the objective holds still for the trainer. The iterations owed for the shift are
 * spread over the rows until the next. Meanwhile predictions come from the last finished weights,
 * under the scaling they were made for. */
#ifndef DN_NETWORK_LEARNER_H
#define DN_NETWORK_LEARNER_H

#include "model/learner.h"
#include "papers/trainers/trainer.h"

typedef struct dn_network_learner_settings {
    dn_task task;
    dn_trainer_spec trainer;
    size_t hidden, window, step, iterations; /* all at least 1 */
    double penalty;                          /* against the error summed over the outputs */
    uint64_t seed;
} dn_network_learner_settings;

/* A whole data set, as wide as the learner. Rows of weight 0 are left out. At least one has more.
 */
typedef struct dn_dataset {
    size_t rows;
    const double *raw;
    const uint32_t *labels; /* a classifier's targets, else NULL */
    const double *values;   /* a regressor's targets, else NULL */
    const float *weights;
} dn_dataset;

dn_status dn_network_learner_create(const dn_network_learner_settings *settings,
                                    dn_learner **learner);

const dn_network *dn_network_learner_network(const dn_learner *learner);

/* Trains a new learner, already grown, on all rows at once; the last of them become its window.
 * `threads` is optional. If `interrupted` says so, it returns early and the learner is of no use.
 */
dn_status dn_network_learner_fit(dn_learner *learner, const dn_dataset *data, size_t iterations,
                                 const dn_thread_pool *threads, int (*interrupted)(void));

#endif
