/* A row's way through the members. */
#include <math.h>
#include <string.h>

#include "pool/frame.h"

enum { UPDATES_BETWEEN_DRIFTS = 400 };

#define MEAN_WEIGHT_ROWS 1000.0f
#define MOST_COUNTED_WEIGHT 100.0f /* times that mean */
#define SHARE_LABELS 1000.0f
#define LEAST_SHARE 1e-4f
#define DELAY_LABELS 64.0f /* over which the mean delay is taken */
/* In rows. The two differ so that a delay near them does not switch members on and off. */
#define LATE_FROM 12.0f
#define LATE_UNTIL 8.0f

#define EACH_CALL(call, self, step)                                                                \
    for (const dn_pool_call *call = (self)->calls[step]; call->member; call++)

static bool runs_dense(const dn_pool *self, const dn_row *row) {
    EACH_CALL(call, self, DN_SKIPS_DENSE) {
        if (call->member->kind->skips_dense(call->member, row)) return false;
    }
    return true;
}

static bool takes_part(const dn_pool_call *call, const dn_pass *pass) {
    return pass->views || !call->member->kind->dense;
}

static void *workspace_of(const dn_pool_call *call, const dn_row *row) {
    return ((dn_pool_workspace *)row->workspace)->members[call->line].own;
}

static float *derived_cache(const dn_pool *self, const dn_row *row) {
    return row->row_cache + self->base.learner.cache_per_row;
}

static const float *cached_views(const dn_pool *self, const dn_row *row, bool merged) {
    dn_derived_workspace *workspace = &((dn_pool_workspace *)row->workspace)->derived;
    if (!self->derived.count) return row->feature_cache;
    if (merged) return workspace->merged;
    return dn_derived_merge(&self->derived, derived_cache(self, row), self->model_shape.features,
                            row->feature_cache, workspace);
}

void dn_pool_values(const dn_pool_base *pool, const dn_row *row, size_t count, double *values) {
    const dn_pool *self = (const dn_pool *)pool;
    dn_derived_values(&self->derived, derived_cache(self, row), row->raw, count, values);
}

void dn_pool_predict(dn_learner *learner, dn_row *row, double *prediction) {
    const dn_pool *self = (const dn_pool *)learner;
    dn_pool_workspace *workspace = row->workspace;
    dn_pass pass = {.row = row,
                    .prediction = prediction,
                    .derived_places = self->derived.places,
                    .derived = workspace->derived.values};
    memset(row->class_cache, 0, learner->classes * learner->cache_per_class * sizeof(float));
    memset(row->row_cache, 0, self->row_cache_size * sizeof(float));
    if (self->times_labels) row->row_cache[0] = (float)self->next_stamp;
    if (self->derived.count) dn_derived_clear(&self->derived, &workspace->derived);
    EACH_CALL(call, self, DN_PREPARE) {
        call->member->kind->prepare(call->member, &pass, workspace_of(call, row));
    }

    if (runs_dense(self, row)) {
        dn_inputs_kernels_active()->view(&self->inputs, row->raw, row->scaled, &workspace->inputs,
                                         row->feature_cache);
        if (self->derived.count)
            dn_derived_view(&self->derived, &workspace->derived, derived_cache(self, row));
        pass.views = cached_views(self, row, false);
    } else { /* or a row that waits would be saved with another row's views */
        memset(row->feature_cache, 0, learner->features * sizeof(float[DN_VIEWS]));
    }
    if (!learner->classes) return;

    EACH_CALL(call, self, DN_PREDICT) {
        if (takes_part(call, &pass))
            call->member->kind->predict(call->member, &pass, workspace_of(call, row));
    }
    EACH_CALL(call, self, DN_COMBINE) {
        if (takes_part(call, &pass))
            call->member->kind->combine(call->member, &pass, workspace_of(call, row));
    }
}

void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh) {
    dn_pool *self = (dn_pool *)learner;
    dn_pool_workspace *workspace = row->workspace;
    dn_pass pass = {.row = row, .fresh = fresh};
    if (runs_dense(self, row)) {
        const dn_inputs_kernels *kernels = dn_inputs_kernels_active();
        if (!fresh) kernels->view(&self->inputs, row->raw, row->scaled, &workspace->inputs, NULL);
        dn_scaler_follow(&self->inputs.root_scaler, learner->scaler);
        kernels->advance(&self->inputs, &workspace->inputs);
        if (self->derived.count)
            dn_derived_advance(&self->derived, derived_cache(self, row), fresh,
                               &workspace->derived);
        pass.views = cached_views(self, row, fresh);
    }
    self->next_stamp = (self->next_stamp + self->times_labels) % DN_STAMPS;
    EACH_CALL(call, self, DN_ADVANCE) {
        if (takes_part(call, &pass))
            call->member->kind->advance(call->member, &pass, workspace_of(call, row));
    }
}

void dn_pool_report(dn_learner *learner, const dn_row *row, dn_target target) {
    EACH_CALL(call, (dn_pool *)learner, DN_REPORT) {
        call->member->kind->report(call->member, row, target);
    }
}

static float at_most(float value, float limit) {
    return value < limit ? value : limit;
}

/* Only the ratios of weights matter, so that their unit does not set the size of the steps. */
static float relative_weight(dn_pool *self, float weight) {
    weight = weight > 1e-20f ? weight : 1e-20f;
    float rows = at_most((float)self->base.updates + 1.0f, MEAN_WEIGHT_ROWS);
    const bool steady = self->base.updates && dn_pool_uses(&self->base, DN_POOL_STEADY_WEIGHTS);
    const float counted =
        steady ? at_most(weight, MOST_COUNTED_WEIGHT * self->mean_weight) : weight;
    self->mean_weight += (counted - self->mean_weight) / rows;
    float relative = at_most(weight / self->mean_weight, DN_RELATIVE_WEIGHT_LIMIT);
    return relative > 1.0f / DN_RELATIVE_WEIGHT_LIMIT ? relative : 1.0f / DN_RELATIVE_WEIGHT_LIMIT;
}

/* Returns whether labels have just become late, or prompt. */
static bool time_label(dn_pool *self, float stamp) {
    float delay = (float)self->next_stamp - 1.0f - stamp;
    if (delay < 0.0f) delay += DN_STAMPS;
    delay = at_most(fabsf(delay), DN_MOST_DELAY); /* the stamp may come from a file */
    self->delay += (delay - self->delay) / at_most((float)self->base.updates + 1.0f, DELAY_LABELS);
    self->delay = self->delay > 1e-3f ? at_most(self->delay, DN_MOST_DELAY) : 0.0f;
    const bool was_late = self->base.late;
    self->base.late = self->delay >= (was_late ? LATE_UNTIL : LATE_FROM);
    return self->base.late != was_late;
}

static void follow_classes(dn_pool *self, uint32_t label) {
    const float rows = at_most((float)self->base.updates + 2.0f, SHARE_LABELS);
    const float other = label != self->commonest ? 1.0f : LEAST_SHARE;
    self->minority_share += (other - self->minority_share) / rows;
    if (self->minority_share > 0.5f) self->commonest = label;
    self->base.doubt_unit = dn_pool_doubt_unit(self);
}

/* Alarms that follow each other closely are one drift, and the first rows' are none. */
static void count_alarm(dn_pool *self, dn_member *member) {
    self->base.learner.drifts += self->base.updates - self->alarmed_at >= UPDATES_BETWEEN_DRIFTS;
    self->alarmed_at = self->base.updates;
    member->alarmed = false;
}

void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    dn_pool *self = (dn_pool *)learner;
    if (self->times_labels && time_label(self, row->row_cache[0])) {
        dn_pool_list_calls(self);
        fresh = false;
    }
    const dn_pass pass = {.row = row,
                          .views = runs_dense(self, row) ? cached_views(self, row, fresh) : NULL,
                          .fresh = fresh};
    dn_update update = {.target = target,
                        .outcome.label = target.label,
                        .weight = relative_weight(self, target.weight)};
    EACH_CALL(call, self, DN_ENCODE) {
        call->member->kind->encode(call->member, row, &update);
    }
    EACH_CALL(call, self, DN_LEARN) {
        if (takes_part(call, &pass))
            call->member->kind->learn(call->member, &pass, &update, workspace_of(call, row));
        if (call->member->alarmed) count_alarm(self, call->member);
    }
    if (dn_pool_uses(&self->base, DN_POOL_SHORTCUTS)) follow_classes(self, target.label);
    self->base.updates++;
}
