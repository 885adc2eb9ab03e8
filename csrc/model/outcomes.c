/* What becomes of a waiting row: a late label, a default label, or nothing. */
#include <string.h>

#include "model/model.h"

/* Brings a waiting row back into the context, at the model's present shape. Its tokens stay where
 * they are, so it must not be dropped before it is learned. */
static void restore(dn_model *model, dn_context *context, const dn_kept *kept) {
    dn_row packed = dn_kept_row(kept);
    dn_row_copy(&packed, kept->shape, context->shape, &context->row);
    context->row.delay = model->seen - kept->put_at;
    context->row.tokens = packed.tokens;
    context->row.token_count = packed.token_count;
    memcpy(context->prediction, kept->memory, kept->outputs * sizeof(double));
    context->outputs = kept->outputs;
    context->label = kept->label;
    context->predicted_at = 0;
    model->changes++;
}

static double age_of(const dn_clock *clock, const dn_wait *wait) {
    return dn_clock_elapsed(clock) - wait->kept->arrival;
}

dn_time_problem dn_model_check_time(const dn_model *model, dn_time time, bool for_new_row) {
    const dn_clock *clock = &model->clock;
    if (for_new_row && clock->timeout && isnan(time.seconds) && isnan(clock->now))
        return DN_TIME_NEEDED;
    return dn_clock_check(clock, time, DN_LONGEST_ROW_STEP);
}

bool dn_model_has_due_rows(const dn_model *model) {
    const dn_wait *oldest = model->clock.timeout ? dn_waiting_oldest(&model->waiting) : NULL;
    return oldest && age_of(&model->clock, oldest) >= model->clock.timeout;
}

void dn_model_advance(dn_model *model, dn_context *context, dn_time time, size_t most_rows) {
    if (dn_clock_move(&model->clock, time)) {
        model->learner->now = model->clock.now;
        model->changes++;
    }
    for (; most_rows && dn_model_has_due_rows(model); most_rows--) {
        dn_wait *wait = dn_waiting_oldest(&model->waiting);
        model->timed_out += !wait->is_reported;
        if (model->has_default) {
            dn_target silence = {.value = model->default_value, .weight = 1.0f};
            restore(model, context, wait->kept);
            dn_model_score_and_learn(model, context, wait->is_reported ? wait->target : silence,
                                     false);
        } else {
            model->waiting.expired++;
        }
        dn_waiting_drop(&model->waiting, wait);
    }
}

/* A row past its time-out takes no label, whether or not its turn has come. */
static dn_wait *awaiting(const dn_model *model, const dn_clock *clock, dn_key key) {
    dn_wait *wait = dn_waiting_find(&model->waiting, key);
    return wait && clock->timeout && age_of(clock, wait) > clock->timeout ? NULL : wait;
}

bool dn_model_awaits(const dn_model *model, dn_key key, dn_time time) {
    dn_clock clock = model->clock;
    dn_clock_move(&clock, time);
    return awaiting(model, &clock, key) != NULL;
}

static void note_delay(dn_model *model, const dn_context *context, const dn_wait *wait,
                       dn_target target) {
    double age = age_of(&model->clock, wait);
    bool classifies = model->learner->task == DN_CLASSIFY;
    dn_delays_add(&model->delays,
                  classifies ? target.label : target.value > dn_model_value(context),
                  isnan(age) ? (double)(model->seen - wait->kept->put_at) : age);
}

bool dn_model_reveal(dn_model *model, dn_context *context, dn_key key, dn_target target,
                     dn_time time) {
    dn_learner *learner = model->learner;
    dn_model_advance(model, context, time, 0);
    dn_wait *wait = awaiting(model, &model->clock, key);
    model->waiting.unknown += !wait;
    if (wait) {
        restore(model, context, wait->kept);
        if (!model->clock.timeout) note_delay(model, context, wait, target);
        if (learner->methods->report && target.weight > 0.0f)
            learner->methods->report(learner, &context->row, target);
        if (model->has_default) {
            dn_waiting_close(&model->waiting, wait, &target);
        } else {
            dn_model_score_and_learn(model, context, target, false);
            dn_waiting_drop(&model->waiting, wait);
        }
    }
    dn_model_advance(model, context, (dn_time){.seconds = NAN}, DN_DUE_PER_ROW);
    return wait != NULL;
}
