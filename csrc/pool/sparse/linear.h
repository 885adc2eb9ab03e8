/* The sparse member's linear model, for its kernel file only.
 *
 * A term's effect is the sum of four parts that drift back to 0 at different rates, one in each
 * lane of a quad. Each part has a Gaussian belief, updated by a Kalman filter that keeps only the
 * diagonal, so a new term learns at once and a well-known one stays put. The width of each prior is
 * learned per group: that is how the model finds which features matter, and how fast they change.
 */
#ifndef DN_EVENTS_LINEAR_H
#define DN_EVENTS_LINEAR_H

#include "pool/sparse/maths.h"
#include "pool/sparse/terms.h"

#define DRIFT_RATES ((quad){1e-6f, 5e-5f, 2e-3f, 1e-2f}) /* per update */
#define CAUTION 0.1f                                     /* how far uncertain log-odds shrink */
#define DOUBT 0.1f         /* the share of its certainty that a term keeps through a drift */
#define LONGEST_MOVE 20.0f /* of the log-odds, in one update */
#define LEAST_CURVATURE 1e-3f
#define SCALE_RATE 0.2f
#define SCALE_FORGETTING 1e-4f
/* The share of the variance's gradient that a scale follows. With all of it, scales suffer for the
 * correlations that the filter ignores. */
#define VARIANCE_SHARE 0.1f

/* The share of each part that is left since the term was last learned. */
DN_INLINE quad retention(const dn_sparse *self, const dn_slot *slot) {
    const dn_pool_base *pool = self->member.pool;
    const float age = (float)((uint32_t)pool->updates - slot->stamp);
    return 1.0f / (1.0f + DRIFT_RATES * age);
}

/* Less than 1 if the term was last learned before the latest drift. */
DN_INLINE float sureness(const dn_sparse *self, const dn_slot *slot) {
    const uint64_t updates = self->member.pool->updates;
    return (uint32_t)updates - slot->stamp > updates - self->drifted_at ? DOUBT : 1.0f;
}

DN_INLINE void linear_add_block(const dn_sparse *self, const dn_terms *terms, size_t count,
                                dn_sparse_output *outputs) {
    quad prior = {0}, parts = {0}, known = {0}; /* the last two for the first output */
    for (const dn_term *term = terms->block; term < terms->block + terms->count; term++) {
        quad x = term->linear * quad_load(term->group->scale);
        prior += x * x;
        if (!term->slot) continue;
        x *= retention(self, term->slot);
        const dn_belief *beliefs = dn_table_beliefs(&self->table, term->slot);
        parts += x * quad_load(beliefs->mean);
        const quad square = x * x * sureness(self, term->slot);
        known += square * quad_load(beliefs->certainty);
        for (size_t i = 1; i < count; i++) {
            quad_add(outputs[i].parts, x * quad_load(beliefs[i].mean));
            quad_add(outputs[i].variance, -square * quad_load(beliefs[i].certainty));
        }
    }
    quad_add(outputs->parts, parts);
    quad_add(outputs->variance, -known);
    for (size_t i = 0; i < count; i++)
        quad_add(outputs[i].variance, prior);
}

DN_INLINE float variance_of(const dn_sparse_output *output) {
    return at_least(quad_sum(quad_load(output->variance)), 0.0f);
}

DN_INLINE quad linear_parts(const dn_sparse_output *output, dn_task task) {
    quad parts = quad_load(output->parts);
    if (task == DN_CLASSIFY) parts /= __builtin_sqrtf(1.0f + CAUTION * variance_of(output));
    return quad_clamp(parts, -DN_SCORE_LIMIT, DN_SCORE_LIMIT);
}

/* From the loss's negative gradient and its curvature in the output's score. */
DN_INLINE void linear_plan(dn_sparse_output *output, float residual, float curvature) {
    const float variance = variance_of(output);
    const float damping = at_least(curvature, __builtin_fabsf(residual) * (1.0f / LONGEST_MOVE));
    output->pull = residual / (1.0f + damping * variance);
    output->gain = curvature / (1.0f + curvature * variance);
}

/* Gives the term's share of the gradient in the logarithm of its group's scale. */
DN_INLINE quad linear_learn_term(const dn_sparse *self, const dn_term *term, size_t count,
                                 const dn_sparse_output *outputs) {
    const quad x = term->linear * quad_load(term->group->scale), kept = retention(self, term->slot);
    dn_belief *beliefs = dn_table_beliefs(&self->table, term->slot);
    const float sure = sureness(self, term->slot);
    quad gradient = {0};
    for (size_t i = 0; i < count; i++) {
        const float pull = outputs[i].pull, gain = outputs[i].gain;
        const quad mean = kept * quad_load(beliefs[i].mean);
        const quad certainty = sure * kept * kept * quad_load(beliefs[i].certainty);
        const quad reach = x * (1.0f - certainty);
        gradient += pull * mean + VARIANCE_SHARE * (pull * pull - gain) * reach;
        quad_store(beliefs[i].mean, quad_clamp(without_denormals(mean + pull * reach),
                                               -DN_WEIGHT_LIMIT, DN_WEIGHT_LIMIT));
        quad_store(beliefs[i].certainty,
                   quad_min(without_denormals(certainty + gain * reach * reach), quad_splat(1.0f)));
    }
    return x * gradient;
}

DN_INLINE void linear_learn_scale(dn_group *group, quad gradient) {

    gradient = quad_clamp(gradient, -1e3f, 1e3f);
    quad energy = quad_load(group->energy);
    energy += gradient * gradient + SCALE_FORGETTING * (1.0f - energy);
    quad_store(group->energy, energy);
    quad scale = quad_load(group->scale) * (1.0f + SCALE_RATE * gradient / quad_sqrt(energy));
    quad_store(group->scale, quad_clamp(scale, DN_LEAST_SCALE, DN_MOST_SCALE));
}

#endif
