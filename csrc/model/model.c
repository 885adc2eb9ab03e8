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
    if (settings->has_default) made->silence = DN_ALLOC(dn_silence_stage, 1);
    if ((regresses && !made->intervals) || (settings->has_default && !made->silence)) {
        dn_model_destroy(made);
        return DN_NO_MEMORY;
    }
    made->learner = learner;
    made->schema = schema;
    made->waiting = (dn_waiting){.learner = learner, .most_rows = settings->most_waiting};
    made->most_age = settings->most_age;
    dn_clock_init(&made->clock, settings->timeout);
    dn_delays_init(&made->delays, settings->has_default ? settings->timeout : 0.0, !regresses);
    if (made->silence) dn_silence_init(made->silence, settings->default_value);
    made->growths = made->changes = 1;
    learner->scaler = &made->scaler;
    learner->schema = schema;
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
    dn_delays_release(&model->delays);
    dn_served_release(&model->served);
    dn_free(model->silence);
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
                   model->scaler.capacity * DN_SCALER_FEATURE_BYTES +
                   model->feature_drift.feature_capacity * sizeof(dn_token_drift) +
                   model->served.capacity * DN_SERVED_CLASS_BYTES;
    return held + (double)(sizeof *model + front + dn_waiting_bytes(&model->waiting));
}

dn_status dn_model_grow(dn_model *model, dn_context *context, const dn_schema *schema,
                        size_t classes, const uint32_t *order) {
    dn_learner *learner = model->learner;
    dn_shape shape = {schema->columns, classes, schema->fields}, before = dn_shape_of(learner);
    if (dn_feature_drift_reserve(&model->feature_drift, schema)) return DN_NO_MEMORY;
    if (!memcmp(&shape, &before, sizeof shape)) {
        learner->schema = model->schema = schema;
        return DN_OK;
    }
    if (dn_model_bytes_at(model, schema, classes) > dn_model_most_bytes(model)) return DN_TOO_LARGE;

    /* The learner grows last, since that is the one step that cannot be undone. */
    const size_t groups = learner->task == DN_REGRESS ? DN_REGRESSION_GROUPS : classes;
    dn_context larger = {0};
    uint32_t *own_order = DN_ALLOC(uint32_t, classes);
    dn_status status = own_order ? dn_context_create(learner, shape, &larger) : DN_NO_MEMORY;
    if (!status) status = dn_screen_reserve(&model->screen, shape.features);
    if (!status) status = dn_scaler_reserve(&model->scaler, shape.features);
    if (!status) status = dn_delays_reserve(&model->delays, groups);
    if (!status && learner->task == DN_CLASSIFY)
        status = dn_served_reserve(&model->served, classes);
    if (!status) status = learner->methods->grow(learner, shape);
    if (status) {
        dn_context_release(learner, &larger);
        dn_free(own_order);
        return status;
    }

    dn_context_widen(learner, context, &larger);
    dn_free(model->order);
    model->order = classes ? memcpy(own_order, order, classes * sizeof *order) : own_order;
    learner->schema = model->schema = schema;
    model->delays.group_count = groups;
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

static double row_time(const dn_model *model, const dn_context *context, const dn_encoded *row) {
    const double given = isnan(context->time.seconds) ? model->clock.latest : context->time.seconds;
    return isnan(given) ? row->time : given;
}

static bool is_predicted(const dn_model *model, const dn_context *context) {
    const dn_encoded *now = &context->encoded, *before = &context->presented;
    const double time = row_time(model, context, now);
    return context->predicted_at == model->changes &&
           !memcmp(&time, &context->row.time, sizeof time) &&
           now->token_count == before->token_count &&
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
    row->time = row_time(model, context, &encoded);
    row->delay = 0;
    row->compacted = false;
    row->ladder = NULL;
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

void dn_model_predict_at(const dn_model *model, dn_context *context, dn_time time) {
    context->time = time;
    context->predictions++;
    if (is_predicted(model, context)) {
        context->presented.keys = context->encoded.keys;
        return;
    }
    dn_learner *learner = model->learner;
    present(model, context);
    learner->methods->predict(learner, &context->row, context->prediction);
    const bool classifies = learner->task == DN_CLASSIFY;
    context->outputs = dn_outputs_at(learner, dn_shape_of(learner));
    if (model->silence && context->outputs) {
        if (classifies) normalise(model, context->prediction);
        dn_silence_correct(model->silence, &model->delays, learner, context);
    }
    context->label = classifies ? normalise(model, context->prediction) : 0;
    context->predicted_at = model->changes;
}

void dn_model_quantiles(const dn_model *model, const dn_context *context, const double *levels,
                        size_t count, double *quantiles) {
    static const double untrained[DN_REGRESSION_OUTPUTS] = {0};
    for (size_t i = 0; i < count; i++)
        quantiles[i] =
            dn_intervals_quantile(model->intervals, context->row.ladder,
                                  context->outputs ? context->prediction : untrained, levels[i]);
}

void dn_model_bounds(const dn_model *model, const dn_context *context, double coverage,
                     double bounds[2]) {
    const double levels[2] = {0.5 - 0.5 * coverage, 0.5 + 0.5 * coverage};
    dn_model_quantiles(model, context, levels, 2, bounds);
    bounds[0] = fmin(bounds[0], dn_model_value(context));
    bounds[1] = fmax(bounds[1], dn_model_value(context));
}

/* Moves the statistics of the features past the presented row. */
static void measure_row(dn_model *model, dn_context *context) {
    const dn_encoded *row = &context->presented;
    dn_scaler_update(&model->scaler, dn_screen_update(&model->screen, &model->scaler, row->raw));
    dn_admission_update(&model->admission, model->schema, row->keys, row->raw);
    dn_feature_drift_update(&model->feature_drift, model->schema, model->seen, context->row.raw,
                            row);
    model->seen++;
    model->changes++;
}

bool dn_model_pass_row(dn_model *model, dn_context *context) {
    dn_learner *learner = model->learner;
    bool fresh = context->predicted_at == model->changes;
    if (learner->methods->advance) learner->methods->advance(learner, &context->row, fresh);
    if (learner->task == DN_CLASSIFY)
        dn_served_add(&model->served, model->seen, context->prediction, context->outputs);
    measure_row(model, context);
    return fresh;
}

/* The target less the prediction. For a classifier, the target is whether the class is odd. */
static double residual_of(const dn_model *model, const dn_context *context, dn_target target) {
    if (model->learner->task == DN_REGRESS) return target.value - dn_model_value(context);
    double residual = target.label % 2;
    for (size_t class = 1; class < context->outputs; class += 2)
        residual -= context->prediction[class];
    return residual;
}

void dn_model_score(dn_model *model, const dn_context *context, dn_target target) {
    if (!(target.weight > 0.0f) || !context->outputs) return;
    dn_id_search_score(&model->admission.ids, model->schema, context->row.raw,
                       residual_of(model, context, target));
    if (model->learner->task == DN_CLASSIFY) {
        dn_scores_add_label(&model->scores, target.label, target.weight, context->label,
                            context->prediction, context->outputs);
    } else {
        dn_scores_add_target(&model->scores, target.value, target.weight, dn_model_value(context));
        dn_intervals_update(model->intervals, context->prediction, target.value, model->seen,
                            context->row.delay);
    }
}

void dn_model_teach(dn_model *model, dn_context *context, dn_target target, bool fresh) {
    model->learned++;
    model->changes++;
    if (target.weight > 0.0f)
        model->learner->methods->learn(model->learner, &context->row, target, fresh);
}

void dn_model_learn(dn_model *model, dn_context *context, dn_target target) {
    dn_learner *learner = model->learner;
    bool fresh = dn_model_pass_row(model, context);
    if (learner->methods->report && target.weight > 0.0f)
        learner->methods->report(learner, &context->row, target);
    dn_model_score(model, context, target);
    dn_model_teach(model, context, target, fresh);
    dn_model_end_row(model, context, (dn_key){0});
}

dn_status dn_model_measure(dn_model *model, dn_context *context, const double *raw) {
    size_t bytes = model->learner->features * sizeof *raw;
    dn_status status = dn_model_encode(model, context, &(dn_record){.kind = DN_RECORD_DICT});
    if (status) return status;
    memcpy(context->encoded.raw, raw, bytes);
    context->encoded.keys.known = model->schema->features;
    context->time.seconds = NAN;
    present(model, context);
    measure_row(model, context);
    model->learned++;
    return DN_OK;
}
