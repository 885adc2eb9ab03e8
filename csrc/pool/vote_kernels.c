/* All in floats, four columns at a time. */
#include "pool/quad.h"
#include "pool/vote.h"

#define RATE 0.003f
#define EARLY_BOOST 1000.0f /* the rate is 1 + this / (100 + updates) times as high */
#define ENERGY_UPDATES 200.0f
#define LEAST_ENERGY 1e-3f
#define CENTRING 0.5f /* who is heard changes faster than how sure the vote is */
/* Late gradients overshoot, as many point the same way before the first of them has any effect. */
#define LATE_RATE 0.001f
#define LATE_CENTRING 0.1f
#define LATE_EARLY_BOOST 500.0f
#define MOST_ROW_WEIGHT 20.0f

static void take_logarithms(const dn_vote *vote, float *columns) {
    const dn_pool_base *pool = vote->member.pool;
    const size_t classes = pool->shape.classes, count = pool->live_columns,
                 stride = dn_class_stride(&vote->member);
    const float per_floor = (float)classes / DN_VOTE_FLOOR_TIMES_CLASSES;
    for (size_t c = 0; c < classes; c++, columns += stride)
        for (size_t at = 0; at < count; at += 4)
            quad_store(columns + at, quad_log(1.0f + per_floor * quad_load(columns + at)));
}

DN_INLINE float dot(const float *a, const float *b, size_t count) {
    quad sum = quad_load(a + count - 4) * quad_load(b + count - 4);
    for (size_t at = count - 4; at; at -= 4)
        sum += quad_load(a + at - 4) * quad_load(b + at - 4);
    return quad_sum(sum);
}

static float average(const dn_pool_base *pool, float *columns, size_t own, float share) {
    const size_t classes = pool->shape.classes, stride = pool->learner.cache_per_class;
    float largest = 0.0f;
    for (size_t c = 0; c < classes; c++, columns += stride) {
        float sum = quad_sum(quad_load(pool->voting) * quad_load(columns));
        for (size_t i = 4; i < own; i++)
            sum += columns[i];
        columns[own] = share * sum;
        largest = columns[own] > largest ? columns[own] : largest;
    }
    return largest;
}

static void mix(const dn_vote *vote, const float *columns, dn_vote_workspace *workspace) {
    const dn_pool_base *pool = vote->member.pool;
    const size_t classes = pool->shape.classes, stride = dn_class_stride(&vote->member);
    float *const probabilities = workspace->probabilities;
    float largest = -1e30f, total = 0.0f;
    for (size_t c = 0; c < classes; c++) {
        float logit = dot(vote->weights, columns + c * stride, pool->live_columns);
        largest = logit > largest ? logit : largest;
        probabilities[c] = logit;
    }
    for (size_t c = 0; c < classes; c++)
        total += probabilities[c] = quad_exp(quad_splat(probabilities[c] - largest))[0];
    for (size_t c = 0; c < classes; c++)
        probabilities[c] *= 1.0f / total;
}

/* No weight is negative: a member that is reliably wrong, as the short neighbours are when labels
 * take turns, must not be read backwards. */
DN_INLINE void nudge(float *weights, quad change) {
    quad raised = quad_max(quad_load(weights) + change, (quad){0});
    quad_store(weights, -quad_max(-raised, quad_splat(-DN_VOTE_MOST_WEIGHT)));
}

static void learn(dn_vote *vote, const float *columns, const dn_update *update,
                  dn_vote_workspace *workspace) {
    const dn_pool_base *pool = vote->member.pool;
    const size_t count = pool->live_columns, stride = dn_class_stride(&vote->member);
    float *const gradient = workspace->gradient;
    quad voters = {0};
    for (size_t at = 0; at < count; at += 4) {
        quad slope = quad_load(columns + update->outcome.label * stride + at);
        for (size_t c = 0; c < pool->shape.classes; c++)
            slope -= workspace->probabilities[c] * quad_load(columns + c * stride + at);
        quad_store(gradient + at, slope);
        voters += quad_load(pool->voting + at);
    }
    const float per_voter = 1.0f / quad_sum(voters), updates = (float)pool->updates;
    const float common =
        (pool->late ? LATE_CENTRING : CENTRING) * per_voter * dot(pool->voting, gradient, count);
    const float weight = (update->weight < MOST_ROW_WEIGHT ? update->weight : MOST_ROW_WEIGHT) *
                         (update->sampled ? DN_EASY_EVERY : 1);
    for (size_t at = 0; at < count; at += 4)
        quad_store(gradient + at,
                   weight * quad_load(pool->voting + at) * (quad_load(gradient + at) - common));

    float energy = LEAST_ENERGY + per_voter * dot(gradient, gradient, count);
    float rate = 1.0f / (updates < ENERGY_UPDATES ? updates + 1.0f : ENERGY_UPDATES);
    vote->gradient_energy += rate * (energy - vote->gradient_energy);
    float step = (pool->late ? LATE_RATE : RATE) *
                 (1.0f + (pool->late ? LATE_EARLY_BOOST : EARLY_BOOST) / (100.0f + updates)) /
                 __builtin_sqrtf(vote->gradient_energy);
    for (size_t at = 0; at < count; at += 4)
        nudge(vote->weights + at, step * quad_load(gradient + at));
}

DN_DEFINE_KERNELS(dn_vote_kernels) = {
    .average = average, .take_logarithms = take_logarithms, .mix = mix, .learn = learn};
