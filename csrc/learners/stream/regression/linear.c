/* A linear model of the first dense inputs, by recursive least squares. Unlike gradient descent it
 * is not slowed by inputs that are nearly alike, as a series' latest targets are. */
#include "learners/stream/inputs.h"
#include "learners/stream/regression/kalman.h"
#include "learners/stream/regression/members.h"

/* Both variances are relative to that of the noise. */
#define PRIOR 0.1
#define DRIFT (1.0 / (4000.0 * 4000.0)) /* a memory of 4,000 rows */

/* The latest target is read as it is, since its view is clipped and is scaled another way. */
enum { CONSTANT, LATEST, OWN_INPUTS };

typedef struct linear {
    dn_member member;
    const dn_member *history;
    dn_kalman filter;
} linear;

typedef struct linear_workspace {
    double inputs[DN_KALMAN_MOST_INPUTS];
    double output;
} linear_workspace;

static size_t inputs_for(dn_shape shape) {
    return dn_min(OWN_INPUTS + shape.features, DN_KALMAN_MOST_INPUTS);
}

static bool init(dn_member *member) {
    member->columns = 1;
    return dn_pool_uses(member->pool, DN_POOL_LINEAR);
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_kalman_move(&((linear *)member)->filter, inputs_for(storage->room), storage);
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before;
    linear *self = (linear *)member;
    self->history = dn_pool_member(member->pool, &dn_history);
    dn_kalman_grow(&self->filter, inputs_for(after), PRIOR);
}

static void go_forward(const linear *self, const dn_pass *pass, linear_workspace *workspace) {
    workspace->inputs[CONSTANT] = 1.0;
    workspace->inputs[LATEST] = dn_first_output(self->history, pass->row);
    for (size_t i = OWN_INPUTS; i < self->filter.inputs; i++)
        workspace->inputs[i] = pass->views[(i - OWN_INPUTS) * DN_VIEWS + DN_VIEW_VALUE];
    workspace->output = dn_kalman_kernels_active()->predict(&self->filter, workspace->inputs);
}

static void predict(const dn_member *member, const dn_pass *pass, void *pointer) {
    linear_workspace *workspace = pointer;
    go_forward((const linear *)member, pass, workspace);
    dn_columns(member, pass->row)[0] = dn_clipped((float)workspace->output, DN_OUTCOME_LIMIT);
}

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update, void *pointer) {
    linear *self = (linear *)member;
    linear_workspace *workspace = pointer;
    if (!pass->fresh) go_forward(self, pass, workspace);
    const double error = update->outcome.value - workspace->output;
    const double noise = fmax(1.0, fabs(error) / DN_HUBER_BEND) / update->weight;
    dn_kalman_kernels_active()->learn(&self->filter, workspace->inputs, error, noise, DRIFT);
}

static void serialise(dn_member *member, dn_state *state) {
    dn_kalman_serialise(&((linear *)member)->filter, "filter", state);
}

const dn_member_kind dn_linear = {
    .name = "linear",
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(linear),
    .workspace_size = sizeof(linear_workspace),
    .dense = true,
    .init = init,
    .move = move,
    .grow = grow,
    .predict = predict,
    .learn = learn,
    .serialise = serialise,
};
