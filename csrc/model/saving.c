/* A model's state as named arrays. A part that a file lacks starts afresh. */
#include "model/model.h"

#define SERIALISE(state, name, call) (dn_state_enter(state, name), call, dn_state_leave(state))

static void serialise(dn_model *model, dn_state *state) {
    dn_state_u64(state, "seen", &model->seen);
    dn_state_u64(state, "learned", &model->learned);
    dn_screen_serialise(&model->screen, &model->scaler, state);
    SERIALISE(state, "scaler", dn_scaler_serialise(&model->scaler, state));
    if (dn_state_has(state, "admission"))
        SERIALISE(state, "admission", dn_admission_serialise(&model->admission, state));
    if (dn_state_has(state, "clock")) {
        dn_state_u64(state, "timed_out", &model->timed_out);
        SERIALISE(state, "clock", dn_clock_serialise(&model->clock, state));
    }
    if (dn_state_has(state, "scores"))
        SERIALISE(state, "scores", dn_scores_serialise(&model->scores, state));
    if (dn_state_has(state, "feature_drift"))
        SERIALISE(state, "feature_drift", dn_feature_drift_serialise(&model->feature_drift, state));
    if (model->intervals)
        SERIALISE(state, "intervals", dn_intervals_serialise(model->intervals, state));
    if (state->loading) model->learner->now = model->clock.now;
    if (state->status == DN_OK)
        SERIALISE(state, "learner", model->learner->methods->serialise(model->learner, state));
}

static dn_waiting_limits limits_of(const dn_model *model) {
    dn_shape shape = dn_shape_of(model->learner);
    return (dn_waiting_limits){dn_row_shape_at(model->learner, shape), shape,
                               dn_outputs_at(model->learner, shape), model->seen};
}

void dn_model_begin_saving(dn_model *model, bool with_waiting, dn_model_snapshot *snapshot,
                           dn_state *state) {
    serialise(model, state);
    snapshot->limits = limits_of(model);
    dn_state_check(state,
                   dn_waiting_take_snapshot(&model->waiting, with_waiting, &snapshot->waiting));
}

void dn_model_end_saving(dn_model_snapshot *snapshot, dn_state *state) {
    SERIALISE(state, "waiting", dn_waiting_save(&snapshot->waiting, snapshot->limits, state));
}

void dn_model_load(dn_model *model, dn_state *state) {
    serialise(model, state);
    /* The learner may have switched off parts, and with them some of a row's caches. */
    model->growths++;
    model->changes++;
    SERIALISE(state, "waiting", dn_waiting_load(&model->waiting, limits_of(model), state));
    bool lacks_default = model->has_default && model->waiting.rows && !model->learner->classes;
    dn_state_require(state, !lacks_default && (model->has_default || !model->waiting.reported));
}
