#include "pool/inputs.h"

void dn_inputs_move(dn_inputs *inputs, size_t room, dn_storage *storage) {
    const size_t kept = inputs->root_scaler.features;
    DN_MOVE(storage, inputs->negative_share, dn_padded(room), kept);
    DN_MOVE(storage, inputs->missing_share, dn_padded(room), kept);
    DN_MOVE(storage, inputs->recent_mean, dn_padded(room), kept);
    DN_MOVE(storage, inputs->recent_deviation, dn_padded(room), kept);
}

void dn_inputs_make_workspace(dn_inputs_workspace *workspace, size_t room, dn_storage *storage) {
    DN_TAKE(storage, workspace->roots, dn_padded(room));
    DN_TAKE(storage, workspace->signs, dn_padded(room));
    DN_TAKE(storage, workspace->standard, dn_padded(room));
}

void dn_inputs_grow(dn_inputs *inputs, size_t features) {
    for (size_t i = inputs->root_scaler.features; i < features; i++)
        inputs->missing_share[i] = inputs->rows ? 1.0f : 0.0f;
    dn_scaler_grow(&inputs->root_scaler, features);
}

void dn_inputs_serialise(dn_inputs *inputs, dn_state *state) {
    size_t features = inputs->root_scaler.features;
    dn_state_count(state, "rows", &inputs->rows, DN_INPUTS_SHARE_ROWS);
    dn_state_enter(state, "root_scaler");
    dn_scaler_serialise(&inputs->root_scaler, state);
    dn_state_leave(state);
    dn_state_within(state, "negative_share", inputs->negative_share, features, 0.0f, 1.0f);
    dn_state_within(state, "missing_share", inputs->missing_share, features, 0.0f, 1.0f);
    dn_state_within(state, "recent_mean", inputs->recent_mean, features, -DN_VIEW_LIMIT,
                    DN_VIEW_LIMIT);
    dn_state_within(state, "recent_deviation", inputs->recent_deviation, features, 0.0f,
                    DN_VIEW_LIMIT);
}
