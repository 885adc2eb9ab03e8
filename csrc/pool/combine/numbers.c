/* A regressor's combiner: a weighted sum of the parts' outputs, by least squares. Column 0 is a
 * constant, whose weight is the intercept. */
#include "pool/combine/combiner.h"
#include "pool/targets.h"

#define PRIOR 0.01
#define DRIFT 1e-5          /* times the mean squared error */
#define LAG_UNIT 100.0f     /* labels; each this many of lag add the usual memory once more */
#define CONSTANT_INPUT 0.3f /* times the root of that */
#define ERROR_ROWS 300.0f
#define BIAS_ROWS 64.0f
#define LEAST_SQUARE 1e-12f

typedef struct number_combiner {
    dn_combiner combiner;
    dn_kalman filter;
    float squared_error, bias; /* recent means of its own errors */
} number_combiner;

typedef struct number_workspace {
    double inputs[DN_MOST_COLUMNS];
} number_workspace;

static bool init(dn_part *part) {
    ((number_combiner *)part)->squared_error = ((dn_combiner *)part)->doubt_unit = 1.0f;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_kalman_move(&((number_combiner *)part)->filter, part->pool->column_count, storage);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    dn_kalman_grow(&((number_combiner *)part)->filter, part->pool->column_count, PRIOR);
}

static void gather(const dn_pool_base *pool, const dn_pass *pass, double *inputs) {
    inputs[0] = dn_clipped(pass->row->class_cache[0], DN_STANDARD_LIMIT);
    for (size_t i = 1; i < pool->column_count; i++)
        inputs[i] = dn_expanded(pass->row->class_cache[i], pass->scaling.bend);
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *pointer) {
    (void)prediction; /* the pool turns `combined` into the user's units */
    const number_combiner *self = (const number_combiner *)part;
    double *inputs = ((number_workspace *)pointer)->inputs;
    pass->row->class_cache[0] = CONSTANT_INPUT * sqrtf(self->squared_error);
    gather(part->pool, pass, inputs);
    pass->combined = dn_clipped((float)dn_kalman_kernels_active()->predict(&self->filter, inputs),
                                DN_STANDARD_LIMIT);

    double distance = 0.0, total = 1e-9;
    for (size_t i = 1; i < part->pool->column_count; i++) {
        const double weight = fabs(self->filter.weights[i]);
        distance += weight * fabs(inputs[i] - pass->combined);
        total += weight;
    }
    pass->disagreement = (float)(distance / total);
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    number_combiner *self = (number_combiner *)part;
    const dn_pool_base *pool = part->pool;
    if (!pool->updates)
        dn_combiner_share_out(pool, 1, pool->column_count, 1.0, self->filter.weights);
    if (!(pass->scaling.spread > 0.0)) return; /* nothing could be predicted yet */
    double *inputs = ((number_workspace *)pointer)->inputs;
    if (!pass->fresh) gather(pool, pass, inputs);
    const float z = dn_expanded(update->outcome.value, pass->scaling.bend);
    const float error = z - pass->combined;

    /* Errors that lean one way for many rows are one piece of evidence, not many. */
    const double noise = self->squared_error + BIAS_ROWS * self->bias * self->bias;
    /* Weights that followed a passing error would be applied only after it has passed. */
    const float memory = 1.0f + pool->lag / LAG_UNIT;
    const dn_kalman_kernels *kalman = dn_kalman_kernels_active();
    kalman->learn(&self->filter, inputs, z - kalman->predict(&self->filter, inputs),
                  noise / update->weight, DRIFT * self->squared_error / (memory * memory));

    const float weight = dn_at_most(update->weight, 10.0f);
    dn_follow(&self->bias, error, weight / BIAS_ROWS);
    const float rows = dn_at_most((float)pool->updates + 10.0f, ERROR_ROWS);
    dn_follow(&self->squared_error, error * error, weight / rows);
    self->squared_error = dn_at_least(self->squared_error, LEAST_SQUARE);
}

static void serialise(dn_part *part, dn_state *state) {
    number_combiner *self = (number_combiner *)part;
    dn_combiner_serialise(part->pool, &self->filter, 0, "all", state);
    dn_state_within(state, "squared_error", &self->squared_error, 1, LEAST_SQUARE, 1e8f);
    dn_state_within(state, "bias", &self->bias, 1, -1e4f, 1e4f);
}

const dn_output_kind dn_number_combiner = {
    .part = {.name = "combiner",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(number_combiner),
             .workspace_size = sizeof(number_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
