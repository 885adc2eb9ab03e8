/* A linear model of the first dense inputs, by recursive least squares. Unlike gradient descent it
 * is not slowed by inputs that are nearly alike, as a series' latest targets are. */
#include <math.h>

#include "pool/inputs.h"
#include "pool/kalman.h"

#define PRIOR 0.03
#define DRIFT 2.5e-7 /* times the noise, which gives a memory of 2,000 rows */
#define NOISE_ROWS 1000.0f
#define LEAST_NOISE 1e-12f
/* If the recent squared error passes this many times the usual, the weights adapt faster. */
#define SURGE_RATIO 3.0f
#define SURGE_ROWS 30.0f
#define SURGE_DRIFT 5e-4

/* LATEST is the baseline: the latest target, unclipped and in the units of the output. */
enum { CONSTANT, LATEST, OWN_INPUTS };

typedef struct linear {
    dn_part part;
    dn_kalman filter;
    float noise, recent_noise; /* mean squared errors */
} linear;

typedef struct linear_workspace {
    double inputs[DN_KALMAN_MOST_INPUTS];
    double output;
} linear_workspace;

static size_t inputs_for(dn_shape shape) {
    return dn_min(OWN_INPUTS + shape.features, DN_KALMAN_MOST_INPUTS);
}

static bool init(dn_part *part) {
    part->columns = 1;
    ((linear *)part)->noise = 1.0f;
    part->is_baseline = true;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_kalman_move(&((linear *)part)->filter, inputs_for(storage->room), storage);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before;
    linear *self = (linear *)part;
    dn_kalman_grow(&self->filter, inputs_for(after), PRIOR);
}

static void go_forward(const linear *self, const dn_pass *pass, linear_workspace *workspace) {
    workspace->inputs[CONSTANT] = 1.0;
    workspace->inputs[LATEST] = dn_baseline(&self->part, pass, 0);
    for (size_t i = OWN_INPUTS; i < self->filter.inputs; i++)
        workspace->inputs[i] = pass->views[(i - OWN_INPUTS) * DN_VIEWS + DN_VIEW_VALUE];
    workspace->output = dn_kalman_kernels_active()->predict(&self->filter, workspace->inputs);
}

static void predict(const dn_part *part, const dn_pass *pass, void *pointer) {
    linear_workspace *workspace = pointer;
    go_forward((const linear *)part, pass, workspace);
    dn_columns(part, pass->row)[0] = dn_clipped((float)workspace->output, DN_OUTCOME_LIMIT);
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    linear *self = (linear *)part;
    linear_workspace *workspace = pointer;
    if (!pass->fresh) go_forward(self, pass, workspace);
    const double error = update->outcome.value - workspace->output;
    const double noise = self->noise * fmax(1.0, fabs(error) / DN_HUBER_BEND) / update->weight;
    const double surge = fmaxf(self->recent_noise - SURGE_RATIO * self->noise, 0.0f);
    dn_kalman_kernels_active()->learn(&self->filter, workspace->inputs, error, noise,
                                      DRIFT * self->noise + SURGE_DRIFT * surge);

    const float square = fminf((float)(error * error), DN_HUBER_BEND * DN_HUBER_BEND);
    const float rows = fminf(0.25f * (float)part->pool->updates + 10.0f, NOISE_ROWS);
    const float weight = fminf(update->weight, 10.0f);
    dn_follow(&self->recent_noise, square, weight / SURGE_ROWS);
    dn_follow(&self->noise, square, weight / rows);
    self->noise = fmaxf(self->noise, LEAST_NOISE);
    return false;
}

static void serialise(dn_part *part, dn_state *state) {
    linear *self = (linear *)part;
    dn_kalman_serialise(&self->filter, "filter", state);
    dn_state_within(state, "noise", &self->noise, 1, LEAST_NOISE, 1e3f);
    dn_state_within(state, "recent_noise", &self->recent_noise, 1, 0.0f, 1e3f);
}

const dn_member_kind dn_linear = {
    .part = {.name = "linear",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(linear),
             .workspace_size = sizeof(linear_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
