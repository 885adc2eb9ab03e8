/* A regressor's calibrator: the absolute error to expect on a row. Intervals are multiples of it.
 *
 * It is the long-run mean error times a factor. The factor's logarithm is a sum: a term for each
 * input's bin, for each category and for the prediction's bin, and a linear part in the recent
 * errors and the members' disagreement. It follows the gradient of an exponential distribution's
 * log-likelihood. */
#include "pool/inputs.h"
#include "pool/targets.h"

#define TERM_RATE 0.03f /* shared among a row's terms */
#define SLOPE_RATE 0.003f
#define MOST_RATIO 5.0f /* an error pulls no harder than one of this many scales */
#define MOST_LOGARITHM 5.0f
#define LEAST_ERROR 1e-7f
#define BINS_PER_UNIT 3.0f

enum { TABLE = 2048, MOST_INPUTS = 127, MOST_TERMS = MOST_INPUTS + DN_MAX_FIELDS + 1 };
enum { LATEST, RECENT, USUAL, MEANS };
static const float MEAN_ROWS[MEANS] = {4.0f, 32.0f, 500.0f};
/* The row's cache holds the inputs of the linear part. A late row is judged against the present
 * long-run mean, or the factor would also make up for a change that the mean has followed. */
enum { CONSTANT, OF_LATEST, OF_RECENT, DISAGREEMENT, LEVEL, SLOPES };

typedef struct errors {
    dn_part part;
    float means[MEANS]; /* of the absolute error, in spreads */
    float slopes[SLOPES];
    float *table; /* the terms, by hash */
} errors;

typedef struct errors_workspace {
    uint16_t terms[MOST_TERMS];
    size_t count;
    float scale;
} errors_workspace;

static bool init(dn_part *part) {
    errors *self = (errors *)part;
    part->row_floats = SLOPES;
    self->means[LATEST] = self->means[RECENT] = self->means[USUAL] = 1.0f;
    self->slopes[OF_LATEST] = 0.1f;
    self->slopes[OF_RECENT] = 0.5f;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    errors *self = (errors *)part;
    DN_KEEP(storage, self->table, TABLE);
}

/* An input has 16 bins, which fill one cache line. */
static size_t bin_term(size_t input, float level) {
    return 16 * input + (size_t)(8.0f + dn_clipped(BINS_PER_UNIT * level, 7.5f));
}

static void go_forward(const errors *self, const dn_pass *pass, errors_workspace *workspace) {
    const float *cache = dn_row_cache(&self->part, pass->row);
    const size_t inputs = pass->views ? dn_min(self->part.pool->shape.features, MOST_INPUTS) : 0;
    const size_t mask = TABLE - 1;
    uint16_t *terms = workspace->terms;
    size_t count = 0;
    terms[count++] = (uint16_t)bin_term(0, cache[LEVEL]);
    for (size_t i = 0; i < inputs; i++)
        terms[count++] = bin_term(i + 1, pass->views[i * DN_VIEWS + DN_VIEW_LEVEL]) & mask;
    const dn_token *token = pass->row->tokens;
    for (size_t left = pass->row->token_count; left && count < MOST_TERMS; left--, token++)
        if (token->kind != DN_TOKEN_WORD && token->kind != DN_TOKEN_NUMBER)
            terms[count++] = token->hash & mask;
    workspace->count = count;

    float logarithm = 0.0f;
    for (size_t i = 0; i < count; i++)
        logarithm += self->table[terms[i]];
    for (size_t i = 0; i < SLOPES; i++)
        logarithm += self->slopes[i] * cache[i];
    workspace->scale = self->means[USUAL] * expf(dn_clipped(logarithm, MOST_LOGARITHM));
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *pointer) {
    const errors *self = (const errors *)part;
    const dn_row *row = pass->row;
    const float usual = self->means[USUAL], z = pass->combined;
    float *cache = dn_row_cache(part, row);
    cache[CONSTANT] = 1.0f;
    cache[OF_LATEST] = logf(0.1f + self->means[LATEST] / usual);
    cache[OF_RECENT] = logf(0.02f + self->means[RECENT] / usual);
    cache[DISAGREEMENT] = logf(0.3f + pass->disagreement / usual);
    cache[LEVEL] = dn_compressed(z, copysignf(0.5f, z));
    go_forward(self, pass, pointer);
    prediction[DN_PREDICTED_SCALE] =
        dn_within(pass->scaling.spread * ((errors_workspace *)pointer)->scale, 0.0, DN_RAW_LIMIT);
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    errors *self = (errors *)part;
    errors_workspace *workspace = pointer;
    const dn_scaling scaling = pass->scaling;
    const float *cache = dn_row_cache(part, pass->row);
    if (!(scaling.spread > 0.0 && cache[CONSTANT] > 0.0f)) return;
    if (!pass->fresh) go_forward(self, pass, workspace);
    const float error = fabsf(dn_expanded(update->outcome.value, scaling.bend) - pass->combined);
    const float updates = (float)part->pool->updates, weight = dn_at_most(update->weight, 4.0f);
    const float pull = (dn_clipped(error / workspace->scale, MOST_RATIO) - 1.0f) * weight;

    const float step = TERM_RATE * pull / (float)dn_max(workspace->count, 16);
    for (size_t i = 0; i < workspace->count; i++) {
        float *term = self->table + workspace->terms[i];
        *term = dn_clipped(*term + step, MOST_LOGARITHM);
    }
    for (size_t i = 0; i < SLOPES; i++)
        self->slopes[i] =
            dn_clipped(self->slopes[i] + SLOPE_RATE * pull * cache[i], MOST_LOGARITHM);
    for (size_t i = 0; i < MEANS; i++) {
        const float rate = weight / dn_at_least(dn_at_most(0.5f * updates, MEAN_ROWS[i]), 4.0f);
        self->means[i] = dn_at_least(self->means[i] + rate * (error - self->means[i]), LEAST_ERROR);
    }
}

static void serialise(dn_part *part, dn_state *state) {
    errors *self = (errors *)part;
    dn_state_within(state, "means", self->means, MEANS, LEAST_ERROR, 4 * DN_STANDARD_LIMIT);
    dn_state_within(state, "slopes", self->slopes, SLOPES, -MOST_LOGARITHM, MOST_LOGARITHM);
    dn_state_within(state, "terms", self->table, TABLE, -MOST_LOGARITHM, MOST_LOGARITHM);
}

const dn_output_kind dn_error_model = {
    .part = {.name = "errors",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(errors),
             .workspace_size = sizeof(errors_workspace),
             .init = init,
             .move = move,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
