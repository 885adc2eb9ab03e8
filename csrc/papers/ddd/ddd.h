/* DDD, "diversity for dealing with drifts" (Minku and Yao, 2012), over bagged networks.
 *
 * A low-diversity bag predicts while a high-diversity one trains beside it. After a drift the two
 * are kept as the old pair and vote beside a new one, until one bag has proved itself. */
#ifndef DN_DDD_H
#define DN_DDD_H

#include "drift/detector.h"
#include "model/learner.h"

typedef struct dn_ddd_settings {
    float high_diversity_lambda; /* that of low diversity is 1 */
    double old_weight;           /* the paper's W: it multiplies the old low bag's vote */
    dn_detector detector;        /* without a state */
} dn_ddd_settings;

dn_status dn_ddd_create(const dn_ddd_settings *settings, uint64_t seed, dn_learner **created);

#endif
