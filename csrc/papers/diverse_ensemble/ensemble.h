/* The ensemble of Lobo and others (2017) as a classifier: one base learner per batch, a bounded
 * archive of them, and a few that serve. Those are the best or the newest in calm times, and a
 * diverse and accurate set for some batches after a drift. */
#ifndef DN_ENSEMBLE_H
#define DN_ENSEMBLE_H

#include "drift/detector.h"
#include "papers/diverse_ensemble/base_learners.h"

typedef struct dn_ensemble_settings {
    size_t size; /* members that serve; from 1 to the number of slots */
    bool best_when_calm;
    size_t diverse_batches;
    float accuracy_weight;
    dn_detector_config detector; /* of no kind if there is none */
} dn_ensemble_settings;

/* Takes over `members`, also when it fails. */
dn_status dn_ensemble_create(const dn_ensemble_settings *settings, dn_members *members,
                             uint64_t seed, dn_learner **created);

/* These take a learner that dn_ensemble_create made. */

bool dn_is_ensemble(const dn_learner *learner);
/* Says that the rows from now on follow a new concept. */
void dn_ensemble_signal_drift(dn_learner *learner);
uint64_t dn_ensemble_drifts(const dn_learner *learner);
size_t dn_ensemble_serving(const dn_learner *learner);
/* The number of the batch that a serving member was fitted to. */
uint64_t dn_ensemble_batch_of(const dn_learner *learner, size_t member);

#endif
