/* Boosted trees as a member. They start from the linear member's output, which extrapolates as no
 * tree can, and they may split on it too. Their two columns are the forest's two scores. */
#include "pool/stages.h"
#include "pool/trees/forest.h"

typedef struct boosting {
    dn_part part;
    dn_forest forest;
} boosting;

typedef struct boosting_workspace {
    double values[DN_FOREST_INPUTS]; /* the starting score, then the dense inputs */
    dn_forest_path path;
} boosting_workspace;

static size_t inputs_for(size_t inputs) {
    return dn_min(1 + inputs, DN_FOREST_INPUTS);
}

static bool init(dn_part *part) {
    part->columns = 2;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_forest_move(&((boosting *)part)->forest, inputs_for(storage->inputs), storage);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    boosting *self = (boosting *)part;
    dn_forest_grow(&self->forest, inputs_for(part->pool->inputs), ~part->pool->settings.seed);
}

static void go_forward(const boosting *self, const dn_pass *pass, boosting_workspace *workspace) {
    workspace->values[0] = dn_baseline(&self->part, pass, 0);
    for (size_t i = 1; i < self->forest.inputs; i++)
        workspace->values[i] = pass->values[i - 1];
    dn_forest_predict(&self->forest, workspace->values, &workspace->path);
}

static void predict(const dn_part *part, const dn_pass *pass, void *pointer) {
    boosting_workspace *workspace = pointer;
    go_forward((const boosting *)part, pass, workspace);
    float *columns = dn_columns(part, pass->row);
    columns[0] = (float)workspace->values[0] + workspace->path.fitted;
    columns[1] = (float)workspace->values[0] + workspace->path.quick;
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    boosting *self = (boosting *)part;
    boosting_workspace *workspace = pointer;
    dn_forest_path *path = &workspace->path;
    if (!pass->fresh) go_forward(self, pass, workspace);
    const float start = (float)workspace->values[0];
    const dn_forest_gradient gradient = {
        .fitted_residual = dn_loss_residual(DN_REGRESS, update->outcome, 0, start + path->fitted),
        .quick_residual = dn_loss_residual(DN_REGRESS, update->outcome, 0, start + path->quick),
        .curvature = 1.0f,
        .weight = update->weight,
    };
    dn_forest_learn(&self->forest, workspace->values, path, gradient);
    return false;
}

static void serialise(dn_part *part, dn_state *state) {
    dn_forest_serialise(&((boosting *)part)->forest, state);
}

const dn_member_kind dn_boosting = {
    .part = {.name = "boosting",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(boosting),
             .workspace_size = sizeof(boosting_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
