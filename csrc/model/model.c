#include "model/model.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static dn_row_shape shape_at(const dn_learner *learner, size_t features, size_t classes) {
    const dn_learner_methods *methods = learner->methods;
    const dn_shape shape = {features, classes, 0};
    return (dn_row_shape){.features = features,
                          .feature_cache = features * learner->cache_per_feature,
                          .class_cache = classes * learner->cache_per_class,
                          .row_cache = methods->row_cache_size
                                           ? methods->row_cache_size(learner, shape)
                                           : learner->cache_per_row};
}

static dn_row_shape present_shape(const dn_model *model) {
    const dn_learner *learner = model->learner;
    return shape_at(learner, learner->features, learner->classes);
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, dn_row *row) {
    const dn_learner_methods *methods = learner->methods;
    return methods->create_workspace ? methods->create_workspace(learner, shape, &row->workspace)
                                     : DN_OK;
}

static void release_row(const dn_learner *learner, dn_row *row) {
    if (row->workspace) learner->methods->destroy_workspace(row->workspace);
    dn_row_release(row);
}

dn_status dn_model_create(dn_learner *learner, size_t most_waiting, uint64_t most_age,
                          dn_model **model) {
    dn_model *made = DN_ALLOC(dn_model, 1);
    if (!made) return DN_NO_MEMORY;
    made->probabilities = DN_ALLOC(double, 0);
    if (!made->probabilities || dn_waiting_create(&made->waiting, most_waiting, most_age) ||
        dn_row_create(&made->row, shape_at(learner, 0, 0)) ||
        create_workspace(learner, (dn_shape){0}, &made->row)) {
        dn_model_destroy(made);
        return DN_NO_MEMORY;
    }
    made->learner = learner;
    learner->scaler = &made->scaler;
    *model = made;
    return DN_OK;
}

void dn_model_destroy(dn_model *model) {
    if (!model) return;
    release_row(model->learner, &model->row);
    if (model->learner) model->learner->methods->destroy(model->learner);
    dn_scaler_release(&model->scaler);
    dn_waiting_release(&model->waiting);
    dn_free(model->order);
    dn_free(model->probabilities);
    dn_free(model);
}

bool dn_model_fits(const dn_model *model, size_t features, size_t classes) {
    const dn_learner *learner = model->learner;
    return learner->methods->bytes(learner, (dn_shape){features, classes, 0}) <= DN_MAX_MODEL_BYTES;
}

dn_status dn_model_grow(dn_model *model, size_t features, size_t classes, const uint32_t *order) {
    dn_learner *learner = model->learner;
    if (features == learner->features && classes == learner->classes) return DN_OK;
    if (!dn_model_fits(model, features, classes)) return DN_TOO_LARGE;

    /* The learner grows last, since that is the one step that cannot be undone. */
    dn_row row = {0};
    const dn_row_shape old_shape = present_shape(model);
    dn_row_shape shape = shape_at(learner, features, classes);
    uint32_t *own_order = DN_ALLOC(uint32_t, classes);
    double *probabilities = DN_ALLOC(double, dn_padded(classes));
    dn_status status = own_order && probabilities ? dn_row_create(&row, shape) : DN_NO_MEMORY;
    if (!status) status = create_workspace(learner, (dn_shape){features, classes, 0}, &row);
    if (!status) status = dn_scaler_reserve(&model->scaler, features);
    if (!status) status = learner->methods->grow(learner, (dn_shape){features, classes, 0});
    if (status) {
        release_row(learner, &row);
        dn_free(own_order);
        dn_free(probabilities);
        return status;
    }

    /* A presented row stays, and is widened as it would have been had it waited. */
    dn_row_copy(&model->row, old_shape, shape, &row);
    release_row(learner, &model->row);
    dn_free(model->order);
    dn_free(model->probabilities);
    model->row = row;
    model->order = classes ? memcpy(own_order, order, classes * sizeof *order) : own_order;
    model->probabilities = probabilities;
    model->row_is_predicted = false;
    dn_scaler_grow(&model->scaler, features);
    learner->features = features;
    learner->classes = classes;
    return DN_OK;
}

/* Cleans `raw` into the working row. A prediction for the very same row stays valid. */
static void take_row(dn_model *model, const double *raw) {
    double *own = model->row.raw;
    size_t features = model->learner->features;
    if (model->row_is_predicted && !memcmp(own, raw, features * sizeof *raw)) return;
    for (size_t i = 0; i < features; i++)
        own[i] = fabs(raw[i]) <= DN_RAW_LIMIT ? raw[i] : NAN;
    dn_scale(model->scaler.centre, model->scaler.factor, features, own, model->row.scaled);
    model->row_is_predicted = false;
}

static void predict_row(dn_model *model) {
    if (model->row_is_predicted) return;
    dn_learner *learner = model->learner;
    double *scores = model->probabilities;
    learner->methods->predict(learner, &model->row, scores);

    double total = 0.0;
    for (size_t i = 0; i < learner->classes; i++)
        total += scores[i];
    bool usable = total > 1e-300 && total < 1e300;
    double factor = usable ? 1.0 / total : 0.0;
    int32_t best = DN_NO_CLASS;
    for (size_t rank = 0; rank < learner->classes; rank++) {
        uint32_t class = model->order[rank];
        scores[class] = usable ? scores[class] * factor : 1.0 / (double)learner->classes;
        if (best == DN_NO_CLASS || scores[class] > scores[best]) best = (int32_t)class;
    }
    model->prediction = best;
    model->row_is_predicted = true;
}

static void advance_past_row(dn_model *model) {
    dn_learner *learner = model->learner;
    if (learner->methods->advance)
        learner->methods->advance(learner, &model->row, model->row_is_predicted);
    dn_scaler_update(&model->scaler, model->row.raw);
    model->seen++;
    model->row_is_predicted = false;
}

static void learn_row(dn_model *model, uint32_t label, float weight, bool fresh) {
    if (weight > 0.0f)
        model->learner->methods->learn(model->learner, &model->row, (dn_target){0.0, label, weight},
                                       fresh);
    model->learned++;
    model->row_is_predicted = false;
}

int32_t dn_model_predict(dn_model *model, const double *raw) {
    take_row(model, raw);
    predict_row(model);
    return model->prediction;
}

void dn_model_present(dn_model *model, const double *raw) {
    take_row(model, raw);
    if (!model->learner->learns_without_predicting) predict_row(model);
}

void dn_model_learn_presented(dn_model *model, uint32_t label, float weight) {
    bool fresh = model->row_is_predicted;
    advance_past_row(model);
    dn_waiting_expire(&model->waiting, model->seen);
    learn_row(model, label, weight, fresh);
}

dn_status dn_model_observe(dn_model *model, const double *raw, dn_key key) {
    dn_row_shape shape = present_shape(model);
    dn_status status = dn_waiting_reserve(&model->waiting, shape);
    if (status) return status;
    dn_model_predict(model, raw);
    advance_past_row(model);
    dn_waiting_put(&model->waiting, key, model->seen, &model->row, shape);
    dn_waiting_expire(&model->waiting, model->seen);
    return DN_OK;
}

bool dn_model_reveal(dn_model *model, dn_key key, uint32_t label, float weight) {
    if (!dn_waiting_take(&model->waiting, key, present_shape(model), &model->row)) return false;
    learn_row(model, label, weight, false);
    return true;
}

void dn_model_measure(dn_model *model, const double *raw) {
    take_row(model, raw);
    dn_scaler_update(&model->scaler, model->row.raw);
    model->seen++;
    model->learned++;
    model->row_is_predicted = false;
}

void dn_model_serialise(dn_model *model, dn_state *state) {
    dn_state_u64(state, "seen", &model->seen);
    dn_state_u64(state, "learned", &model->learned);
    dn_state_enter(state, "scaler");
    dn_scaler_serialise(&model->scaler, state);
    dn_state_leave(state);
    dn_state_enter(state, "learner");
    if (state->status == DN_OK) model->learner->methods->serialise(model->learner, state);
    dn_state_leave(state);
    dn_state_enter(state, "waiting");
    dn_waiting_serialise(&model->waiting, present_shape(model), model->seen, state);
    dn_state_leave(state);
}
