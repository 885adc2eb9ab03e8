/* The ensemble of Lobo and others (2017) as a classifier: one base learner per batch, a bounded
 * archive of them, and a few that serve. Those are the best or the newest in calm times, and a
 * diverse and accurate set for some batches after a drift. */
#ifndef DN_ENSEMBLE_H
#define DN_ENSEMBLE_H

#include "drift/detector.h"
#include "papers/diverse_ensemble/members.h"

typedef struct dn_ensemble_settings {
    size_t size; /* members that serve; from 1 to the archive's size */
    bool best_when_calm;
    size_t diverse_batches;
    float accuracy_weight;
    uint64_t seed;
} dn_ensemble_settings;

/* Without a kind of trainer the members are trees, and without a kind of detector there is none. */
dn_status dn_ensemble_create(const dn_ensemble_settings *settings,
                             const dn_member_settings *members, const dn_trainer_spec *trainer,
                             const dn_detector *detector, dn_learner **created);

/* These take a learner that dn_ensemble_create made. */

bool dn_is_ensemble(const dn_learner *learner);
/* Says that the rows from now on follow a new concept. */
void dn_ensemble_signal_drift(dn_learner *learner);
/* The member that serves at this rank, or NULL past the last. */
const dn_member *dn_ensemble_serving(const dn_learner *learner, size_t rank);

#endif
