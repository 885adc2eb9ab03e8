/* Boosted trees as a member. They start from the linear member's output, which extrapolates as no
 * tree can, and they may split on it too. Their two columns are the forest's two scores. */
#include "pool/regression/members.h"
#include "pool/trees/forest.h"

typedef struct boosting {
    dn_member member;
    const dn_member *linear;
    dn_forest forest;
} boosting;

typedef struct boosting_workspace {
    double values[DN_FOREST_INPUTS]; /* the starting score, then the dense inputs */
    dn_forest_path path;
} boosting_workspace;

static size_t inputs_for(dn_shape shape) {
    return dn_min(1 + shape.features, DN_FOREST_INPUTS);
}

static bool init(dn_member *member) {
    member->columns = 2;
    return dn_pool_uses(member->pool, DN_POOL_TREES);
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_forest_move(&((boosting *)member)->forest, inputs_for(storage->room), storage);
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before;
    boosting *self = (boosting *)member;
    self->linear = dn_pool_member(member->pool, &dn_linear);
    dn_forest_grow(&self->forest, inputs_for(after), ~member->pool->settings.seed);
}

static void go_forward(const boosting *self, const dn_row *row, boosting_workspace *workspace) {
    workspace->values[0] = dn_first_output(self->linear, row);
    dn_pool_values(self->member.pool, row, self->forest.inputs - 1, workspace->values + 1);
    dn_forest_predict(&self->forest, workspace->values, &workspace->path);
}

static void predict(const dn_member *member, const dn_pass *pass, void *pointer) {
    boosting_workspace *workspace = pointer;
    go_forward((const boosting *)member, pass->row, workspace);
    float *columns = dn_columns(member, pass->row);
    columns[0] = (float)workspace->values[0] + workspace->path.fitted;
    columns[1] = (float)workspace->values[0] + workspace->path.quick;
}

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update, void *pointer) {
    boosting *self = (boosting *)member;
    boosting_workspace *workspace = pointer;
    dn_forest_path *path = &workspace->path;
    if (!pass->fresh) go_forward(self, pass->row, workspace);
    const float start = (float)workspace->values[0];
    const dn_forest_gradient gradient = {
        .fitted_residual = dn_loss_residual(DN_REGRESS, update->outcome, 0, start + path->fitted),
        .quick_residual = dn_loss_residual(DN_REGRESS, update->outcome, 0, start + path->quick),
        .curvature = 1.0f,
        .weight = update->weight,
    };
    dn_forest_learn(&self->forest, workspace->values, path, gradient);
}

static void serialise(dn_member *member, dn_state *state) {
    dn_forest_serialise(&((boosting *)member)->forest, state);
}

const dn_member_kind dn_boosting = {
    .name = "boosting",
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(boosting),
    .workspace_size = sizeof(boosting_workspace),
    .dense = true,
    .init = init,
    .move = move,
    .grow = grow,
    .predict = predict,
    .learn = learn,
    .serialise = serialise,
};
