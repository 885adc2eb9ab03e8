/* Reports on rows that are not yet learned are news that the learner lacks, such as a storm that
 * delays every flight. This last step of silence.h adds it to the log odds of a report.
 *
 * The surge is the logarithm of the recent reports over those expected by now. Its weight comes
 * from a logistic regression. All is measured on the probabilities from before this step, and all
 * is bounded, so it cannot feed on itself. */
#ifndef DN_SURGE_H
#define DN_SURGE_H

#include "base/maths.h"
#include "model/context.h"

/* A zeroed one changes nothing. */
typedef struct dn_surge_stage {
    float reports, expected; /* of late */
    float size;              /* the surge */
    float weight;
    float gradient, curvature; /* sums for one Newton step from a weight of 0 */
} dn_surge_stage;

dn_surge dn_surge_now(const dn_surge_stage *stage);
/* The probability of a report in the context's answer, as it was before this step. */
double dn_surge_undone(const dn_context *context);

/* Counts the context's row, which stands for `rows`. `heard` is the share of reports that have come
 * by its age. */
void dn_surge_learn(dn_surge_stage *stage, const dn_context *context, float rows, float heard,
                    bool is_reported);
/* Fades the counts by `recent` and the sums by `kept`, and fits the weight. `one` is the mean
 * weight of a report. The learner's `shift` is news that it no longer lacks, so it comes off. */
void dn_surge_update(dn_surge_stage *stage, float recent, float kept, float one, float shift);

void dn_surge_serialise(dn_surge_stage *stage, dn_state *state);

#endif
