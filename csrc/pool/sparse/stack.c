#include "pool/sparse/stack.h"

#include <math.h>
#include <string.h>

/* The dense members rest if they take less than this share off the log loss, and have less than
 * this weight. */
#define LEAST_GAIN 0.005f
#define LEAST_WEIGHT 0.35f
#define DENSE_SHARE 0.3f   /* of the weight, at the start */
#define NETWORK_SHARE 0.3f /* of the rest */

#define LEAST_PROBABILITY 1e-4f
#define TRIAL_MEMORY 1024.0f

/* In updates. Each rest that follows a failed trial is twice as long as the last. */
enum { TRIAL = 1024, SHORTEST_REST = 16384, LONGEST_REST = 65536, SETTLED_UPDATES = 200 };
enum { WITH_DENSE, WITHOUT_DENSE, STACKERS };

typedef struct stack {
    dn_member member;
    const dn_member *sparse;
    dn_stacker stackers[STACKERS];
    dn_rates rates;

    bool resting;
    size_t countdown; /* to the end of the rest or of the trial */
    size_t next_rest;
    float losses[STACKERS]; /* recent means, while the dense members work */
} stack;

typedef struct stack_workspace {
    float *probabilities; /* of the vote that answered */
    float *others;
} stack_workspace;

static bool init(dn_member *member) {
    member->cache.per_row = 1;
    return (((stack *)member)->sparse = dn_pool_member(member->pool, &dn_sparse_member));
}

/* Under a time-out, the rates are the only way in which an early report helps. */
static bool needed(const dn_member *member, dn_shape shape) {
    return shape.fields || (shape.classes && member->pool->learner.timeout > 0.0);
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    DN_MOVE(storage, ((stack *)member)->rates.classes, storage->room.classes, shape.classes);
}

static void make_workspace(const dn_member *member, void *pointer, dn_storage *storage) {
    (void)member;
    stack_workspace *workspace = pointer;
    DN_TAKE(storage, workspace->probabilities, storage->room.classes);
    DN_TAKE(storage, workspace->others, storage->room.classes);
}

static void reset_covariance(stack *self, size_t index) {
    dn_stacker *stacker = &self->stackers[index];
    memset(stacker->covariance, 0, sizeof stacker->covariance);
    for (size_t i = 0; i < DN_STACK_INPUTS; i++)
        if (i != DN_STACK_DENSE || index == WITH_DENSE)
            stacker->covariance[i][i] = DN_STACK_VARIANCE;
}

/* The dense members start with `dense` of the weight, and the two sparse models share the rest. */
static void start_stacker(stack *self, size_t index, float dense) {
    float *weights = self->stackers[index].weights;
    for (size_t i = 0; i < DN_SPARSE_OUTPUTS; i++)
        weights[i] =
            (1.0f - dense) * (i == DN_SPARSE_NETWORK ? NETWORK_SHARE : 1.0f - NETWORK_SHARE);
    weights[DN_STACK_DENSE] = dense;
    reset_covariance(self, index);
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    stack *self = (stack *)member;
    const dn_pool_base *pool = member->pool;
    if (self->next_rest && (before.fields || !after.fields)) return;
    const bool dense_leads = !after.fields || pool->updates >= SETTLED_UPDATES;
    start_stacker(self, WITH_DENSE, dense_leads ? 1.0f : DENSE_SHARE);
    start_stacker(self, WITHOUT_DENSE, 0.0f);
    self->resting = after.fields && !dn_pool_uses(pool, DN_POOL_DENSE_MEMBERS);
    self->countdown = TRIAL;
    self->next_rest = SHORTEST_REST;
}

static void prepare(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    *dn_row_cache(member, pass->row) = ((const stack *)member)->resting;
}

static bool skips_dense(const dn_member *member, const dn_row *row) {
    return *dn_row_cache(member, row) != 0.0f;
}

static float *inputs_of(const stack *self, const dn_row *row) {
    return dn_class_cache(self->sparse, row);
}

static void mix(const stack *self, size_t index, const dn_row *row, float *probabilities) {
    const dn_member *member = &self->member;
    dn_stack_kernels_active()->mix(&self->stackers[index], inputs_of(self, row),
                                   member->pool->shape.classes, dn_class_stride(member),
                                   probabilities);
}

static size_t answering(const stack *self, const dn_row *row) {
    return skips_dense(&self->member, row) ? WITHOUT_DENSE : WITH_DENSE;
}

static bool has_clock(const dn_pool_base *pool) {
    return !isnan(pool->learner.now) && dn_pool_uses(pool, DN_POOL_RATES);
}

static void combine(const dn_member *member, const dn_pass *pass, void *workspace) {
    const stack *self = (const stack *)member;
    const dn_pool_base *pool = member->pool;
    const size_t classes = pool->shape.classes, stride = dn_class_stride(member);
    float *inputs = inputs_of(self, pass->row);
    float *probabilities = ((stack_workspace *)workspace)->probabilities;
    if (pass->views)
        dn_stack_kernels_active()->take_dense(pass->prediction, classes, inputs, stride);
    if (has_clock(pool))
        dn_rates_read(&self->rates, classes, pool->learner.now, inputs + DN_STACK_RATES, stride);
    mix(self, answering(self, pass->row), pass->row, probabilities);
    for (size_t c = 0; c < classes; c++)
        pass->prediction[c] = probabilities[c];
}

static void advance(dn_member *member, const dn_pass *pass, void *workspace) {
    stack *self = (stack *)member;
    const dn_pool_base *pool = member->pool;
    if (!has_clock(pool) || !pool->shape.classes) return;
    float *probabilities = ((stack_workspace *)workspace)->probabilities;
    if (!pass->fresh) mix(self, answering(self, pass->row), pass->row, probabilities);
    dn_rates_expect(&self->rates, pool->shape.classes, pool->learner.now, probabilities);
}

static void report(dn_member *member, const dn_row *row, dn_target target) {
    const dn_pool_base *pool = member->pool;
    if (has_clock(pool))
        dn_rates_report(&((stack *)member)->rates, pool->shape.classes, pool->learner.now,
                        row->time, target.label);
}

static void teach(stack *self, size_t index, const dn_row *row, const dn_update *update,
                  const float *probabilities) {
    const dn_member *member = &self->member;
    if (!dn_stack_kernels_active()->learn(&self->stackers[index], inputs_of(self, row),
                                          member->pool->shape.classes, dn_class_stride(member),
                                          probabilities, update))
        reset_covariance(self, index);
}

/* The dense members come back with no weight, so a trial disturbs nothing. */
static void end_rest(stack *self) {
    self->stackers[WITH_DENSE] = self->stackers[WITHOUT_DENSE];
    self->stackers[WITH_DENSE].covariance[DN_STACK_DENSE][DN_STACK_DENSE] = DN_STACK_VARIANCE;
    self->losses[WITH_DENSE] = self->losses[WITHOUT_DENSE] = 0.0f;
    self->resting = false;
    self->countdown = TRIAL;
}

static void judge_dense(stack *self, const float likelihoods[STACKERS]) {
    for (size_t i = 0; i < STACKERS; i++) {
        const float loss = 1e-6f - logf(fminf(fmaxf(likelihoods[i], LEAST_PROBABILITY), 1.0f));
        self->losses[i] += (loss - self->losses[i]) / TRIAL_MEMORY;
    }
    if (--self->countdown) return;
    self->resting = self->losses[WITH_DENSE] > (1.0f - LEAST_GAIN) * self->losses[WITHOUT_DENSE] &&
                    self->stackers[WITH_DENSE].weights[DN_STACK_DENSE] < LEAST_WEIGHT &&
                    dn_pool_uses(self->member.pool, DN_POOL_RESTING);
    self->countdown = self->resting ? self->next_rest : TRIAL;
    self->next_rest = self->resting ? dn_min(2 * self->next_rest, LONGEST_REST) : SHORTEST_REST;
}

/* The inputs are those of when the row came, so each earns the weight that it deserves at the delay
 * with which it serves. */
static void learn(dn_member *member, const dn_pass *pass, const dn_update *update, void *pointer) {
    stack *self = (stack *)member;
    stack_workspace *workspace = pointer;
    const size_t index = answering(self, pass->row), label = update->outcome.label;
    if (!pass->fresh) mix(self, index, pass->row, workspace->probabilities);
    teach(self, index, pass->row, update, workspace->probabilities);
    if (!member->pool->shape.fields) return;
    if (((const dn_sparse *)self->sparse)->drifted_at == member->pool->updates + 1) {
        if (self->resting && dn_pool_uses(member->pool, DN_POOL_DENSE_MEMBERS)) end_rest(self);
        for (size_t i = 0; i < STACKERS; i++)
            reset_covariance(self, i);
        return;
    }

    if (index == WITH_DENSE) {
        mix(self, WITHOUT_DENSE, pass->row, workspace->others);
        teach(self, WITHOUT_DENSE, pass->row, update, workspace->others);
        if (!self->resting)
            judge_dense(self, (float[]){workspace->probabilities[label], workspace->others[label]});
    } else if (self->resting && dn_pool_uses(member->pool, DN_POOL_DENSE_MEMBERS)) {
        if (!--self->countdown) end_rest(self);
    }
}

static void serialise(dn_member *member, dn_state *state) {
    stack *self = (stack *)member;
    const float limit = DN_STACK_WEIGHT_LIMIT;
    dn_state_capacity(state, "inputs", DN_STACK_INPUTS);
    for (dn_stacker *stacker = self->stackers; stacker < self->stackers + STACKERS; stacker++) {
        dn_state_within(state, "weights", stacker->weights, DN_STACK_INPUTS, -limit, limit);
        for (size_t i = 0; i < DN_STACK_INPUTS; i++)
            dn_state_within(state, "covariances", stacker->covariance[i], DN_STACK_INPUTS, -1, 1);
    }
    dn_state_bool(state, "resting", &self->resting);
    dn_state_count(state, "countdown", &self->countdown, LONGEST_REST);
    dn_state_count(state, "next_rest", &self->next_rest, LONGEST_REST);
    dn_state_require(state, self->countdown && self->next_rest);
    dn_state_within(state, "losses", self->losses, STACKERS, 0.0f, 10.0f);
    dn_state_enter(state, "rates");
    dn_rates_serialise(&self->rates, member->pool->shape.classes, state);
    dn_state_leave(state);
}

const dn_member_kind dn_class_stack = {
    .name = "stack",
    .tasks = 1 << DN_CLASSIFY,
    .size = sizeof(stack),
    .workspace_size = sizeof(stack_workspace),
    .init = init,
    .needed = needed,
    .move = move,
    .grow = grow,
    .make_workspace = make_workspace,
    .prepare = prepare,
    .skips_dense = skips_dense,
    .combine = combine,
    .advance = advance,
    .report = report,
    .learn = learn,
    .serialise = serialise,
};
