/* A row's way through the stages. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "pool/assembly.h"

#define MEAN_WEIGHT_ROWS 1000.0f
#define MOST_COUNTED_WEIGHT 100.0f /* times that mean, so that one heavy row hardly moves it */
#define SURE_DOUBT 0.035f
#define DELAY_LABELS 64.0f /* over which the mean delay is taken */
/* In rows. The two differ so that a delay near them does not switch members on and off. */
#define LATE_FROM 12.0f
#define LATE_UNTIL 8.0f

enum { UPDATES_BETWEEN_DRIFTS = 400, UPDATES_BEFORE_EASY_ROWS = 500 };

/* Loops over the indices of the active parts in the stages from `first` to `last`. */
#define EACH_ACTIVE(i, self, first, last)                                                          \
    for (size_t at_ = (self)->starts[first], i;                                                    \
         at_ < (self)->starts[(last) + 1] && (i = (self)->active[at_], true); at_++)

#define FEATURE_MAKER(part) ((const dn_feature_kind *)(part)->kind)
#define MEMBER(part) ((const dn_member_kind *)(part)->kind)
#define OUTPUT(part) ((const dn_output_kind *)(part)->kind)

static void *workspace_of(const dn_row *row, size_t index) {
    return ((dn_pool_workspace *)row->workspace)->own[index];
}

static void *inputs_workspace(const dn_pool *self, const dn_row *row) {
    return workspace_of(row, self->active[self->starts[DN_INPUTS]]);
}

static bool runs_dense(const dn_row *row) {
    return row->row_cache[DN_CACHED_ROUTE] != DN_DENSE_SKIPPED;
}

/* Field by field, since GCC clears a struct of this size with an instruction that is slow to start.
 */
static inline void begin_pass(const dn_pool *self, const dn_row *row, bool fresh, dn_pass *pass) {
    pass->row = row;
    pass->scaling = self->targets ? dn_targets_scaling(self->targets, row) : (dn_scaling){0};
    pass->fresh = fresh;
    pass->compacted = row->compacted || row->row_cache[DN_CACHED_ROUTE] == DN_NOT_CACHED;
    pass->sparse = self->sparse ? dn_columns(self->sparse, row) : NULL;
    pass->baseline = pass->views = NULL;
    pass->inputs = self->inputs;
    pass->combined = dn_clipped(row->row_cache[DN_CACHED_ANSWER], DN_STANDARD_LIMIT);
    pass->disagreement = 0.0f;
}

/* Hands on what a part that has just had its turn gives to the later ones. */
static void pass_baseline(const dn_part *part, dn_pass *pass) {
    if (part->is_baseline) pass->baseline = dn_columns(part, pass->row);
}

static inline void predict_members(const dn_pool *self, dn_stage stage, dn_pass *pass) {
    EACH_ACTIVE(i, self, stage, stage) {
        const dn_part *part = self->parts[i];
        MEMBER(part)->predict(part, pass, workspace_of(pass->row, i));
        pass_baseline(part, pass);
    }
}

/* Keeps what `learn` needs to know of the prediction, and puts a number into the user's units. */
static void finish(const dn_pool *self, dn_pass *pass, double *prediction) {
    float *answer = &pass->row->row_cache[DN_CACHED_ANSWER];
    if (self->targets) {
        *answer = pass->combined;
        prediction[DN_PREDICTED_VALUE] = dn_targets_decode(self->targets, pass);
        return;
    }
    for (size_t c = 0; c < dn_min(self->base.shape.classes, 2048); c++)
        if (prediction[c] > 1.0f - SURE_DOUBT * self->base.doubt_unit) *answer = (float)(c + 1);
}

/* A root, so that it suits a compact row's half precision. */
static float experience(const dn_pool *self) {
    return sqrtf(sqrtf((float)self->base.updates));
}

void dn_pool_predict(dn_learner *learner, dn_row *row, double *prediction) {
    const dn_pool *self = (const dn_pool *)learner;
    const size_t classes = self->base.shape.classes;
    memset(row->class_cache, 0, classes * learner->cache_per_class * sizeof(float));
    memset(row->row_cache, 0, self->row_floats * sizeof(float));
    if (learner->fields)
        memset(row->field_cache, 0, learner->fields * learner->cache_per_field * sizeof(float));
    row->row_cache[DN_CACHED_ROUTE] =
        self->combiner->skips_dense ? DN_DENSE_SKIPPED : DN_ALL_STAGES;
    row->row_cache[DN_CACHED_EXPERIENCE] = experience(self);
    if (self->targets) dn_targets_capture(self->targets, row);
    dn_pass pass;
    begin_pass(self, row, false, &pass);

    EACH_ACTIVE(i, self, DN_FEATURES, DN_FEATURES) {
        const dn_part *part = self->parts[i];
        FEATURE_MAKER(part)->extract(part, &pass, workspace_of(row, i));
        pass_baseline(part, &pass);
    }
    if (classes) predict_members(self, DN_SPARSE, &pass);
    if (runs_dense(row))
        dn_inputs_view(self->inputs, &pass, inputs_workspace(self, row));
    else /* or a row that waits would be saved with another row's views */
        memset(row->feature_cache, 0, self->base.shape.features * sizeof(float[DN_VIEWS]));
    if (!classes) return;
    if (pass.views) predict_members(self, DN_DENSE, &pass);

    EACH_ACTIVE(i, self, DN_COMBINER, DN_CALIBRATION) {
        OUTPUT(self->parts[i])->predict(self->parts[i], &pass, prediction, workspace_of(row, i));
        if (self->stages[i] == DN_COMBINER) finish(self, &pass, prediction);
    }
}

void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh) {
    dn_pool *self = (dn_pool *)learner;
    self->rows++;
    dn_pass pass;
    begin_pass(self, row, fresh, &pass);
    EACH_ACTIVE(i, self, DN_FEATURES, DN_FEATURES) {
        dn_part *part = self->parts[i];
        if (FEATURE_MAKER(part)->advance)
            FEATURE_MAKER(part)->advance(part, &pass, workspace_of(row, i));
    }
    if (!runs_dense(row)) return;
    dn_inputs_advance(self->inputs, &pass, inputs_workspace(self, row));
    EACH_ACTIVE(i, self, DN_DENSE, DN_DENSE) {
        dn_part *part = self->parts[i];
        if (MEMBER(part)->advance) MEMBER(part)->advance(part, &pass, workspace_of(row, i));
    }
}

static inline void begin_update(const dn_pool *self, const dn_pass *pass, dn_target target,
                                dn_update *update) {
    *update = (dn_update){.target = target, .outcome.label = target.label, .weight = 1.0f};
    if (self->targets) dn_targets_encode(self->targets, pass, update);
}

void dn_pool_report(dn_learner *learner, const dn_row *row, dn_target target) {
    dn_pool *self = (dn_pool *)learner;
    if (!self->targets && self->starts[DN_FEATURES] == self->starts[DN_FEATURES + 1]) return;
    dn_pass pass;
    begin_pass(self, row, false, &pass);
    dn_update update;
    begin_update(self, &pass, target, &update);
    EACH_ACTIVE(i, self, DN_FEATURES, DN_FEATURES) {
        dn_part *part = self->parts[i];
        if (FEATURE_MAKER(part)->report) FEATURE_MAKER(part)->report(part, &pass, &update);
    }
    EACH_ACTIVE(i, self, DN_CALIBRATION, DN_CALIBRATION) {
        if (OUTPUT(self->parts[i])->report)
            OUTPUT(self->parts[i])->report(self->parts[i], &pass, &update);
    }
}

/* Only the ratios of weights matter, so that their unit does not set the size of the steps. */
static float relative_weight(dn_pool *self, float weight) {
    weight = weight > 1e-20f ? weight : 1e-20f;
    const float rows = dn_at_most((float)self->base.updates + 1.0f, MEAN_WEIGHT_ROWS);
    const float counted =
        self->base.updates ? dn_at_most(weight, MOST_COUNTED_WEIGHT * self->mean_weight) : weight;
    self->mean_weight += (counted - self->mean_weight) / rows;
    const float relative = dn_at_most(weight / self->mean_weight, DN_RELATIVE_WEIGHT_LIMIT);
    return relative > 1.0f / DN_RELATIVE_WEIGHT_LIMIT ? relative : 1.0f / DN_RELATIVE_WEIGHT_LIMIT;
}

/* Returns whether a classifier's labels have just become late, or prompt. */
static bool follow_delay(dn_pool *self, uint64_t rows) {
    if (!rows && !self->delay) return false;
    const float labels = (float)self->base.updates + 1.0f;
    dn_follow(&self->delay, logf(1.0f + (float)rows), 1.0f / dn_at_most(labels, DELAY_LABELS));
    const float delay = expf(self->delay) - 1.0f;
    self->base.lag = delay * dn_at_most(labels / (float)self->rows, 1.0f); /* not all get labels */
    const bool was_late = self->base.late;
    self->base.late = !self->targets && delay >= (was_late ? LATE_UNTIL : LATE_FROM);
    return self->base.late != was_late;
}

static void mark_easy(const dn_pool_base *pool, const dn_row *row, dn_update *update) {
    if (pool->updates < UPDATES_BEFORE_EASY_ROWS || !dn_pool_uses(pool, DN_POOL_EASY_ROWS)) return;
    if (row->row_cache[DN_CACHED_ANSWER] != (float)(update->outcome.label + 1)) return;
    update->sampled = dn_scramble(pool->updates) % DN_EASY_EVERY == 0;
    update->easy = !update->sampled;
}

/* Returns whether one of them has detected a drift. */
static inline bool teach_members(dn_pool *self, dn_stage stage, dn_pass *pass,
                                 const dn_update *update) {
    bool drifted = false;
    EACH_ACTIVE(i, self, stage, stage) {
        dn_part *part = self->parts[i];
        drifted |= MEMBER(part)->learn(part, pass, update, workspace_of(pass->row, i));
        pass_baseline(part, pass);
    }
    return drifted;
}

/* When labels are very late, the first rows were predicted by parts that had learned next to
 * nothing. Their outputs would teach the combiner weights that it never recovers from, so they are
 * cleared if a classifier has since learned four times as many labels, or a regressor's scaling
 * has moved on. */
static void clear_outdated_outputs(const dn_pool *self, const dn_row *row) {
    const dn_learner *learner = &self->base.learner;
    if (!row->delay) return;
    if (self->targets ? dn_targets_drop_outdated(self->targets, row)
                      : row->row_cache[DN_CACHED_EXPERIENCE] < 0.7f * experience(self))
        memset(row->class_cache, 0, learner->classes * learner->cache_per_class * sizeof(float));
}

void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    dn_pool *self = (dn_pool *)learner;
    dn_pool_base *base = &self->base;
    clear_outdated_outputs(self, row);
    if (follow_delay(self, row->delay)) {
        dn_pool_list_active(self);
        fresh = false;
    }
    dn_pass pass;
    begin_pass(self, row, fresh, &pass);
    dn_update update;
    begin_update(self, &pass, target, &update);
    update.weight = relative_weight(self, target.weight);
    if (self->targets)
        dn_targets_learn(self->targets, &pass, &update);
    else
        mark_easy(base, row, &update);

    EACH_ACTIVE(i, self, DN_FEATURES, DN_FEATURES) {
        dn_part *part = self->parts[i];
        FEATURE_MAKER(part)->learn(part, &pass, &update, workspace_of(row, i));
        pass_baseline(part, &pass);
    }
    bool drifted = update.sparse_drifted = teach_members(self, DN_SPARSE, &pass, &update);
    if (runs_dense(row)) {
        dn_inputs_restore(self->inputs, &pass, inputs_workspace(self, row));
        drifted |= teach_members(self, DN_DENSE, &pass, &update);
    }
    EACH_ACTIVE(i, self, DN_COMBINER, DN_CALIBRATION) {
        OUTPUT(self->parts[i])->learn(self->parts[i], &pass, &update, workspace_of(row, i));
    }

    if (drifted) { /* alarms that follow each other closely are one drift */
        learner->drifts += base->updates - self->alarmed_at >= UPDATES_BETWEEN_DRIFTS;
        self->alarmed_at = base->updates;
    }
    base->doubt_unit = self->combiner->doubt_unit;
    base->updates++;
}
