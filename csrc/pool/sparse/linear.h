/* A Bayesian linear model over a table of terms, for kernel files only.
 *
 * A term's effect is the sum of four parts that drift back to 0 at different rates, one in each
 * lane of a quad. Each part has a Gaussian belief, updated by a Kalman filter that keeps only the
 * diagonal, so a new term learns at once and a well-known one stays put. The width of each prior is
 * learned per source: that is how the model finds which features matter, and how fast they change.
 */
#ifndef DN_SPARSE_LINEAR_H
#define DN_SPARSE_LINEAR_H

#include "model/target.h"
#include "pool/sparse/maths.h"
#include "pool/sparse/terms.h"

#define DRIFT_RATES ((quad){1e-6f, 5e-5f, 2e-3f, 1e-2f}) /* per update, at full pace */
#define CAUTION 0.1f                                     /* how far uncertain log-odds shrink */
#define DOUBT 0.1f         /* the share of its certainty that a term keeps through a drift */
#define LONGEST_MOVE 20.0f /* of the log-odds, in one update */
#define LEAST_CURVATURE 1e-3f
#define SCALE_RATE 0.2f
#define SCALE_FORGETTING 1e-4f
/* The share of the variance's gradient that a scale follows. With all of it, scales suffer for the
 * correlations that the filter ignores. */
#define VARIANCE_SHARE 0.1f

/* The model as it stands at one update. */
typedef struct linear_model {
    const dn_table *table;
    dn_prior *priors;     /* by source */
    uint32_t now;         /* the count of updates, modulo 2^32 */
    uint32_t since_drift; /* in updates */
    float pace;           /* of drift and forgetting, up to 1 */
} linear_model;

/* The share of each part that is left since the term was last learned. */
DN_INLINE quad retention(linear_model model, const dn_slot *slot) {
    return 1.0f / (1.0f + (DRIFT_RATES * model.pace) * (float)(model.now - slot->stamp));
}

/* Less than 1 if the term was last learned before the latest drift. */
DN_INLINE float certainty_kept(linear_model model, const dn_slot *slot) {
    return model.now - slot->stamp > model.since_drift ? DOUBT : 1.0f;
}

/* Adds the terms' means and variances to those of `count` outputs. */
DN_INLINE void linear_add(linear_model model, const dn_term *terms, size_t term_count, size_t count,
                          dn_sparse_output *outputs) {
    quad prior = {0}, parts = {0}, known = {0}; /* the last two for the first output */
    for (const dn_term *term = terms; term < terms + term_count; term++) {
        quad x = term->linear * quad_load(model.priors[term->source].scale);
        prior += x * x;
        if (!term->slot) continue;
        x *= retention(model, term->slot);
        const dn_belief *beliefs = dn_table_beliefs(model.table, term->slot);
        parts += x * quad_load(beliefs->mean);
        const quad square = x * x * certainty_kept(model, term->slot);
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
    return dn_at_least(quad_sum(quad_load(output->variance)), 0.0f);
}

DN_INLINE quad linear_parts(const dn_sparse_output *output, dn_task task) {
    quad parts = quad_load(output->parts);
    if (task == DN_CLASSIFY) parts /= __builtin_sqrtf(1.0f + CAUTION * variance_of(output));
    return quad_clamp(parts, -DN_SCORE_LIMIT, DN_SCORE_LIMIT);
}

/* From the loss's negative gradient and its curvature in the output's score. */
DN_INLINE void linear_plan(dn_sparse_output *output, float residual, float curvature) {
    const float variance = variance_of(output);
    const float damping = dn_at_least(curvature, __builtin_fabsf(residual) * (1.0f / LONGEST_MOVE));
    output->pull = residual / (1.0f + damping * variance);
    output->gain = curvature / (1.0f + curvature * variance);
}

DN_INLINE void count_use(dn_slot *slot) {
    slot->count = dn_at_most(slot->count + 1.0f, DN_COUNT_LIMIT);
}

/* Moves a term that has a slot, and marks it as learned. Gives its share of the gradient in the
 * logarithm of its prior's scale. */
DN_INLINE quad linear_learn_term(linear_model model, const dn_term *term, size_t count,
                                 const dn_sparse_output *outputs) {
    dn_slot *slot = term->slot;
    dn_belief *beliefs = dn_table_beliefs(model.table, slot);
    const quad x = term->linear * quad_load(model.priors[term->source].scale);
    const quad kept = retention(model, slot);
    const float sure = certainty_kept(model, slot);
    count_use(slot);
    slot->stamp = model.now;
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

DN_INLINE void linear_learn_scale(dn_prior *prior, quad gradient, float pace) {
    gradient = quad_clamp(gradient, -1e3f, 1e3f);
    quad energy = quad_load(prior->energy);
    energy += gradient * gradient + pace * SCALE_FORGETTING * (1.0f - energy);
    quad_store(prior->energy, energy);
    quad scale = quad_load(prior->scale) * (1.0f + SCALE_RATE * gradient / quad_sqrt(energy));
    quad_store(prior->scale, quad_clamp(scale, DN_LEAST_SCALE, DN_MOST_SCALE));
}

/* Moves the terms that have slots, and then the priors, whose gradient is multiplied by a factor.
 * In one loop, each step would wait for the divisions of the one before. */
DN_INLINE void linear_learn(linear_model model, const dn_term *terms, size_t term_count,
                            size_t count, const dn_sparse_output *outputs, float prior_factor) {
    if (!prior_factor) {
        for (const dn_term *term = terms; term < terms + term_count; term++)
            if (term->slot) linear_learn_term(model, term, count, outputs);
        return;
    }
    quad gradients[DN_MOST_TERMS], gradient = {0};
    uint16_t sources[DN_MOST_TERMS];
    size_t runs = 0;
    for (const dn_term *term = terms, *end = terms + term_count; term < end; term++) {
        if (term->slot) gradient += linear_learn_term(model, term, count, outputs);
        if (term + 1 < end && term[1].source == term->source) continue;
        sources[runs] = term->source, gradients[runs++] = gradient;
        gradient = (quad){0};
    }
    for (size_t i = 0; i < runs; i++)
        linear_learn_scale(&model.priors[sources[i]], prior_factor * gradients[i], model.pace);
}

/* Makes a slot for a term that had none, and moves it. That may end the slot of another term.
 * Returns whether it did. */
DN_INLINE bool linear_learn_new(linear_model model, dn_term *term, size_t count,
                                const dn_sparse_output *outputs) {
    term->slot = dn_table_enter((dn_table *)model.table, term->hash, model.now);
    if (!term->slot || term->slot->count) return false;
    term->slot->parents = term->parents;
    linear_learn_term(model, term, count, outputs);
    return true;
}

#endif
