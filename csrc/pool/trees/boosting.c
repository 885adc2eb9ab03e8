/* Boosted trees as a regressor's dense member. They start from the linear member's output, which
 * extrapolates as no tree can. Their two columns are the forest's score without and with the
 * corrections from the newest rows. */
#include "pool/inputs.h"
#include "pool/trees/forest.h"

typedef struct boosting {
    dn_part part;
    dn_forest forest;
} boosting;

static bool init(dn_part *part) {
    part->columns = 2;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_forest_move(&((boosting *)part)->forest, 1 + storage->inputs, storage);
}

static void fit_width(dn_part *part) {
    const dn_pool_base *pool = part->pool;
    dn_forest_grow(&((boosting *)part)->forest, DN_REGRESS, 1 + pool->inputs - pool->withheld,
                   ~pool->settings.seed);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    fit_width(part);
}

static void find_leaves(const boosting *self, const dn_pass *pass, dn_forest_row *row) {
    row->values[0] = dn_baseline(&self->part, pass, 0);
    dn_inputs_gather(pass, self->forest.width - 1, row->values + 1);
    dn_forest_score(&self->forest, row);
}

static void predict(const dn_part *part, const dn_pass *pass, void *workspace) {
    dn_forest_row *row = workspace;
    find_leaves((const boosting *)part, pass, row);
    float *columns = dn_columns(part, pass->row);
    columns[0] = dn_clipped(row->score, DN_CACHE_LIMIT);
    columns[1] = dn_clipped(row->corrected, DN_CACHE_LIMIT);
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    boosting *self = (boosting *)part;
    if (!pass->fresh) find_leaves(self, pass, workspace);
    dn_forest_add(&self->forest, workspace, update->outcome.value, update->weight);
    /* A window that holds many rows changes slowly, so less fitting keeps up with it. */
    const bool is_young = 4 * self->forest.count < self->forest.slots;
    dn_forest_train(&self->forest, is_young ? DN_FOREST_WORK : DN_FOREST_WORK / 2);
    fit_width(part);
    return false;
}

static void serialise(dn_part *part, dn_state *state) {
    if (state->loading) fit_width(part);
    dn_forest_serialise(&((boosting *)part)->forest, state);
}

const dn_member_kind dn_boosting = {
    .part = {.name = "boosting",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(boosting),
             .workspace_size = sizeof(dn_forest_row),
             .init = init,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
