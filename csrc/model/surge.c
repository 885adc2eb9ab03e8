#include "model/surge.h"

#include <math.h>

enum { SIZE, ODDS, CONSTANT, TERMS };

#define PRIOR_REPORTS 4.0f /* added to both sides of the ratio */
#define RIDGE 10.0f        /* in reports; pulls the weights towards 0 */
#define MOST_SIZE 1.5f
#define MOST_ODDS 4.0f /* in the logarithm, from the usual ones */
#define MOST_APPLIED 2.0f
#define MOST_SUM 1e30f

static const float LOWEST[TERMS] = {0.0f, -0.4f, -0.5f}, HIGHEST[TERMS] = {2.0f, 0.1f, 0.5f};

static float odds_term(const dn_surge_stage *stage, double odds) {
    const float bounded = odds < 1e30 ? (float)odds + 1e-30f : 1e30f;
    return dn_clamp(logf(bounded) - stage->usual_odds, -MOST_ODDS, MOST_ODDS);
}

dn_surge dn_surge_for(const dn_surge_stage *stage, double odds) {
    const float *weights = stage->weights;
    const float sum =
        weights[SIZE] * stage->size + weights[ODDS] * odds_term(stage, odds) + weights[CONSTANT];
    return (dn_surge){stage->size, dn_clamp(sum, -MOST_APPLIED, MOST_APPLIED)};
}

double dn_surge_undone(const dn_context *context) {
    double reported = 0.0;
    for (size_t label = 1; label < context->outputs; label++)
        reported += context->prediction[label];
    reported *= expf(-dn_clamp(context->surge.applied, -MOST_APPLIED, MOST_APPLIED));
    return reported > 0.0 ? reported / (reported + fabs(context->prediction[0])) : 0.0;
}

/* The curvature is the mean of the expected and the actual squared residual, so that a surprise
 * takes no wild step. */
void dn_surge_learn(dn_surge_stage *stage, const dn_context *context, float rows, float heard,
                    bool is_reported) {
    const double plain = dn_surge_undone(context);
    const float terms[TERMS] = {dn_clamp(context->surge.size, -MOST_SIZE, MOST_SIZE),
                                odds_term(stage, plain / (1.0 - plain + 1e-9)), 1.0f};
    const float expected = (float)plain * dn_clamp(heard, 0.0f, 1.0f);
    const float residual = (float)is_reported - expected;
    const float curvature = 0.5f * (expected * (1.0f - expected) + residual * residual);
    for (size_t i = 0; i < TERMS; i++) {
        stage->gradient[i] += rows * residual * terms[i];
        for (size_t j = 0; j < TERMS; j++)
            stage->curvature[i][j] += rows * curvature * terms[i] * terms[j];
    }
}

/* The weights take one sweep of Gauss and Seidel's method, within their bounds. */
void dn_surge_update(dn_surge_stage *stage, float recent, float kept, float rate, float one) {
    stage->reports *= recent;
    stage->expected *= recent;
    const float prior = PRIOR_REPORTS * one, bounded_rate = dn_clamp(rate, 1e-6f, 0.99f);
    stage->size =
        dn_clamp(logf((stage->reports + prior) / (stage->expected + prior)), -MOST_SIZE, MOST_SIZE);
    stage->usual_odds = logf(bounded_rate / (1.0f - bounded_rate));
    for (size_t i = 0; i < TERMS; i++) {
        float left = stage->gradient[i] *= kept;
        for (size_t j = 0; j < TERMS; j++) {
            stage->curvature[i][j] *= kept;
            if (j != i) left -= stage->curvature[i][j] * stage->weights[j];
        }
        stage->weights[i] =
            dn_clamp(left / (stage->curvature[i][i] + RIDGE * one), LOWEST[i], HIGHEST[i]);
    }
}

void dn_surge_serialise(dn_surge_stage *stage, dn_state *state) {
    dn_state_enter(state, "surge");
    dn_state_within(state, "reports", &stage->reports, 1, 0.0f, MOST_SUM);
    dn_state_within(state, "expected", &stage->expected, 1, 0.0f, MOST_SUM);
    dn_state_within(state, "size", &stage->size, 1, -MOST_SIZE, MOST_SIZE);
    dn_state_within(state, "usual_odds", &stage->usual_odds, 1, -20.0f, 20.0f);
    dn_state_within(state, "weights", stage->weights, TERMS, -2.0f, 2.0f);
    dn_state_within(state, "gradient", stage->gradient, TERMS, -MOST_SUM, MOST_SUM);
    for (size_t i = 0; i < TERMS; i++)
        dn_state_within(state, "curvature", stage->curvature[i], TERMS, -MOST_SUM, MOST_SUM);
    dn_state_leave(state);
}
