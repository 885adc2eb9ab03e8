#include "model/batch.h"

#include <string.h>

static dn_target target_at(const dn_targets *targets, size_t i) {
    return (dn_target){.value = targets->values ? targets->values[i] : 0.0,
                       .label = targets->classes ? targets->classes[i] : 0,
                       .weight = targets->weights ? targets->weights[i] : 1.0f};
}

static dn_time time_at(const double *times, size_t i) {
    return (dn_time){times ? times[i] : NAN, DN_PLAIN_SECONDS};
}

void dn_batch_record(const dn_model *model, const dn_context *context, const dn_batch *batch) {
    size_t row = batch->row;
    if (batch->classes) batch->classes[row] = context->label;
    if (batch->probabilities)
        memcpy(batch->probabilities + row * batch->stride, context->prediction,
               context->outputs * sizeof(double));
    if (batch->values) batch->values[row] = dn_model_value(context);
    if (batch->bounds) dn_model_bounds(model, context, batch->coverage, batch->bounds + 2 * row);
    if (batch->quantiles)
        dn_model_quantiles(model, context, batch->levels, batch->level_count,
                           batch->quantiles + batch->level_count * row);
}

static bool run_reveal(dn_model *model, dn_context *context, dn_batch *batch) {
    dn_target target = target_at(&batch->targets, batch->reveal);
    dn_time time = time_at(batch->reveal_times, batch->reveal);
    if (target.label >= model->learner->classes || dn_model_check_time(model, time, false))
        return false;
    dn_model_reveal(model, context, (dn_key){DN_BATCH_KEYS, batch->keys[batch->reveal++]}, target,
                    time);
    return true;
}

static bool is_ordinary(const dn_model *model, const dn_context *context, const dn_batch *batch) {
    size_t classes = model->learner->classes;
    if (context->encoded.problem) return false;
    if (batch->action == DN_PREDICT) return true;
    if (context->encoded.novel) return false;
    if (batch->action == DN_LEARN && target_at(&batch->targets, batch->row).label >= classes)
        return false;
    return (classes || !model->silence) &&
           !dn_model_check_time(model, time_at(batch->times, batch->row),
                                batch->action == DN_OBSERVE);
}

dn_status dn_batch_run(dn_model *model, dn_context *context, dn_batch *batch) {
    for (;; batch->row++) {
        while (dn_batch_is_at_reveal(batch))
            if (!run_reveal(model, context, batch)) return DN_OK;
        if (batch->row == batch->rows) return DN_OK;

        dn_status status = dn_model_encode(model, context, &batch->records[batch->row]);
        if (status || !is_ordinary(model, context, batch)) return status;
        dn_model_predict_at(model, context, time_at(batch->times, batch->row));
        dn_batch_record(model, context, batch);
        if (batch->action == DN_LEARN)
            dn_model_learn(model, context, target_at(&batch->targets, batch->row));
        dn_key key = {DN_BATCH_KEYS, batch->first_key + batch->row};
        if (batch->action == DN_OBSERVE && (status = dn_model_observe(model, context, key)))
            return status;
    }
}
