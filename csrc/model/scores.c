#include "model/scores.h"

#include <math.h>

#include "model/served.h"

/* As in `evaluate`. */
#define SMALLEST_PROBABILITY 1e-15

enum { BLOCK_LABELS = 200, BLOCK_MINORITY_LABELS = 60, BLOCK_MOST_LABELS = 200000 };
enum { MOST_LEAD = 100 }; /* a class that becomes the commonest takes over this soon */

/* How full a block is, from 0 to 1. */
static inline double progress(const dn_score_sums *block) {
    double labels = block->labels / BLOCK_LABELS;
    double minority = block->minority_labels / BLOCK_MINORITY_LABELS;
    double both = labels < minority ? labels : minority, most = block->labels / BLOCK_MOST_LABELS;
    return both > most ? both : most;
}

static dn_score_sums *count_label(dn_scores *scores, bool is_minority, double weight) {
    dn_score_sums *block = &scores->blocks[scores->newest];
    if (block->labels >= BLOCK_LABELS && progress(block) >= 1.0) {
        scores->newest = (scores->newest + 1) % DN_SCORE_BLOCKS;
        block = &scores->blocks[scores->newest];
        *block = (dn_score_sums){0};
    }
    block->labels++;
    block->minority_labels += is_minority;
    block->weight += weight;
    return block;
}

void dn_scores_add_label(dn_scores *scores, uint32_t label, double weight, int32_t predicted,
                         const double *probabilities, size_t classes) {
    if (!scores->lead) scores->majority = label;
    bool is_minority = label != scores->majority;
    scores->lead = is_minority ? scores->lead - 1 : scores->lead + (scores->lead < MOST_LEAD);

    dn_score_sums *block = count_label(scores, is_minority, weight);
    double given = label < classes ? probabilities[label] : 0.0;
    given = given > 1.0 ? 1.0 : given > SMALLEST_PROBABILITY ? given : SMALLEST_PROBABILITY;
    block->hits += predicted == (int32_t)label ? weight : 0.0;
    block->log_loss -= weight * logf((float)given);
    if (label > 1 || classes > 2) return;
    double probability = classes == 2 ? probabilities[1] : 0.0;
    block->probability += weight * probability;
    block->by_odds[label][dn_odds_bin(probability, 2, DN_SCORE_BINS)] += (float)weight;
}

void dn_scores_add_target(dn_scores *scores, double target, double weight, double prediction) {
    dn_score_sums *block = count_label(scores, true, weight);
    double error = fmin(fabs(target - prediction), 1e100), deviation = target - block->mean;
    block->absolute += weight * error;
    block->squared += weight * error * error;
    block->mean += deviation * (weight / block->weight);
    block->squared_deviations += weight * deviation * (target - block->mean);
}

static void add_block(dn_score_sums *total, const dn_score_sums *block, double share) {
    double weight = share * block->weight, gap = block->mean - total->mean;
    if (!(weight > 0.0)) return;
    total->labels += share * block->labels;
    total->hits += share * block->hits;
    total->log_loss += share * block->log_loss;
    total->probability += share * block->probability;
    total->absolute += share * block->absolute;
    total->squared += share * block->squared;
    total->squared_deviations += share * block->squared_deviations +
                                 gap * gap * total->weight * weight / (total->weight + weight);
    total->weight += weight;
    total->mean += gap * weight / total->weight;
    for (size_t label = 0; label < 2; label++)
        for (size_t bin = 0; bin < DN_SCORE_BINS; bin++)
            total->by_odds[label][bin] += (float)share * block->by_odds[label][bin];
}

void dn_scores_total(const dn_scores *scores, dn_score_sums *total) {
    *total = (dn_score_sums){0};
    /* The oldest block fades as the newest fills, so the window slides without jumps. */
    size_t oldest = (scores->newest + 1) % DN_SCORE_BLOCKS;
    double oldest_share = 1.0 - progress(&scores->blocks[scores->newest]);
    for (size_t i = 0; i < DN_SCORE_BLOCKS; i++)
        add_block(total, &scores->blocks[i], i == oldest ? oldest_share : 1.0);
}

static void serialise_sum(dn_state *state, const char *name, double *sum, double most) {
    dn_state_doubles(state, name, sum, 1);
    dn_state_require(state, *sum >= 0.0 && *sum <= most);
}

void dn_scores_serialise(dn_scores *scores, dn_state *state) {
    dn_state_count(state, "newest", &scores->newest, DN_SCORE_BLOCKS - 1);
    dn_state_count(state, "majority", &scores->majority, UINT32_MAX);
    dn_state_count(state, "lead", &scores->lead, MOST_LEAD);
    for (dn_score_sums *block = scores->blocks; block < scores->blocks + DN_SCORE_BLOCKS; block++) {
        serialise_sum(state, "labels", &block->labels, BLOCK_MOST_LABELS);
        serialise_sum(state, "minority_labels", &block->minority_labels, BLOCK_MOST_LABELS);
        serialise_sum(state, "weight", &block->weight, 1e30);
        serialise_sum(state, "hits", &block->hits, 1e30);
        serialise_sum(state, "log_loss", &block->log_loss, 1e32);
        serialise_sum(state, "probability", &block->probability, 1e30);
        serialise_sum(state, "absolute", &block->absolute, 1e130);
        serialise_sum(state, "squared", &block->squared, 1e230);
        dn_state_doubles(state, "mean", &block->mean, 1);
        dn_state_doubles(state, "squared_deviations", &block->squared_deviations, 1);
        dn_state_require(state, fabs(block->mean) <= 1e38);
        for (size_t label = 0; label < 2; label++)
            dn_state_within(state, "by_odds", block->by_odds[label], DN_SCORE_BINS, 0.0f, 1e30f);
    }
}
