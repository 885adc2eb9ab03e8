/* Boosted trees that revise a classifier's combined probabilities.
 *
 * The forest starts from a class's log-odds against the rest, and the answer lies a learned share
 * of the way from those to the forest's score. With two classes only the second is scored. With
 * more, one forest scores each in turn, and the class's number is an input.
 *
 * The trees run while they pay for their time. They hold a credit, which gains the log loss that
 * they save and loses a small share of all log loss. When it runs out they are cleared, and pause.
 */
#include <math.h>

#include "pool/inputs.h"
#include "pool/trees/forest.h"

#define LOGIT_LIMIT 15.0f
#define MOST_ROW_WEIGHT 20.0f
#define COUNTED_LABELS 1e5f
#define LEAST_BUDGET 4e6 /* bytes; a smaller one is better spent on the other parts */

/* The window takes every row whose residual is above LARGE_RESIDUAL. As it fills to half, that bar
 * rises to ROWS_PER_KEPT times the mean residual, if that is more. */
#define LARGE_RESIDUAL 0.05f
#define ROWS_PER_KEPT 6.0f
#define LEAST_CHANCE 0.03f
#define RESIDUAL_LABELS 4096.0f /* over which the mean is taken */

/* The share is tracked by a Kalman filter. */
#define FIRST_SHARE 0.6f
#define SHARE_VARIANCE 0.03f /* at the start, and at most */
#define SHARE_DRIFT 3e-6f    /* the variance that it gains with each label */

/* Credit is in units of log loss. */
#define PRICE 0.003f       /* the share of the log loss that the trees must save */
#define TRIAL_PRICE 0.007f /* more, or trees that nearly pay would stay on trial for long */
/* Late labels make a row dearer anyway, and the trees' gain is then slow to show. */
#define LATE_PRICE 0.0005f
#define FIRST_CREDIT 10.0f
#define PROVEN_CREDIT 15.0f /* below which the trees are on trial */
#define MOST_CREDIT 100.0f

enum { YOUNG_DELAYS = 10 };         /* see `price_of` */
enum { MOST_CLASSES = 8 };          /* with more, the trees never run */
enum { START, CLASS, FIRST_INPUT }; /* the forest's inputs */

/* In labels. */
enum {
    UPDATES_BEFORE_START = 200,  /* the combiner's first answers are too poor to start from */
    UPDATES_TO_TELL_RARE = 1000, /* a stream may well open with a run of one class */
    WARM_UP = 2000,              /* the trees are faded in over this many, and judged only after */
    EARLY_UPDATES = 6000,        /* history may need these to find the entity column that matters */
    SHORTEST_PAUSE = 1 << 16,    /* each pause is twice as long as the last */
    LONGEST_PAUSE = 1 << 18,
};

typedef struct class_boosting {
    dn_part part;
    dn_forest forest;
    float counts[MOST_CLASSES]; /* of recent labels; they give the start of a row that has none */
    float share, share_variance;
    float credit;
    float mean_residual; /* the recent mean of its magnitude, times the row's weight */
    size_t warmed;       /* rows learned that had a start, up to WARM_UP */
    size_t pause;        /* labels until the next trial, or 0 while the trees run */
    size_t last_pause;   /* the length of the last one that followed a trial, or 0 */
} class_boosting;

static bool init(dn_part *part) {
    part->class_floats = 1;
    return !part->pool->settings.max_bytes || part->pool->settings.max_bytes >= LEAST_BUDGET;
}

static bool is_needed(const dn_part *part, dn_shape shape) {
    (void)part;
    return shape.classes >= 2;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_forest_move(&((class_boosting *)part)->forest, FIRST_INPUT + storage->inputs, storage);
}

static void start_pause(class_boosting *self, size_t length) {
    dn_forest_clear(&self->forest);
    self->share = FIRST_SHARE;
    self->share_variance = SHARE_VARIANCE;
    self->credit = FIRST_CREDIT;
    self->warmed = 0;
    self->pause = length;
}

/* Inputs that only the trees read need not be made during a pause that follows a trial. */
static void announce_pause(const class_boosting *self) {
    dn_pool_base *pool = (dn_pool_base *)self->part.pool;
    pool->trees_pause = self->last_pause ? self->pause : 0;
    if (pool->shape.classes > MOST_CLASSES) pool->trees_pause = SIZE_MAX;
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)after;
    class_boosting *self = (class_boosting *)part;
    const dn_pool_base *pool = part->pool;
    dn_forest_grow(&self->forest, DN_CLASSIFY, FIRST_INPUT + pool->inputs, ~pool->settings.seed);
    if (!before.classes) start_pause(self, LONGEST_PAUSE);
    announce_pause(self);
}

static size_t first_scored(size_t classes) {
    return classes == 2;
}

static double logistic(float score) {
    return 1.0 / (1.0 + expf(-score));
}

/* `has_inputs` says that the row holds them already, from another class. */
static void score_class(const class_boosting *self, const dn_pass *pass, size_t class, float start,
                        bool has_inputs, dn_forest_row *row) {
    row->values[START] = start;
    row->values[CLASS] = (double)class;
    if (!has_inputs)
        dn_inputs_gather(pass, self->forest.width - FIRST_INPUT, row->values + FIRST_INPUT);
    dn_forest_score(&self->forest, row);
}

/* What the forest added to a class's start when the row came; 0 means that it had no say. */
static float *change_of(const dn_part *part, const dn_pass *pass, size_t class) {
    return dn_class_cache(part, pass->row) + class * dn_class_stride(part);
}

static float log_odds(const float *masses, size_t stride, size_t count, size_t class) {
    float rest = 1e-30f;
    for (size_t other = 0; other < count; other++)
        rest += other == class ? 0.0f : fabsf(masses[other * stride]);
    return dn_clipped(logf(fabsf(masses[class * stride]) / rest), LOGIT_LIMIT);
}

static float start_of(const dn_part *part, const dn_pass *pass, size_t class) {
    return log_odds(dn_combined(part, pass->row, 0), dn_class_stride(part),
                    part->pool->shape.classes, class);
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *workspace) {
    const class_boosting *self = (const class_boosting *)part;
    const dn_pool_base *pool = part->pool;
    const size_t classes = pool->shape.classes, first = first_scored(classes);
    if (self->pause || classes > MOST_CLASSES || pool->updates < UPDATES_BEFORE_START) return;

    dn_forest_row *row = workspace;
    const float share = self->share * (float)self->warmed / WARM_UP;
    for (size_t c = first; c < classes; c++) {
        const float start = start_of(part, pass, c);
        score_class(self, pass, c, start, c > first, row);
        const float change = dn_clipped(row->score, LOGIT_LIMIT) - start;
        if (self->warmed == WARM_UP) *change_of(part, pass, c) = change;
        prediction[c] = logistic(start + share * change);
    }
    if (first) prediction[0] = 1.0 - prediction[1];
}

/* While a model is only a few delays old, the trees can gain by following a level that has yet to
 * settle. That earns them no lower price. */
static float price_of(const class_boosting *self, uint64_t delay) {
    const dn_pool_base *pool = self->part.pool;
    if (pool->late && pool->updates > YOUNG_DELAYS * delay) return LATE_PRICE;
    return self->credit < PROVEN_CREDIT && pool->updates > EARLY_UPDATES ? TRIAL_PRICE : PRICE;
}

/* Moves the share and the credit, by what the trees said of a class when the row came. */
static void judge(class_boosting *self, float start, float change, bool is_label, float weight,
                  float price) {
    if (!is_label) start = -start, change = -change;
    const float before = (float)logistic(start);
    const float after = (float)logistic(start + self->share * change);
    const float gain = logf(after) - (1.0f - price) * logf(before);
    self->credit = dn_at_most(self->credit + weight * gain, MOST_CREDIT);

    /* The curvature is the mean of the expected and the actual squared residual. */
    const float residual = 1.0f - after, information = 0.5f * weight * residual * change * change;
    const float variance = self->share_variance / (1.0f + self->share_variance * information);
    self->share = dn_clamp(self->share + variance * weight * residual * change, 0.0f, 1.0f);
    self->share_variance = dn_at_most(variance + SHARE_DRIFT, SHARE_VARIANCE);
}

/* The counts decay, but never below 1. */
static void count_label(class_boosting *self, const dn_update *update) {
    for (size_t c = 0; c < self->part.pool->shape.classes; c++) {
        const float count = dn_at_least(self->counts[c] * (1.0f - 1.0f / COUNTED_LABELS), 1.0f);
        self->counts[c] = count + (float)(c == update->outcome.label) * update->weight;
    }
}

/* The first trial is put off only on a stream of plain numbers with no rare class. The dense
 * members do well there, in a fraction of the trees' time. */
static void count_down(class_boosting *self) {
    const dn_pool_base *pool = self->part.pool;
    const bool is_rare = pool->updates >= UPDATES_TO_TELL_RARE && pool->doubt_unit < DN_RARE_UNIT;
    self->pause = !self->last_pause && (pool->shape.fields || is_rare) ? 0 : self->pause - 1;
}

/* The window takes a row with a chance that follows its residual, and the row then also weighs for
 * those passed over, which keeps the loss unbiased (as in Ibragimov and Gusev's minimal variance
 * sampling, 2019). So most rows cost nothing, and the window reaches far back for a rare class.
 * Gives the factor on the row's weight, or 0. */
static float sample(class_boosting *self, float residual) {
    const float labels = self->warmed < WARM_UP ? (float)self->warmed + 1.0f : RESIDUAL_LABELS;
    dn_follow(&self->mean_residual, residual, 1.0f / labels);
    const float fill =
        dn_at_most(2.0f * (float)self->forest.count / (float)self->forest.slots, 1.0f);
    const float large = dn_at_least(fill * ROWS_PER_KEPT * self->mean_residual, LARGE_RESIDUAL);
    const float chance = dn_clamp(residual / large, LEAST_CHANCE, 1.0f);
    return dn_random_uniform(&self->forest.random) < chance ? 1.0f / chance : 0.0f;
}

/* A fuller window changes more slowly, so less fitting keeps up with it. Trees that have lost since
 * their trial began also get less. */
static size_t work_of(const class_boosting *self) {
    const dn_forest *forest = &self->forest;
    if (forest->count == forest->slots) return DN_FOREST_WORK / 12;
    const bool is_slow = 2 * forest->count >= forest->slots || self->credit < FIRST_CREDIT;
    return DN_FOREST_WORK / (is_slow ? 3 : 1);
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    class_boosting *self = (class_boosting *)part;
    const size_t classes = part->pool->shape.classes, label = update->outcome.label;
    if (self->pause) count_down(self);
    announce_pause(self);
    if (self->pause || classes > MOST_CLASSES) return;

    count_label(self, update);
    const bool is_scored = pass->fresh && *change_of(part, pass, 1);
    const bool has_start = part->pool->updates >= UPDATES_BEFORE_START && *pass->row->class_cache;
    bool has_inputs = is_scored;
    for (size_t c = first_scored(classes); c < classes; c++) {
        const float start =
            has_start ? start_of(part, pass, c) : log_odds(self->counts, 1, classes, c);
        const float change = dn_clipped(*change_of(part, pass, c), 2 * LOGIT_LIMIT);
        if (change)
            judge(self, start, change, c == label, dn_at_most(update->weight, MOST_ROW_WEIGHT),
                  price_of(self, pass->row->delay));
        const float residual = (float)logistic(c == label ? -start - change : start + change);
        const float factor = sample(self, update->weight * residual);
        if (!factor) continue;
        if (!is_scored || classes > 2) score_class(self, pass, c, start, has_inputs, workspace);
        has_inputs = true;
        dn_forest_add(&self->forest, workspace, c == label, factor * update->weight);
    }
    dn_forest_train(&self->forest, work_of(self));
    self->warmed += self->warmed < WARM_UP && has_start;

    if (self->credit >= 0.0f) return;
    self->last_pause = dn_min(dn_max(2 * self->last_pause, SHORTEST_PAUSE), LONGEST_PAUSE);
    start_pause(self, self->last_pause);
    announce_pause(self);
}

static void serialise(dn_part *part, dn_state *state) {
    class_boosting *self = (class_boosting *)part;
    dn_forest_serialise(&self->forest, state);
    dn_state_within(state, "label_counts", self->counts, MOST_CLASSES, 0.0f, 1e30f);
    dn_state_within(state, "share", &self->share, 1, 0.0f, 1.0f);
    dn_state_within(state, "share_variance", &self->share_variance, 1, 0.0f, SHARE_VARIANCE);
    dn_state_within(state, "credit", &self->credit, 1, 0.0f, MOST_CREDIT);
    dn_state_within(state, "mean_residual", &self->mean_residual, 1, 0.0f,
                    DN_RELATIVE_WEIGHT_LIMIT);
    dn_state_count(state, "warmed", &self->warmed, WARM_UP);
    dn_state_count(state, "pause", &self->pause, LONGEST_PAUSE);
    dn_state_count(state, "last_pause", &self->last_pause, LONGEST_PAUSE);
    if (state->loading) announce_pause(self);
}

const dn_output_kind dn_class_boosting = {
    .part = {.name = "boosting",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(class_boosting),
             .workspace_size = sizeof(dn_forest_row),
             .init = init,
             .is_needed = is_needed,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
