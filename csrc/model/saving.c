/* A model's state as named arrays. */
#include "model/model.h"

#define SERIALISE(state, name, call) (dn_state_enter(state, name), call, dn_state_leave(state))

static void serialise_counts(dn_counts *counts, dn_state *state) {
    dn_state_u64(state, "timed_out", &counts->timed_out);
    dn_state_u64(state, "expired", &counts->expired);
    dn_state_u64(state, "replaced", &counts->replaced);
    dn_state_u64(state, "duplicates", &counts->duplicates);
    dn_state_u64(state, "discarded", &counts->discarded);
    dn_state_u64(state, "unknown", &counts->unknown);
    dn_state_u64(state, "early", &counts->early);
    dn_state_u64(state, "corrected", &counts->corrected);
}

static void serialise(dn_model *model, dn_state *state) {
    dn_state_u64(state, "seen", &model->seen);
    dn_state_u64(state, "learned", &model->learned);
    dn_screen_serialise(&model->screen, &model->scaler, state);
    SERIALISE(state, "scaler", dn_scaler_serialise(&model->scaler, state));
    SERIALISE(state, "admission", dn_admission_serialise(&model->admission, state));
    SERIALISE(state, "counts", serialise_counts(&model->counts, state));
    SERIALISE(state, "clock", dn_clock_serialise(&model->clock, state));
    SERIALISE(state, "delays", dn_delays_serialise(&model->delays, state));
    if (model->silence) SERIALISE(state, "silence", dn_silence_serialise(model->silence, state));
    SERIALISE(state, "scores", dn_scores_serialise(&model->scores, state));
    if (model->learner->task == DN_CLASSIFY)
        SERIALISE(state, "served",
                  dn_served_serialise(&model->served, model->learner->classes, state));
    SERIALISE(state, "feature_drift",
              dn_feature_drift_serialise(&model->feature_drift, model->schema, state));
    if (model->intervals)
        SERIALISE(state, "intervals", dn_intervals_serialise(model->intervals, state));
    if (state->loading) model->learner->now = dn_clock_recent_time(&model->clock);
    if (state->status == DN_OK)
        SERIALISE(state, "learner", model->learner->methods->serialise(model->learner, state));
}

void dn_model_begin_saving(dn_model *model, bool with_waiting, dn_model_snapshot *snapshot,
                           dn_state *state) {
    serialise(model, state);
    SERIALISE(state, "waiting",
              dn_waiting_begin_saving(&model->waiting, model->seen, with_waiting, snapshot, state));
}

void dn_model_end_saving(dn_model_snapshot *snapshot, dn_state *state) {
    SERIALISE(state, "waiting", dn_waiting_end_saving(snapshot, state));
}

void dn_model_load(dn_model *model, dn_state *state) {
    serialise(model, state);
    model->growths++;
    model->changes++;
    dn_context *context = dn_model_context(model, 0);
    if (!dn_state_check(state, context ? DN_OK : DN_NO_MEMORY)) return;
    SERIALISE(state, "waiting", dn_waiting_load(&model->waiting, model->seen, context, state));
    const size_t labelled = model->silence ? model->waiting.rows : model->waiting.reported;
    dn_state_require(state, model->learner->classes || !(labelled || model->delays.count));
}
