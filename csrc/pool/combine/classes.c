/* A classifier's combiner: a multinomial logistic regression with one weight per column.
 *
 * The combiner's own columns stand for each class's base rate, and all others are measured against
 * it. So with no useful part the prediction is the base rate, and with one far better than the rest
 * it is that part's.
 *
 * Two extended Kalman filters learn the weights: one over all columns, and one without the dense
 * members. While the second does as well as the first, new rows skip those members; now and then
 * they get another trial.
 *
 * When a class's rate changes, the rows that wait were all predicted at the old rate. The members
 * learn the new one from them. If the combiner and the trees did too, the change would be applied
 * three times over, so they learn from each row as if it had been predicted at the new rate. */
#include <math.h>
#include <string.h>

#include "pool/combine/combiner.h"

#define PRIOR 0.02           /* a weight's variance at the start */
#define DRIFT 3e-6           /* the variance that it gains with each label */
#define LATE_DRIFT 3e-7      /* less, since what late labels favour is already out of date */
#define SPARSE_DRIFT 1.25e-7 /* with a sparse model, which follows drift by itself */
#define DENSE_SHARE 0.3      /* of the weight at the start, if there is a sparse model */
#define MOST_ROW_WEIGHT 20.0f

/* A base rate averages over BASE_RATE_ROWS, or enough rows to hold BASE_RATE_LABELS of its class.
 */
#define BASE_RATE_ROWS 1000.0f
#define BASE_RATE_LABELS 50.0f
#define LEAST_BASE_RATE 1e-5f
#define MOST_SHIFT 100.0f

/* The dense members are skipped if, in a trial, they take less than this share off the log loss
 * and end with less than this weight. */
#define LEAST_GAIN 0.005f
#define LEAST_WEIGHT 0.35f
#define RETRIAL_PRIOR 0.002 /* in place of PRIOR, for members that have failed a trial */
#define LEAST_PROBABILITY 1e-6f
#define TRIAL_MINORITY_LABELS 100.0f /* a trial is long enough to hold this many */

/* In labels. The pause doubles after each trial that the dense members fail. */
enum { TRIAL = 1024, LONGEST_TRIAL = 1 << 20, SHORTEST_PAUSE = 16384, LONGEST_PAUSE = 65536 };
enum { TRIAL_NUMBERS = 256 };
enum { WITH_DENSE, WITHOUT_DENSE, FILTERS };

typedef struct class_combiner {
    dn_combiner combiner;
    /* The first filter's inputs are the first columns, as far as they have ever been in use. The
     * second's are those from `dense_end` on. */
    dn_kalman filters[FILTERS];
    dn_column_transform transform;
    float weights[FILTERS][DN_MOST_COLUMNS]; /* float copies of the filters' weights */
    float *base_rates;                       /* per class */
    float minority;                          /* 1 - the largest of them */
    float *errors; /* per class, with late labels: its base rate less its mean probability */

    size_t trial;          /* the number of the latest one, which a row caches */
    size_t elapsed;        /* labels in the present trial or pause */
    size_t pause;          /* the length of the last pause, or 0 after a passed trial */
    float losses[FILTERS]; /* sums over the trial */
} class_combiner;

typedef struct class_workspace {
    double gradient[DN_MOST_COLUMNS + DN_MAX_LANES];
    dn_class_inputs inputs;
    float *probabilities[FILTERS];
    float *shifts; /* per class: the factor that takes a late row's probability to the new rate */
} class_workspace;

static bool init(dn_part *part) {
    ((dn_combiner *)part)->doubt_unit = 1.0f;
    part->row_floats = 1;
    return true;
}

static dn_pool_base *pool_of(const dn_part *part) {
    return (dn_pool_base *)part->pool;
}

static bool has_sparse_model(const dn_pool_base *pool) {
    return pool->shape.fields && pool->column_count > pool->dense_end + 1;
}

static size_t first_column(const dn_pool_base *pool, size_t f) {
    return f == WITH_DENSE ? 0 : pool->dense_end;
}

/* A narrow filter is much quicker, so the first takes in columns only once they are in use. */
static void widen(class_combiner *self) {
    const dn_pool_base *pool = self->combiner.part.pool;
    size_t *inputs = &self->filters[WITH_DENSE].inputs;
    if (has_sparse_model(pool)) *inputs = pool->column_count;
    for (size_t i = *inputs; i < pool->dense_end; i++)
        if (pool->late || !pool->columns[i].part->for_late_labels) *inputs = i + 1;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    class_combiner *self = (class_combiner *)part;
    for (size_t f = 0; f < FILTERS; f++)
        dn_kalman_keep(&self->filters[f], part->pool->column_count - first_column(part->pool, f),
                       storage);
    DN_MOVE(storage, self->base_rates, storage->room.classes, shape.classes);
    DN_MOVE(storage, self->errors, storage->room.classes, shape.classes);
}

static void measure_minority(class_combiner *self) {
    float total = 0.0f, largest = 0.0f;
    for (size_t c = 0; c < self->combiner.part.pool->shape.classes; c++) {
        total += self->base_rates[c];
        largest = self->base_rates[c] > largest ? self->base_rates[c] : largest;
    }
    self->minority = total ? (total - largest) / total : 0.5f;
    const float unit = self->minority < 0.5f ? 2.0f * self->minority : 1.0f;
    self->combiner.doubt_unit = unit < DN_RARE_UNIT ? unit * unit / DN_RARE_UNIT : unit;
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    class_combiner *self = (class_combiner *)part;
    const dn_pool_base *pool = part->pool;
    if (!self->filters[WITH_DENSE].inputs) {
        for (size_t f = 0; f < FILTERS; f++)
            dn_kalman_grow(&self->filters[f], pool->column_count - first_column(pool, f), PRIOR);
        self->filters[WITH_DENSE].inputs = 1;
    }
    widen(self);
    for (size_t c = before.classes; c < after.classes; c++)
        self->base_rates[c] =
            fmaxf(1.0f / ((float)pool->updates + (float)after.classes), LEAST_BASE_RATE);
    if (pool->updates) measure_minority(self);
    pool_of(part)->doubt_unit = self->combiner.doubt_unit;
    for (size_t i = 1; i < pool->column_count; i++) {
        const dn_column column = pool->columns[i];
        self->transform.is_probability[i] = -(column.output == DN_PROBABILITY);
        self->transform.base_rate_power[i] =
            column.output == DN_PROBABILITY ? -1.0f
                                            : column.output == DN_LOGIT && column.part->present;
    }
    self->transform.base_rate_power[0] = -1.0f;
    self->transform.base_rate_power[pool->dense_end] = has_sparse_model(pool) ? -1.0f : 0.0f;
}

static void make_workspace(const dn_part *part, void *pointer, dn_storage *storage) {
    class_workspace *workspace = pointer;
    DN_TAKE(storage, workspace->inputs.inputs, storage->room.classes * dn_class_stride(part));
    DN_TAKE(storage, workspace->shifts, storage->room.classes);
    for (size_t f = 0; f < FILTERS; f++)
        DN_TAKE(storage, workspace->probabilities[f], storage->room.classes);
}

/* Runs the filter that answers for this row, over the first `classes`, and returns its index. */
static size_t answer(const class_combiner *self, const dn_pass *pass, size_t classes,
                     class_workspace *workspace) {
    const dn_combiner_kernels *kernels = dn_combiner_kernels_active();
    const size_t f = pass->views ? WITH_DENSE : WITHOUT_DENSE;
    dn_class_inputs *inputs = &workspace->inputs;
    inputs->classes = classes;
    inputs->stride = dn_class_stride(&self->combiner.part);
    inputs->first = first_column(self->combiner.part.pool, f);
    inputs->end = inputs->first + self->filters[f].inputs;
    kernels->transform(&self->transform, pass->row->class_cache, inputs);
    kernels->mix(self->weights[f], inputs, workspace->probabilities[f]);
    return f;
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *pointer) {
    const class_combiner *self = (const class_combiner *)part;
    class_workspace *workspace = pointer;
    const size_t classes = part->pool->shape.classes;
    for (size_t c = 0; c < classes; c++)
        pass->row->class_cache[c * dn_class_stride(part)] = self->base_rates[c];
    *dn_row_cache(part, pass->row) = (float)self->trial;
    const float *probabilities = workspace->probabilities[answer(self, pass, classes, workspace)];
    for (size_t c = 0; c < classes; c++)
        prediction[c] = *dn_combined(part, pass->row, c) = probabilities[c];
}

static inline void copy_weights(class_combiner *self, size_t f) {
    const dn_pool_base *pool = self->combiner.part.pool;
    const size_t first = first_column(pool, f);
    for (size_t i = first; i < pool->column_count; i++)
        self->weights[f][i] = (float)self->filters[f].weights[i - first];
}

static void start_weights(class_combiner *self, size_t f) {
    const dn_pool_base *pool = self->combiner.part.pool;
    const size_t first = first_column(pool, f);
    const double dense = f == WITHOUT_DENSE ? 0.0 : has_sparse_model(pool) ? DENSE_SHARE : 1.0;
    double weights[DN_MOST_COLUMNS];
    dn_combiner_share_out(pool, 0, pool->dense_end, dense, weights);
    dn_combiner_share_out(pool, pool->dense_end, pool->column_count, 1.0 - dense, weights);
    weights[first] = 1.0;
    memcpy(self->filters[f].weights, weights + first,
           (pool->column_count - first) * sizeof *weights);
    copy_weights(self, f);
}

/* A member that is reliably wrong, as the neighbours are when labels take turns, must not be read
 * backwards. A negative weight is projected onto 0 along its covariance. Merely clipping it would
 * leave in place the other weights' rise that it had offset, and the answers would grow too sure.
 */
static void keep_from_negative(dn_kalman *filter, size_t end) {
    for (size_t i = 1; i < end; i++) {
        const double *covariance = filter->covariance + i * filter->stride;
        if (filter->weights[i] >= 0.0 || !(covariance[i] > 0.0)) continue;
        const double step = filter->weights[i] / covariance[i];
        for (size_t j = 0; j < filter->inputs; j++)
            filter->weights[j] -= step * covariance[j];
        filter->weights[i] = 0.0;
    }
}

/* One step of an extended Kalman filter. The loss's curvature is taken to lie along its gradient,
 * as it does with two classes. Its size is the mean of the expected and the actual squared
 * residual, so that a surprise takes no wild step. */
static void teach(class_combiner *self, size_t f, const dn_update *update,
                  class_workspace *workspace) {
    const dn_pool_base *pool = self->combiner.part.pool;
    const float *probabilities = workspace->probabilities[f];
    dn_kalman *filter = &self->filters[f];
    float actual = 1e-24f, expected = 1e-12f;
    for (size_t c = 0; c < workspace->inputs.classes; c++) {
        const float p = probabilities[c], residual = (float)(c == update->outcome.label) - p;
        actual += residual * residual;
        expected += p * (1.0f - p);
    }
    const float rows = update->sampled ? DN_EASY_EVERY : 1.0f;
    const float weight =
        rows * (update->weight < MOST_ROW_WEIGHT ? update->weight : MOST_ROW_WEIGHT);
    const float error = 2.0f * actual / (actual + expected);
    double *gradient = workspace->gradient;
    dn_combiner_kernels_active()->gradient(&workspace->inputs, probabilities, update->outcome.label,
                                           gradient);
    /* With a rare class the evidence comes slowly, so the weights must drift slowly too. */
    const double drift = (has_sparse_model(pool) ? SPARSE_DRIFT
                          : pool->late           ? LATE_DRIFT
                                                 : DRIFT) *
                         (self->minority < 0.25f ? 4.0f * self->minority : 1.0f);
    dn_kalman_kernels_active()->learn(filter, gradient + first_column(pool, f), error,
                                      error / weight, rows * drift);
    if (f == WITH_DENSE) keep_from_negative(filter, dn_min(pool->dense_end, filter->inputs));
    copy_weights(self, f);
}

/* How far a mean over the span of a class's base rate moves towards this row. */
static inline float step_of(const class_combiner *self, size_t class, const dn_update *update) {
    const float early = 1.0f / ((float)self->combiner.part.pool->updates + 2.0f);
    const float rate =
        dn_at_most(self->base_rates[class] * (1.0f / BASE_RATE_LABELS), 1.0f / BASE_RATE_ROWS);
    return dn_at_most(dn_at_most(update->weight, MOST_ROW_WEIGHT) * dn_at_least(rate, early), 0.5f);
}

static void follow_base_rates(class_combiner *self, const dn_update *update) {
    for (size_t c = 0; c < self->combiner.part.pool->shape.classes; c++) {
        float *share = &self->base_rates[c];
        *share += step_of(self, c, update) * ((float)(c == update->outcome.label) - *share);
        *share = dn_at_least(*share, LEAST_BASE_RATE);
    }
    measure_minority(self);
}

static void shift(float *probabilities, size_t stride, const float *shifts, size_t classes) {
    float sum = 1e-30f;
    for (size_t c = 0; c < classes; c++)
        sum += probabilities[c * stride] *= shifts[c];
    for (size_t c = 0; c < classes; c++)
        probabilities[c * stride] *= 1.0f / sum;
}

/* A shift is the change in the base rate since the row came, as far as the answers missed it. So
 * there is none for a daily cycle that they foresaw, nor for a lasting bias, which must be learned.
 */
static void find_shifts(class_combiner *self, const dn_row *row, const dn_update *update,
                        size_t classes, float *shifts) {
    const dn_part *part = &self->combiner.part;
    float rest = 1e-30f, shifted_rest = 1e-30f;
    for (size_t c = 0; c < classes; c++) {
        float *answer = dn_combined(part, row, c);
        *answer = dn_clamp(*answer, 0.0f, 1.0f);
        dn_follow(&self->errors[c], (float)(c == update->outcome.label) - *answer,
                  step_of(self, c, update));
        const float rate = self->base_rates[c], then = row->class_cache[c * dn_class_stride(part)];
        shifts[c] = rate / dn_median(rate, dn_clamp(then, LEAST_BASE_RATE, 1.0f),
                                     dn_at_least(rate - self->errors[c], LEAST_BASE_RATE));
        shifts[c] = dn_clamp(shifts[c], 1.0f / MOST_SHIFT, MOST_SHIFT);
        if (c) rest += *answer, shifted_rest += *answer * shifts[c];
    }
    shift(dn_combined(part, row, 0), dn_class_stride(part), shifts, classes);
    pool_of(part)->learner.shift = shifted_rest / (rest * shifts[0]) - 1.0f;
}

/* The dense members come back with no weight, so a trial disturbs nothing. */
static void start_trial(class_combiner *self) {
    const size_t first = self->combiner.part.pool->dense_end;
    dn_kalman *all = &self->filters[WITH_DENSE], *sparse = &self->filters[WITHOUT_DENSE];
    dn_kalman_loosen(all);
    for (size_t i = 0; i < first; i++) {
        all->weights[i] = 0.0;
        all->covariance[i * (all->stride + 1)] = RETRIAL_PRIOR;
    }
    for (size_t i = 0; i < sparse->inputs; i++) {
        all->weights[first + i] = sparse->weights[i];
        memcpy(all->covariance + (first + i) * all->stride + first,
               sparse->covariance + i * sparse->stride, sparse->inputs * sizeof(double));
    }
    copy_weights(self, WITH_DENSE);
    self->combiner.skips_dense = false;
    self->trial = (self->trial + 1) % TRIAL_NUMBERS;
    self->elapsed = 0;
}

static void judge_trial(class_combiner *self, size_t label, const class_workspace *workspace) {
    const dn_pool_base *pool = self->combiner.part.pool;
    for (size_t f = 0; f < FILTERS; f++)
        self->losses[f] -=
            logf(fminf(fmaxf(workspace->probabilities[f][label], LEAST_PROBABILITY), 1.0f));
    if (++self->elapsed < LONGEST_TRIAL &&
        (self->elapsed < TRIAL || (float)self->elapsed * self->minority < TRIAL_MINORITY_LABELS))
        return;
    float weight = 0.0f;
    for (size_t i = 1; i < pool->dense_end; i++)
        weight += self->weights[WITH_DENSE][i];
    const bool failed =
        self->losses[WITH_DENSE] > (1.0f - LEAST_GAIN) * self->losses[WITHOUT_DENSE] &&
        weight < LEAST_WEIGHT && dn_pool_uses(pool, DN_POOL_SKIPPING_DENSE);
    self->combiner.skips_dense = failed;
    self->pause = failed ? dn_min(dn_max(2 * self->pause, SHORTEST_PAUSE), LONGEST_PAUSE) : 0;
    self->losses[WITH_DENSE] = self->losses[WITHOUT_DENSE] = 0.0f;
    self->elapsed = 0;
}

/* The classes that there were when the row came: later ones have no base rate in its cache. */
static size_t classes_known(const dn_part *part, const dn_row *row) {
    size_t classes = part->pool->shape.classes;
    while (classes && !row->class_cache[(classes - 1) * dn_class_stride(part)])
        classes--;
    return classes;
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    class_combiner *self = (class_combiner *)part;
    dn_combiner *combiner = &self->combiner;
    class_workspace *workspace = pointer;
    const size_t classes = classes_known(part, pass->row), label = update->outcome.label;
    const bool has_sparse = has_sparse_model(part->pool);
    follow_base_rates(self, update);
    if (part->pool->late)
        widen(self);
    else
        pool_of(part)->learner.shift = 0.0f;
    if (!part->pool->updates) start_weights(self, WITH_DENSE);
    if (has_sparse && !self->filters[WITHOUT_DENSE].weights[0]) start_weights(self, WITHOUT_DENSE);
    if (classes < 2 || label >= classes || (update->easy && !has_sparse)) return;

    const size_t f = pass->views ? WITH_DENSE : WITHOUT_DENSE;
    const bool is_late = part->pool->late && pass->row->delay;
    if (!pass->fresh) answer(self, pass, classes, workspace);
    if (is_late) {
        find_shifts(self, pass->row, update, classes, workspace->shifts);
        shift(workspace->probabilities[f], 1, workspace->shifts, classes);
    }
    /* Of an earlier trial's rows only the slowest labels still come, which may be of one class. */
    const bool is_stale = f == WITH_DENSE && *dn_row_cache(part, pass->row) != (float)self->trial;
    if (!update->easy && !is_stale) teach(self, f, update, workspace);
    if (has_sparse && f == WITH_DENSE) {
        dn_combiner_kernels_active()->mix(self->weights[WITHOUT_DENSE], &workspace->inputs,
                                          workspace->probabilities[WITHOUT_DENSE]);
        if (is_late) shift(workspace->probabilities[WITHOUT_DENSE], 1, workspace->shifts, classes);
        if (!update->easy) teach(self, WITHOUT_DENSE, update, workspace);
        if (!combiner->skips_dense && !is_stale) judge_trial(self, label, workspace);
    }
    if (combiner->skips_dense && (++self->elapsed >= self->pause || update->sparse_drifted))
        start_trial(self);
}

static void serialise(dn_part *part, dn_state *state) {
    class_combiner *self = (class_combiner *)part;
    dn_combiner_serialise(part->pool, &self->filters[WITH_DENSE], 0, "all", state);
    dn_combiner_serialise(part->pool, &self->filters[WITHOUT_DENSE], part->pool->dense_end,
                          "sparse", state);
    dn_state_count(state, "width", &self->filters[WITH_DENSE].inputs, part->pool->column_count);
    dn_state_within(state, "base_rates", self->base_rates, part->pool->shape.classes,
                    LEAST_BASE_RATE, 1.0f);
    dn_state_within(state, "errors", self->errors, part->pool->shape.classes, -1.0f, 1.0f);
    dn_state_within(state, "shift", &pool_of(part)->learner.shift, 1, -1.0f,
                    2 * MOST_SHIFT * MOST_SHIFT);
    dn_state_bool(state, "skips_dense", &self->combiner.skips_dense);
    dn_state_count(state, "trial", &self->trial, TRIAL_NUMBERS - 1);
    dn_state_count(state, "elapsed", &self->elapsed, LONGEST_TRIAL);
    dn_state_count(state, "pause", &self->pause, LONGEST_PAUSE);
    dn_state_within(state, "losses", self->losses, FILTERS, 0.0f, 1e9f);
    if (!state->loading || state->status != DN_OK) return;
    dn_state_require(state, self->filters[WITH_DENSE].inputs);
    widen(self);
    copy_weights(self, WITH_DENSE);
    copy_weights(self, WITHOUT_DENSE);
    if (part->pool->updates) measure_minority(self);
}

const dn_output_kind dn_class_combiner = {
    .part = {.name = "combiner",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(class_combiner),
             .workspace_size = sizeof(class_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .make_workspace = make_workspace,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
