#include "ranker/visit.h"

#include <math.h>

#include "base/memory.h"

/* Makes the context's row from one side's record. Whatever the encoder has to say about a record is
 * left for when the shown item is observed. */
static dn_status present(const dn_model *model, dn_context *context, const dn_record *record) {
    const dn_status status = dn_model_encode(model, context, record);
    if (status) return status;
    dn_row *row = &context->row;
    const size_t features = model->learner->features;
    dn_screen_apply(&model->screen, features, context->encoded.raw, row->raw);
    dn_scale(model->scaler.centre, model->scaler.factor, features, row->raw, row->scaled);
    row->tokens = context->encoded.tokens;
    row->token_count = context->encoded.token_count;
    return DN_OK;
}

/* The random numbers follow from the seed, the key and the time, so they need no state, and a visit
 * that is delivered twice draws the same ones. Without a time, the count of rows stands in. */
static dn_random random_for(const dn_model *model, dn_key key, double time) {
    uint64_t moment = model->seen;
    if (!isnan(time)) memcpy(&moment, &time, sizeof moment);
    const uint64_t visit = dn_hash_pair(dn_hash_pair(key.high, key.low), moment);
    return dn_random_seeded(dn_hash_pair(dn_scorer_seed(model->learner), visit));
}

/* The chance of a click within the time-out, which allows for the clicks that are still to come. */
static double chance_of(const dn_model *model, dn_context *context, double log_odds) {
    const double click = 1.0 / (1.0 + exp(-log_odds));
    if (model->learner->classes < 2) return click;
    double *prediction = context->prediction;
    prediction[0] = 1.0 - click, prediction[1] = click;
    dn_silence_correct(model->silence, &model->delays, model->learner, context);
    return prediction[1] / (prediction[0] + prediction[1]);
}

dn_status dn_visit_rank(const dn_model *model, dn_context *context, const dn_record *records,
                        const dn_key *key, dn_visit *visit) {
    const dn_learner *learner = model->learner;
    dn_score *scores = DN_ALLOC(dn_score, visit->count), base = {0};
    double *weights = DN_ALLOC(double, visit->count);
    context->predicted_at = 0;
    dn_status status = scores && weights ? present(model, context, records) : DN_NO_MEMORY;
    if (!status) base = dn_scorer_begin(learner, &context->row);
    for (size_t i = 0; i < visit->count && !status; i++)
        if (!(status = present(model, context, records + 1 + i)))
            dn_scorer_add(learner, &context->row, &scores[i]);
    if (!status) {
        dn_scorer_end(learner, context->row.workspace);
        dn_random random = key ? random_for(model, *key, visit->time) : (dn_random){0};
        dn_policy_choose(scores, visit->count, visit->shown, key ? &random : NULL, weights,
                         visit->indices, visit->probabilities);
        for (size_t i = 0; i < visit->shown; i++)
            visit->chances[i] =
                chance_of(model, context, base.mean + scores[visit->indices[i]].mean);
    }
    dn_free(scores);
    dn_free(weights);
    return status;
}
