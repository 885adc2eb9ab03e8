/* A regressor's combiner: a weighted sum of the parts' outputs, by least squares. Column 0 is a
 * constant, whose weight is the intercept.
 *
 * One filter adapts slowly and one quickly. With late targets the quick one chases errors that are
 * already over, so the two are blended by how well their predictions have turned out. */
#include "pool/combine/combiner.h"
#include "pool/targets.h"

#define PRIOR 0.01
#define STEADY_DRIFT 1e-6 /* times the mean squared error */
#define QUICK_DRIFT 1e-4
#define CONSTANT_INPUT 0.3f /* times the root of that */
#define SUM_NOISE 0.01      /* how firmly the weights are told that they sum to 1 */
#define ERROR_ROWS 300.0f
#define BIAS_ROWS 64.0f
#define BLEND_ROWS 500.0f
#define LEAST_SQUARE 1e-12f

enum { STEADY, QUICK, SUM_EVERY = 16 };

typedef struct number_combiner {
    dn_combiner combiner;
    float squared_error, bias; /* recent means of its own errors */
    /* With d the quick filter's prediction minus the steady one's: recent means of d squared, and
     * of d times the steady one's error. Their ratio is the best blend. */
    float lead_square, lead_product;
} number_combiner;

typedef struct number_workspace {
    double inputs[DN_MOST_COLUMNS];
} number_workspace;

static bool init(dn_part *part) {
    part->row_floats = DN_COMBINER_FILTERS; /* each filter's prediction */
    ((number_combiner *)part)->squared_error = ((dn_combiner *)part)->doubt_unit = 1.0f;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    const size_t columns = part->pool->column_count;
    dn_combiner_move((dn_combiner *)part, columns, columns, storage);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    for (size_t f = 0; f < DN_COMBINER_FILTERS; f++)
        dn_kalman_grow(&((dn_combiner *)part)->filters[f], part->pool->column_count, PRIOR);
}

static void gather(const dn_pool_base *pool, const dn_pass *pass, double *inputs) {
    inputs[0] = dn_clipped(pass->row->class_cache[0], DN_STANDARD_LIMIT);
    for (size_t i = 1; i < pool->column_count; i++)
        inputs[i] = dn_expanded(pass->row->class_cache[i], pass->scaling.bend);
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *pointer) {
    (void)prediction; /* the pool turns `combined` into the user's units */
    const number_combiner *self = (const number_combiner *)part;
    const dn_kalman *filters = self->combiner.filters;
    double *inputs = ((number_workspace *)pointer)->inputs;
    float *cache = dn_row_cache(part, pass->row);
    pass->row->class_cache[0] = CONSTANT_INPUT * sqrtf(self->squared_error);
    gather(part->pool, pass, inputs);
    for (size_t f = 0; f < DN_COMBINER_FILTERS; f++)
        cache[f] = dn_clipped((float)dn_kalman_kernels_active()->predict(&filters[f], inputs),
                              DN_STANDARD_LIMIT);
    const float share = self->lead_product <= 0.0f ? 0.0f
                        : self->lead_product < self->lead_square
                            ? self->lead_product / self->lead_square
                            : 1.0f;
    pass->combined = cache[STEADY] + share * (cache[QUICK] - cache[STEADY]);

    double distance = 0.0, total = 1e-9;
    for (size_t i = 1; i < part->pool->column_count; i++) {
        const double weight = fabs(filters[STEADY].weights[i]);
        distance += weight * fabs(inputs[i] - pass->combined);
        total += weight;
    }
    pass->disagreement = (float)(distance / total);
}

static void correct(dn_kalman *filter, const double *inputs, double target, double noise,
                    double drift) {
    const dn_kalman_kernels *kernels = dn_kalman_kernels_active();
    kernels->learn(filter, inputs, target - kernels->predict(filter, inputs), noise, drift);
}

/* A made-up observation, in which every part says 1 and is right. */
static void pull_sum_to_one(const dn_pool_base *pool, dn_kalman *filter) {
    double ones[DN_MOST_COLUMNS] = {0};
    for (size_t i = 1; i < pool->column_count; i++)
        ones[i] = pool->columns[i].part->present && pool->columns[i].output != DN_CORRECTION;
    correct(filter, ones, 1.0, SUM_NOISE, 0.0);
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    number_combiner *self = (number_combiner *)part;
    const dn_pool_base *pool = part->pool;
    dn_kalman *filters = self->combiner.filters;
    for (size_t f = 0; !pool->updates && f < DN_COMBINER_FILTERS; f++)
        dn_combiner_share_out(pool, 1, pool->column_count, 1.0, filters[f].weights);
    if (!(pass->scaling.spread > 0.0)) return; /* nothing could be predicted yet */
    double *inputs = ((number_workspace *)pointer)->inputs;
    if (!pass->fresh) gather(pool, pass, inputs);
    const float z = dn_expanded(update->outcome.value, pass->scaling.bend);
    const float error = z - pass->combined;

    /* Errors that lean one way for many rows are one piece of evidence, not many. */
    const double noise = self->squared_error + BIAS_ROWS * self->bias * self->bias;
    correct(&filters[STEADY], inputs, z, noise / update->weight,
            STEADY_DRIFT * self->squared_error);
    correct(&filters[QUICK], inputs, z, noise / update->weight, QUICK_DRIFT);
    if (pool->updates % SUM_EVERY < DN_COMBINER_FILTERS)
        pull_sum_to_one(pool, &filters[pool->updates % SUM_EVERY]);

    const float *cache = dn_row_cache(part, pass->row), root = sqrtf(self->squared_error);
    const float lead = dn_clipped((cache[QUICK] - cache[STEADY]) / root, 10.0f);
    const float weight = fminf(update->weight, 10.0f);
    dn_follow(&self->lead_square, lead * lead, weight / BLEND_ROWS);
    dn_follow(&self->lead_product, lead * dn_clipped((z - cache[STEADY]) / root, 10.0f),
              weight / BLEND_ROWS);
    dn_follow(&self->bias, error, weight / BIAS_ROWS);
    const float rows = fminf((float)pool->updates + 10.0f, ERROR_ROWS);
    dn_follow(&self->squared_error, error * error, weight / rows);
    self->squared_error = fmaxf(self->squared_error, LEAST_SQUARE);
}

static void serialise(dn_part *part, dn_state *state) {
    number_combiner *self = (number_combiner *)part;
    dn_combiner_serialise(&self->combiner, state);
    dn_state_within(state, "squared_error", &self->squared_error, 1, LEAST_SQUARE, 1e8f);
    dn_state_within(state, "bias", &self->bias, 1, -1e4f, 1e4f);
    dn_state_within(state, "lead_square", &self->lead_square, 1, 0.0f, 1e3f);
    dn_state_within(state, "lead_product", &self->lead_product, 1, -1e3f, 1e3f);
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
