/* A regressor's vote: a weighted sum of the members' outputs, by least squares.
 *
 * Two Kalman filters learn the weights, one slowly and one quickly. With late targets the quick one
 * chases errors that are already over, so the two are blended by how well what they said when each
 * row came has turned out. */
#include "pool/regression/kalman.h"
#include "pool/regression/members.h"

#define PRIOR 0.01
#define STEADY_DRIFT 1e-6 /* times the mean squared error */
#define QUICK_DRIFT 1e-4
#define CONSTANT_INPUT 0.3f /* times the root of that */
#define SUM_NOISE 0.01      /* how firmly the weights are told that they sum to 1 */
#define ERROR_ROWS 300.0f
#define BIAS_ROWS 64.0f
#define BLEND_ROWS 500.0f
#define LEAST_SQUARE 1e-12f

enum { STEADY, QUICK, FILTERS, CONSTANT = FILTERS, DISAGREEMENT, CACHED };
enum { MOST_INPUTS = 32, SUM_EVERY = 16 };

typedef struct value_vote {
    dn_member member;
    const dn_member *targets;
    float voting[MOST_INPUTS];  /* per column */
    dn_kalman filters[FILTERS]; /* their inputs are the columns, then a constant */
    float squared_error, bias;  /* recent means of the vote's errors */
    /* Recent means of the quick filter's lead over the steady one, times itself and times the
     * steady one's error. Their ratio is the best blend. */
    float lead_square, lead_product;
} value_vote;

typedef struct vote_workspace {
    double inputs[MOST_INPUTS];
} vote_workspace;

static bool init(dn_member *member) {
    member->cache.per_row = CACHED;
    ((value_vote *)member)->squared_error = 1.0f;
    return true;
}

static size_t input_count(const dn_member *member) {
    return dn_min(member->pool->columns + 1, MOST_INPUTS);
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    (void)shape;
    for (size_t f = 0; f < FILTERS; f++)
        dn_kalman_move(&((value_vote *)member)->filters[f], input_count(member), storage);
}

/* The members start with equal weights. One that wakes later must earn its own. */
static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    value_vote *self = (value_vote *)member;
    const size_t columns = input_count(member) - 1;
    self->targets = dn_pool_member(member->pool, &dn_targets);
    dn_pool_voters(member->pool, self->voting);
    float voters = 0.0f;
    for (size_t i = 0; i < columns; i++)
        voters += self->voting[i];
    for (size_t f = 0; f < FILTERS; f++) {
        dn_kalman_grow(&self->filters[f], columns + 1, PRIOR);
        for (size_t i = 0; i < columns && !member->pool->updates; i++)
            self->filters[f].weights[i] = self->voting[i] ? 1.0 / voters : 0.0;
    }
}

static void gather(const value_vote *self, const dn_row *row, double *inputs) {
    const float bend = dn_targets_scaling(self->targets, row).bend;
    const size_t columns = self->filters[0].inputs - 1;
    for (size_t i = 0; i < columns; i++)
        inputs[i] = self->voting[i] ? dn_expanded(row->class_cache[i], bend) : 0.0f;
    inputs[columns] = dn_clipped(dn_row_cache(&self->member, row)[CONSTANT], DN_STANDARD_LIMIT);
}

static void prepare(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    float *cache = dn_row_cache(member, pass->row);
    cache[STEADY] = cache[QUICK] = cache[DISAGREEMENT] = 0.0f;
    cache[CONSTANT] = CONSTANT_INPUT * sqrtf(((const value_vote *)member)->squared_error);
}

static void combine(const dn_member *member, const dn_pass *pass, void *pointer) {
    const value_vote *self = (const value_vote *)member;
    double *inputs = ((vote_workspace *)pointer)->inputs;
    float *cache = dn_row_cache(member, pass->row);
    gather(self, pass->row, inputs);
    for (size_t f = 0; f < FILTERS; f++)
        cache[f] = dn_clipped((float)dn_kalman_kernels_active()->predict(&self->filters[f], inputs),
                              DN_STANDARD_LIMIT);
    const float share = self->lead_product <= 0.0f ? 0.0f
                        : self->lead_product < self->lead_square
                            ? self->lead_product / self->lead_square
                            : 1.0f;
    const float z = cache[STEADY] + share * (cache[QUICK] - cache[STEADY]);
    pass->prediction[DN_PREDICTED_VALUE] = dn_targets_decode(self->targets, pass->row, z);

    double distance = 0.0, total = 1e-9;
    for (size_t i = 0; i + 1 < self->filters[STEADY].inputs; i++) {
        const double weight = self->voting[i] * fabs(self->filters[STEADY].weights[i]);
        distance += weight * fabs(inputs[i] - z);
        total += weight;
    }
    cache[DISAGREEMENT] = (float)(distance / total);
}

float dn_value_vote_disagreement(const dn_member *vote, const dn_row *row) {
    return fabsf(dn_clipped(dn_row_cache(vote, row)[DISAGREEMENT], DN_STANDARD_LIMIT));
}

static void correct(dn_kalman *filter, const double *inputs, double target, double noise,
                    double drift) {
    const dn_kalman_kernels *kernels = dn_kalman_kernels_active();
    kernels->learn(filter, inputs, target - kernels->predict(filter, inputs), noise, drift);
}

/* Members are judged on what they said when the row came, however late its target is. */
static void learn(dn_member *member, const dn_pass *pass, const dn_update *update, void *pointer) {
    value_vote *self = (value_vote *)member;
    const dn_scaling scaling = dn_targets_scaling(self->targets, pass->row);
    if (!(scaling.spread > 0.0)) return; /* nothing could be predicted yet */
    double *inputs = ((vote_workspace *)pointer)->inputs;
    if (!pass->fresh) gather(self, pass->row, inputs);
    const float z = dn_expanded(update->outcome.value, scaling.bend);
    const float error = z - dn_targets_prediction(self->targets, pass->row);

    /* Errors that lean one way for many rows are one piece of evidence, not many. */
    const double noise = self->squared_error + BIAS_ROWS * self->bias * self->bias;
    correct(&self->filters[STEADY], inputs, z, noise / update->weight,
            STEADY_DRIFT * self->squared_error);
    correct(&self->filters[QUICK], inputs, z, noise / update->weight, QUICK_DRIFT);
    if (member->pool->updates % SUM_EVERY < FILTERS) {
        double ones[MOST_INPUTS];
        for (size_t i = 0; i < MOST_INPUTS; i++)
            ones[i] = self->voting[i];
        correct(&self->filters[member->pool->updates % SUM_EVERY], ones, 1.0, SUM_NOISE, 0.0);
    }

    const float *cache = dn_row_cache(member, pass->row), root = sqrtf(self->squared_error);
    const float lead = dn_clipped((cache[QUICK] - cache[STEADY]) / root, 10.0f);
    const float weight = fminf(update->weight, 10.0f);
    dn_follow(&self->lead_square, lead * lead, weight / BLEND_ROWS);
    dn_follow(&self->lead_product, lead * dn_clipped((z - cache[STEADY]) / root, 10.0f),
              weight / BLEND_ROWS);
    dn_follow(&self->bias, error, weight / BIAS_ROWS);
    const float rows = fminf((float)member->pool->updates + 10.0f, ERROR_ROWS);
    dn_follow(&self->squared_error, error * error, weight / rows);
    self->squared_error = fmaxf(self->squared_error, LEAST_SQUARE);
}

static void serialise(dn_member *member, dn_state *state) {
    value_vote *self = (value_vote *)member;
    dn_state_enter(state, "vote");
    dn_kalman_serialise(&self->filters[STEADY], "steady", state);
    dn_kalman_serialise(&self->filters[QUICK], "quick", state);
    dn_state_within(state, "squared_error", &self->squared_error, 1, LEAST_SQUARE, 1e8f);
    dn_state_within(state, "bias", &self->bias, 1, -1e4f, 1e4f);
    dn_state_within(state, "lead_square", &self->lead_square, 1, 0.0f, 1e3f);
    dn_state_within(state, "lead_product", &self->lead_product, 1, -1e3f, 1e3f);
    dn_state_leave(state);
}

const dn_member_kind dn_value_vote = {
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(value_vote),
    .workspace_size = sizeof(vote_workspace),
    .init = init,
    .move = move,
    .grow = grow,
    .prepare = prepare,
    .combine = combine,
    .learn = learn,
    .serialise = serialise,
};
