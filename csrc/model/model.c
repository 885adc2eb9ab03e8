#include "model/model.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

dn_status dn_model_create(dn_learner *learner, const dn_schema *schema,
                          const dn_model_settings *settings, dn_model **model) {
    dn_model *made = DN_ALLOC(dn_model, 1);
    if (!made) return DN_NO_MEMORY;
    bool regresses = learner->task == DN_REGRESS;
    if (regresses) made->intervals = DN_ALLOC(dn_intervals, 1);
    if ((regresses && !made->intervals) ||
        dn_waiting_create(&made->waiting, settings->most_waiting, settings->most_age)) {
        dn_model_destroy(made);
        return DN_NO_MEMORY;
    }
    made->learner = learner;
    made->schema = schema;
    made->clock = (dn_clock){.timeout = settings->timeout, .now = NAN};
    made->has_default = settings->has_default;
    made->default_value = settings->default_value;
    made->growths = made->changes = 1;
    learner->scaler = &made->scaler;
    learner->timeout = settings->has_default ? settings->timeout : 0.0;
    learner->now = NAN;
    *model = made;
    return DN_OK;
}

void dn_model_destroy(dn_model *model) {
    if (!model) return;
    for (size_t i = 0; i < DN_MAX_CONTEXTS; i++) {
        if (model->contexts[i]) dn_context_release(model->learner, model->contexts[i]);
        dn_free(model->contexts[i]);
    }
    if (model->learner) model->learner->methods->destroy(model->learner);
    dn_screen_release(&model->screen);
    dn_scaler_release(&model->scaler);
    dn_waiting_release(&model->waiting);
    dn_feature_drift_release(&model->feature_drift);
    dn_free(model->intervals);
    dn_free(model->order);
    dn_free(model);
}

dn_context *dn_model_context(dn_model *model, size_t number) {
    dn_context *context = model->contexts[number];
    if (context && context->shaped_at == model->growths) return context;
    if (!context && !(context = model->contexts[number] = DN_ALLOC(dn_context, 1))) return NULL;
    dn_context larger;
    if (dn_context_create(model->learner, dn_shape_of(model->learner), &larger)) return NULL;
    context->predicted_at = 0;
    dn_context_widen(model->learner, context, &larger);
    context->shaped_at = model->growths;
    return context;
}

bool dn_model_knows_category(const dn_model *model, uint64_t name, uint64_t text) {
    const dn_learner *learner = model->learner;
    return learner->takes_tokens &&
           learner->methods->knows_token(learner, dn_token_hash(name, DN_TOKEN_CATEGORY, text));
}

/* Growth. */

double dn_model_bytes_at(const dn_model *model, const dn_schema *schema, size_t classes) {
    const dn_learner *learner = model->learner;
    return learner->methods->bytes(learner, (dn_shape){schema->columns, classes, schema->fields});
}

double dn_model_most_bytes(const dn_model *model) {
    double budget = model->learner->most_bytes;
    return budget > 0.0 && budget < DN_MAX_MODEL_BYTES ? budget : DN_MAX_MODEL_BYTES;
}

double dn_model_bytes(const dn_model *model) {
    const dn_learner *learner = model->learner;
    double held = learner->methods->held_bytes
                      ? learner->methods->held_bytes(learner)
                      : dn_model_bytes_at(model, model->schema, learner->classes);
    size_t front = model->screen.capacity * DN_SCREEN_FEATURE_BYTES +
                   model->scaler.capacity * DN_SCALER_FEATURE_BYTES;
    return held + (double)(sizeof *model + front + dn_waiting_bytes(&model->waiting));
}

dn_status dn_model_grow(dn_model *model, dn_context *context, const dn_schema *schema,
                        size_t classes, const uint32_t *order) {
    dn_learner *learner = model->learner;
    dn_shape shape = {schema->columns, classes, schema->fields}, before = dn_shape_of(learner);
    if (!memcmp(&shape, &before, sizeof shape)) {
        model->schema = schema;
        return DN_OK;
    }
    if (dn_model_bytes_at(model, schema, classes) > dn_model_most_bytes(model)) return DN_TOO_LARGE;

    /* The learner grows last, since that is the one step that cannot be undone. */
    dn_context larger = {0};
    dn_feature_drift drift = {0};
    uint32_t *own_order = DN_ALLOC(uint32_t, classes);
    dn_status status = own_order ? dn_context_create(learner, shape, &larger) : DN_NO_MEMORY;
    if (!status)
        status =
            dn_feature_drift_grown(&model->feature_drift, shape.features, shape.fields, &drift);
    if (!status) status = dn_screen_reserve(&model->screen, shape.features);
    if (!status) status = dn_scaler_reserve(&model->scaler, shape.features);
    if (!status) status = learner->methods->grow(learner, shape);
    if (status) {
        dn_context_release(learner, &larger);
        dn_feature_drift_release(&drift);
        dn_free(own_order);
        return status;
    }

    dn_context_widen(learner, context, &larger);
    dn_feature_drift_release(&model->feature_drift);
    dn_free(model->order);
    model->feature_drift = drift;
    model->order = classes ? memcpy(own_order, order, classes * sizeof *order) : own_order;
    model->schema = schema;
    dn_screen_grow(&model->screen, shape.features);
    dn_scaler_grow(&model->scaler, shape.features);
    learner->features = shape.features;
    learner->classes = classes;
    learner->fields = shape.fields;
    learner->time_columns = schema->time_columns;
    context->shaped_at = ++model->growths;
    model->changes++;
    return DN_OK;
}

/* One row. */

static bool is_predicted(const dn_model *model, const dn_context *context) {
    const dn_encoded *now = &context->encoded, *before = &context->presented;
    return context->predicted_at == model->changes && now->token_count == before->token_count &&
           !memcmp(now->raw, before->raw, model->learner->features * sizeof *now->raw) &&
           (!now->token_count ||
            !memcmp(now->tokens, before->tokens, now->token_count * sizeof(dn_token)));
}

/* Makes the working row from the encoded one. */
static void present(const dn_model *model, dn_context *context) {
    dn_encoded encoded = context->encoded;
    context->encoded = context->presented;
    context->presented = encoded;

    dn_row *row = &context->row;
    size_t features = model->learner->features;
    dn_screen_apply(&model->screen, features, encoded.raw, row->raw);
    dn_scale(model->scaler.centre, model->scaler.factor, features, row->raw, row->scaled);
    row->tokens = encoded.tokens;
    row->token_count = encoded.token_count;
    row->time = isnan(model->clock.now) ? encoded.time : model->clock.now;
}

/* Scales the scores to sum to 1, and gives the likeliest class. */
static int32_t normalise(const dn_model *model, double *scores) {
    size_t classes = model->learner->classes;
    double total = 0.0;
    for (size_t i = 0; i < classes; i++)
        total += scores[i];
    bool usable = total > 1e-300 && total < 1e300;
    double factor = usable ? 1.0 / total : 0.0;
    int32_t best = DN_NO_CLASS;
    for (size_t rank = 0; rank < classes; rank++) {
        uint32_t class = model->order[rank];
        scores[class] = usable ? scores[class] * factor : 1.0 / (double)classes;
        if (best == DN_NO_CLASS || scores[class] > scores[best]) best = (int32_t)class;
    }
    return best;
}

void dn_model_predict(const dn_model *model, dn_context *context) {
    context->predictions++;
    if (is_predicted(model, context)) {
        context->presented.keys = context->encoded.keys;
        return;
    }
    dn_learner *learner = model->learner;
    present(model, context);
    learner->methods->predict(learner, &context->row, context->prediction);
    context->label = learner->task == DN_CLASSIFY ? normalise(model, context->prediction) : 0;
    context->outputs = dn_outputs_at(learner, dn_shape_of(learner));
    context->predicted_at = model->changes;
}

void dn_model_bounds(const dn_model *model, const dn_context *context, double coverage,
                     double bounds[2]) {
    bounds[0] = -INFINITY;
    bounds[1] = INFINITY;
    if (context->outputs)
        dn_intervals_bounds(model->intervals, context->prediction, coverage, &bounds[0],
                            &bounds[1]);
}

/* Moves all that needs no label past the presented row. */
static void pass_row(dn_model *model, dn_context *context) {
    const dn_encoded *row = &context->presented;
    dn_scaler_update(&model->scaler, dn_screen_update(&model->screen, &model->scaler, row->raw));
    dn_admission_update(&model->admission, model->schema, row->keys, row->raw);
    dn_feature_drift_update(&model->feature_drift, model->seen, context->row.raw, row->tokens,
                            row->token_count);
    model->seen++;
    model->changes++;
}

static bool advance_past_row(dn_model *model, dn_context *context) {
    dn_learner *learner = model->learner;
    bool fresh = context->predicted_at == model->changes;
    context->row.delay = 0;
    if (learner->methods->advance) learner->methods->advance(learner, &context->row, fresh);
    pass_row(model, context);
    return fresh;
}

void dn_model_score_and_learn(dn_model *model, dn_context *context, dn_target target, bool fresh) {
    dn_learner *learner = model->learner;
    model->learned++;
    model->changes++;
    if (!(target.weight > 0.0f)) return;
    if (context->outputs && learner->task == DN_CLASSIFY) {
        double probability =
            target.label < context->outputs ? context->prediction[target.label] : 0.0;
        dn_scores_add_class(&model->scores, context->label == (int32_t)target.label, probability);
    } else if (context->outputs) {
        dn_scores_add_number(&model->scores, dn_model_value(context), target.value);
        dn_intervals_update(model->intervals, context->prediction, target.value);
    }
    learner->methods->learn(learner, &context->row, target, fresh);
}

void dn_model_learn(dn_model *model, dn_context *context, dn_target target) {
    dn_learner *learner = model->learner;
    bool fresh = advance_past_row(model, context);
    dn_waiting_expire(&model->waiting, model->seen);
    if (learner->methods->report && target.weight > 0.0f)
        learner->methods->report(learner, &context->row, target);
    dn_model_score_and_learn(model, context, target, fresh);
}

dn_status dn_model_observe(dn_model *model, dn_context *context, dn_key key) {
    const dn_row *row = &context->row;
    dn_wait *twin = model->clock.timeout ? dn_waiting_find(&model->waiting, key) : NULL;
    if (twin && dn_clock_elapsed(&model->clock) - twin->kept->arrival >= model->clock.timeout)
        dn_waiting_close(&model->waiting, twin, NULL); /* it has timed out, and awaits its turn */

    dn_kept *kept =
        dn_waiting_reserve(&model->waiting, context->shape, row->token_count, context->outputs);
    if (!kept) return DN_NO_MEMORY;
    advance_past_row(model, context);
    kept->key = key;
    kept->put_at = model->seen;
    kept->arrival = dn_clock_elapsed(&model->clock);
    kept->time = row->time;
    kept->label = context->label;
    memcpy(kept->memory, context->prediction, context->outputs * sizeof(double));
    dn_row packed = dn_kept_row(kept);
    dn_row_copy(row, context->shape, context->shape, &packed);
    if (row->token_count) memcpy(packed.tokens, row->tokens, row->token_count * sizeof(dn_token));
    dn_waiting_put(&model->waiting);
    dn_waiting_expire(&model->waiting, model->seen);
    return DN_OK;
}

dn_status dn_model_measure(dn_model *model, dn_context *context, const double *raw) {
    size_t bytes = model->learner->features * sizeof *raw;
    dn_status status = dn_model_encode(model, context, &(dn_record){.kind = DN_RECORD_DICT});
    if (status) return status;
    memcpy(context->encoded.raw, raw, bytes);
    context->encoded.keys.known = model->schema->features;
    present(model, context);
    pass_row(model, context);
    model->learned++;
    return DN_OK;
}
