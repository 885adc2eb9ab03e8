#include "pool/sparse/pairs.h"

#include <math.h>

#define PASS_MARK 4.0f      /* in standard errors */
#define TRIAL_LENGTH 500.0f /* 2,000 rows of two even classes, and more of a rare one */
#define USELESS_SCALE 0.08f /* a prior narrower than this, in log odds, does nothing */
#define WEAK_SCALE 0.2f /* and one narrower than this gives way to a pair that has just passed */
#define MOST_RESIDUAL 4.0f
#define SUM_LIMIT 1e30f

enum { REVIEW_EVERY = 16, DRAWS = 4 };

static const dn_term *term_of(const dn_terms *terms, const dn_term_places *places, size_t source) {
    const size_t place = places->of_source[source];
    return place < terms->count && terms->block[place].source == source ? terms->block + place
                                                                        : NULL;
}

void dn_pairs_add_terms(const dn_pairs *pairs, dn_terms *terms, dn_term_places *places) {
    for (size_t i = 0; i < terms->count; i++)
        places->of_source[terms->block[i].source] = (uint16_t)i;
    for (size_t i = 0; i < DN_MOST_PAIRS; i++) {
        if (!pairs->used[i].sources[0]) continue;
        const dn_term *a = term_of(terms, places, pairs->used[i].sources[0]);
        const dn_term *b = term_of(terms, places, pairs->used[i].sources[1]);
        if (a && b) dn_term_set_pair(&terms->block[terms->count++], a, b, DN_SOURCE_PAIRS + i);
    }
}

static void add_to_trial(dn_trial *trial, const dn_terms *terms, const dn_term_places *places,
                         float residual) {
    const dn_term *a = term_of(terms, places, trial->pair.sources[0]);
    const dn_term *b = term_of(terms, places, trial->pair.sources[1]);
    trial->information += residual * residual;
    if (!a || !b) return;
    /* The sign keeps values that share a bin from adding up to a main effect. */
    const uint64_t mixed = (a->hash ^ b->hash) * DN_HASH_MULTIPLIER;
    float *bin = &trial->bins[(mixed >> 32) % DN_TRIAL_BINS];
    const float value =
        residual * a->embedded * b->embedded * (1.0f - 2.0f * (float)(int)(mixed >> 63));
    const float product = value * *bin;
    trial->score += product;
    trial->variance += product * product;
    *bin += value;
}

static bool is_known(const dn_pairs *pairs, dn_pair pair) {
    bool known = false;
    for (size_t i = 0; i < DN_MOST_PAIRS; i++)
        known |= !memcmp(&pairs->used[i], &pair, sizeof pair);
    for (size_t i = 0; i < pairs->trial_count; i++)
        known |= !memcmp(&pairs->trials[i].pair, &pair, sizeof pair);
    return known;
}

/* Gives two sources of the row that are neither in use nor on trial, or zeros if it finds none. */
static dn_pair draw_pair(const dn_pairs *pairs, const dn_terms *terms, dn_random *random) {
    for (size_t draw = 0; draw < DRAWS; draw++) {
        const dn_term *a = terms->block + dn_random_below(random, (uint32_t)terms->count);
        const dn_term *b = terms->block + dn_random_below(random, (uint32_t)terms->count);
        const dn_pair pair = {{dn_min(a->source, b->source), dn_max(a->source, b->source)}};
        if (a->is_single && b->is_single && a->source != b->source && !is_known(pairs, pair))
            return pair;
    }
    return (dn_pair){0};
}

static float width_of(const dn_prior *prior) {
    float sum = 0.0f;
    for (size_t i = 0; i < DN_TIME_SCALES; i++)
        sum += prior->scale[i] * prior->scale[i];
    return sqrtf(sum);
}

/* A pair that has passed takes a free place, or that of the weakest pair if that is weak enough. */
static void use_pair(dn_pairs *pairs, dn_pair pair, dn_prior *priors) {
    size_t place = DN_MOST_PAIRS;
    float weakest = WEAK_SCALE;
    for (size_t i = 0; i < DN_MOST_PAIRS; i++) {
        const float width = pairs->used[i].sources[0] ? width_of(&priors[i]) : 0.0f;
        if (width < weakest) weakest = width, place = i;
    }
    if (place == DN_MOST_PAIRS) return;
    pairs->used[place] = pair;
    priors[place] = DN_FIRST_PRIOR;
}

void dn_pairs_learn(dn_pairs *pairs, const dn_terms *terms, const dn_term_places *places,
                    float residual, uint64_t updates, dn_prior *priors, dn_random *random) {
    residual = fabsf(residual) < MOST_RESIDUAL ? residual : copysignf(MOST_RESIDUAL, residual);
    if (fabsf(residual) > 1e-6f)
        for (size_t i = 0; i < pairs->trial_count; i++)
            if (pairs->trials[i].pair.sources[0])
                add_to_trial(&pairs->trials[i], terms, places, residual);
    if (updates % REVIEW_EVERY || !pairs->trial_count) return;

    const uint64_t review = updates / REVIEW_EVERY;
    if (width_of(&priors[DN_SOURCE_PAIRS + review % DN_MOST_PAIRS]) < USELESS_SCALE)
        pairs->used[review % DN_MOST_PAIRS] = (dn_pair){0};
    dn_trial *trial = &pairs->trials[review % pairs->trial_count];
    const bool passed = trial->score > PASS_MARK * sqrtf(trial->variance);
    if (passed) use_pair(pairs, trial->pair, priors + DN_SOURCE_PAIRS);
    if (passed || trial->information > TRIAL_LENGTH || !trial->pair.sources[0]) {
        trial->pair = (dn_pair){0};
        *trial = (dn_trial){.pair = draw_pair(pairs, terms, random)};
    }
}

void dn_pairs_serialise(dn_pairs *pairs, size_t sources, dn_state *state) {
    for (size_t i = 0; i < DN_MOST_PAIRS; i++)
        dn_state_indices(state, "used", pairs->used[i].sources, 2, sources);
    for (dn_trial *trial = pairs->trials; trial < pairs->trials + pairs->trial_count; trial++) {
        dn_state_indices(state, "on_trial", trial->pair.sources, 2, sources);
        if (!trial->pair.sources[0]) continue;
        dn_state_within(state, "scores", &trial->score, 1, -SUM_LIMIT, SUM_LIMIT);
        dn_state_within(state, "variances", &trial->variance, 1, 0.0f, SUM_LIMIT);
        dn_state_within(state, "information", &trial->information, 1, 0.0f, SUM_LIMIT);
        dn_state_within(state, "bins", trial->bins, DN_TRIAL_BINS, -1e12f, 1e12f);
    }
}
