/* The learner behind NetworkClassifier and NetworkRegressor: one network, trained on a sliding
 * window by any trainer.
 *
 * Every `step` rows the window shifts. The scaler is then frozen and the window's raw rows are
 * scaled by it, so the objective holds still for the trainer. The iterations owed for the shift are
 * spread over the rows until the next. Meanwhile predictions come from the last finished weights,
 * under the scaling they were made for. */
#ifndef DN_NETWORK_LEARNER_H
#define DN_NETWORK_LEARNER_H

#include "papers/trainers/trainer.h"
#include "papers/window.h"

typedef struct dn_network_learner_settings {
    dn_task task;
    size_t hidden, window, step, iterations; /* all at least 1 */
    double penalty;                          /* against the error summed over the outputs */
    uint64_t seed;
} dn_network_learner_settings;

dn_status dn_network_learner_create(const dn_network_learner_settings *settings,
                                    const dn_trainer_spec *trainer, dn_learner **learner);

const dn_network *dn_network_learner_network(const dn_learner *learner);

/* Trains a new learner, already grown, on all rows at once; the last of them become its window.
 * Rows of weight 0 are left out, and at least one has more. `threads` is optional. If `interrupted`
 * says so, it returns early and the learner is of no use. */
dn_status dn_network_learner_fit(dn_learner *learner, const dn_examples *data, size_t iterations,
                                 const dn_thread_pool *threads, int (*interrupted)(void));

#endif
