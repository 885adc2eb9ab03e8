/* How a ranker chooses what to show, and with what probability.
 *
 * A candidate's weight rises with its score plus some standard deviations of that score. Positions
 * are filled from the top, each by a draw in proportion to the weights of the candidates that are
 * left (the Plackett-Luce model).
 *
 * How many standard deviations is drawn for each visit. Most visits add one. A few add many, and so
 * try new items even against a strong favourite. A very few ignore the scores, so that every
 * probability has a floor and a log can judge any other policy. */
#include "ranker/ranker.h"

#include <math.h>
#include <string.h>

/* Shares of the visits, and the standard deviations that each adds to a score. The rest of the
 * visits are drawn uniformly. */
static const struct {
    double share, optimism;
} LEVELS[] = {{0.85, 1.0}, {0.12, 2.5}, {0.027, 6.0}};
enum { LEVEL_COUNT = sizeof LEVELS / sizeof *LEVELS };

#define TEMPERATURE 0.07 /* in the leader's standard deviations */
/* In the logarithm of a weight: the last position's candidate lies at most this far below the
 * leader, and no candidate lies more than this far below that one. It bounds the integral's work.
 */
#define WIDEST_GAP 60.0

/* The score that `rank` others are above, for a rank below DN_MOST_SHOWN. */
static double score_at_rank(const double *scores, size_t count, size_t rank) {
    double best[DN_MOST_SHOWN];
    for (size_t i = 0; i <= rank; i++)
        best[i] = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (scores[i] <= best[rank]) continue;
        size_t place = rank;
        for (; place && best[place - 1] < scores[i]; place--)
            best[place] = best[place - 1];
        best[place] = scores[i];
    }
    return best[rank];
}

static void weigh(const dn_score *scores, size_t count, size_t shown, double optimism,
                  double *weights) {
    size_t leader = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] = scores[i].mean + optimism * sqrtf(scores[i].variance);
        if (weights[i] > weights[leader]) leader = i;
    }
    const double top = weights[leader], last = score_at_rank(weights, count, shown - 1);
    const double temperature =
        fmax(TEMPERATURE * sqrtf(scores[leader].variance) + 1e-6, (top - last) / WIDEST_GAP);
    const double lowest = last - WIDEST_GAP * temperature;
    for (size_t i = 0; i < count; i++)
        weights[i] = exp(((weights[i] > lowest ? weights[i] : lowest) - top) / temperature);
}

static double uniform(dn_random *random) {
    return (double)(dn_random_bits(random) >> 11) * 0x1p-53;
}

/* Marks candidates as taken by a negative weight, or unmarks them. */
static void flip(double *weights, const uint32_t *indices, size_t count) {
    for (size_t i = 0; i < count; i++)
        weights[indices[i]] = -weights[indices[i]];
}

static void draw(double *weights, size_t count, size_t shown, dn_random *random,
                 uint32_t *indices) {
    for (size_t position = 0; position < shown; position++) {
        double total = 0.0;
        for (size_t i = 0; i < count; i++)
            if (weights[i] > 0.0) total += weights[i];
        double left = uniform(random) * total;
        for (size_t i = 0; i < count && left >= 0.0; i++) {
            if (weights[i] < 0.0) continue;
            left -= weights[i];
            indices[position] = (uint32_t)i;
        }
        flip(weights, indices + position, 1);
    }
    flip(weights, indices, shown);
}

/* `arrived[n]` is the probability that n candidates have arrived. This adds one more candidate,
 * who is still to come with the probability `waits`. */
static void add_runner(double *arrived, size_t length, double waits) {
    for (size_t n = length - 1; n; n--)
        arrived[n] = arrived[n] * waits + arrived[n - 1] * (1.0 - waits);
    arrived[0] *= waits;
}

/* The draws give the order of a race in which each candidate arrives after an exponential time, at
 * the rate of its weight. A candidate takes position n if just n others arrived before it. For each
 * shown candidate, this adds the density of that event in the logarithm of the time. */
static void add_densities(const double *weights, size_t count, size_t shown,
                          const uint32_t *indices, double time, double *sums) {
    double others[DN_MOST_SHOWN], waits[DN_MOST_SHOWN];
    memset(others, 0, shown * sizeof *others);
    others[0] = 1.0;
    for (size_t i = 0; i < count; i++)
        if (weights[i] * time > 1e-12) add_runner(others, shown, exp(-weights[i] * time));
    for (size_t i = 0; i < shown; i++)
        waits[i] = exp(weights[indices[i]] * time);
    for (size_t position = 0; position < shown; position++) {
        double arrived[DN_MOST_SHOWN];
        memcpy(arrived, others, (position + 1) * sizeof *others);
        for (size_t below = position + 1; below < shown; below++)
            add_runner(arrived, position + 1, waits[below]);
        sums[position] -= weights[indices[position]] * time * waits[position] * arrived[position];
        add_runner(others, shown, waits[position]);
    }
}

/* Writes the probability that `draw` gives each index its position. */
static void find_probabilities(double *weights, size_t count, size_t shown, const uint32_t *indices,
                               double *probabilities) {
    double total = 0.0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    memset(probabilities, 0, shown * sizeof *probabilities);
    if (shown > 1) {
        /* The trapezoid rule. The densities are smooth, so it is good to about six digits. */
        const double step = 0.8 / sqrt((double)shown + 1.0), factor = exp(step);
        const double end = 25.0 / score_at_rank(weights, count, shown - 1);
        flip(weights, indices, shown);
        for (double time = 1e-3 / total; time < end; time *= factor)
            add_densities(weights, count, shown, indices, time, probabilities);
        flip(weights, indices, shown);
        for (size_t i = 0; i < shown; i++)
            probabilities[i] *= step;
    }
    probabilities[0] = weights[indices[0]] / total;
}

void dn_policy_choose(const dn_score *scores, size_t count, size_t shown, dn_random *random,
                      double *weights, uint32_t *indices, double *probabilities) {
    if (random) {
        size_t level = 0;
        for (double left = uniform(random); level < LEVEL_COUNT && left >= LEVELS[level].share;)
            left -= LEVELS[level++].share;
        for (size_t i = 0; i < count; i++)
            weights[i] = 1.0;
        if (level < LEVEL_COUNT) weigh(scores, count, shown, LEVELS[level].optimism, weights);
        draw(weights, count, shown, random, indices);
    }
    for (size_t i = 0; i < shown; i++)
        probabilities[i] = 1.0 / (double)count;
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        double own[DN_MOST_SHOWN];
        weigh(scores, count, shown, LEVELS[level].optimism, weights);
        find_probabilities(weights, count, shown, indices, own);
        for (size_t i = 0; i < shown; i++) /* which leaves the uniform share */
            probabilities[i] += LEVELS[level].share * (fmin(own[i], 1.0) - 1.0 / (double)count);
    }
}
