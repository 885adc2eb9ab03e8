#include "model/surge.h"

#include <math.h>

#define PRIOR_REPORTS 4.0f /* added to both sides of the ratio */
#define RIDGE 10.0f        /* in reports; pulls the weight towards 0 */
#define MOST_SIZE 1.5f
#define MOST_WEIGHT 2.0f
#define MOST_APPLIED 2.0f
#define MOST_SUM 1e30f

dn_surge dn_surge_now(const dn_surge_stage *stage) {
    return (dn_surge){stage->size, dn_clipped(stage->weight * stage->size, MOST_APPLIED)};
}

double dn_surge_undone(const dn_context *context) {
    double reported = 0.0;
    for (size_t label = 1; label < context->outputs; label++)
        reported += context->prediction[label];
    reported *= expf(-dn_clipped(context->surge.applied, MOST_APPLIED));
    return reported > 0.0 ? reported / (reported + fabs(context->prediction[0])) : 0.0;
}

/* The curvature is the mean of the expected and the actual squared residual, so that a surprise
 * takes no wild step. */
void dn_surge_learn(dn_surge_stage *stage, const dn_context *context, float rows, float heard,
                    bool is_reported) {
    const float size = dn_clipped(context->surge.size, MOST_SIZE);
    const float expected = (float)dn_surge_undone(context) * dn_clamp(heard, 0.0f, 1.0f);
    const float residual = (float)is_reported - expected;
    const float curvature = 0.5f * (expected * (1.0f - expected) + residual * residual);
    stage->gradient += rows * residual * size;
    stage->curvature += rows * curvature * size * size;
}

void dn_surge_update(dn_surge_stage *stage, float recent, float kept, float one, float shift) {
    stage->reports *= recent;
    stage->expected *= recent;
    const float prior = PRIOR_REPORTS * one;
    const float size = logf((stage->reports + prior) / (stage->expected + prior));
    stage->size = dn_clipped(dn_median(0.0f, size, size - logf(1.0f + shift)), MOST_SIZE);
    stage->gradient *= kept;
    stage->curvature *= kept;
    stage->weight = dn_clamp(stage->gradient / (stage->curvature + RIDGE * one), 0.0f, MOST_WEIGHT);
}

void dn_surge_serialise(dn_surge_stage *stage, dn_state *state) {
    dn_state_enter(state, "surge");
    dn_state_within(state, "reports", &stage->reports, 1, 0.0f, MOST_SUM);
    dn_state_within(state, "expected", &stage->expected, 1, 0.0f, MOST_SUM);
    dn_state_within(state, "size", &stage->size, 1, -MOST_SIZE, MOST_SIZE);
    dn_state_within(state, "weight", &stage->weight, 1, 0.0f, MOST_WEIGHT);
    dn_state_within(state, "gradient", &stage->gradient, 1, -MOST_SUM, MOST_SUM);
    dn_state_within(state, "curvature", &stage->curvature, 1, 0.0f, MOST_SUM);
    dn_state_leave(state);
}
