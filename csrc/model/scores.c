#include "model/scores.h"

#include <math.h>

/* As in `evaluate`. */
#define SMALLEST_PROBABILITY 1e-15

static dn_score_sums *count_label(dn_scores *scores) {
    if (scores->blocks[scores->newest].labels >= DN_SCORE_BLOCK_LABELS) {
        scores->newest = (scores->newest + 1) % DN_SCORE_BLOCKS;
        scores->blocks[scores->newest] = (dn_score_sums){0};
    }
    scores->blocks[scores->newest].labels++;
    return &scores->blocks[scores->newest];
}

void dn_scores_add_class(dn_scores *scores, bool hit, double probability) {
    dn_score_sums *block = count_label(scores);
    block->first += hit;
    probability = probability < 1.0 ? probability : 1.0;
    block->second -=
        logf((float)(probability > SMALLEST_PROBABILITY ? probability : SMALLEST_PROBABILITY));
}

void dn_scores_add_number(dn_scores *scores, double prediction, double target) {
    dn_score_sums *block = count_label(scores);
    double error = fmin(fabs(target - prediction), 1e100), deviation = target - block->mean;
    block->first += error;
    block->second += error * error;
    block->mean += deviation / block->labels;
    block->squared_deviations += deviation * (target - block->mean);
}

dn_score_sums dn_scores_total(const dn_scores *scores) {
    dn_score_sums total = {0};
    /* The oldest block counts for as much as the newest lacks, which makes a thousand labels. */
    double oldest_share = 1.0 - scores->blocks[scores->newest].labels / DN_SCORE_BLOCK_LABELS;
    for (size_t i = 0; i < DN_SCORE_BLOCKS; i++) {
        const dn_score_sums *block = &scores->blocks[i];
        double share = i == (scores->newest + 1) % DN_SCORE_BLOCKS ? oldest_share : 1.0;
        double labels = share * block->labels, gap = block->mean - total.mean;
        if (!(labels > 0.0)) continue;
        total.first += share * block->first;
        total.second += share * block->second;
        total.squared_deviations += share * block->squared_deviations +
                                    gap * gap * total.labels * labels / (total.labels + labels);
        total.labels += labels;
        total.mean += gap * labels / total.labels;
    }
    return total;
}

void dn_scores_serialise(dn_scores *scores, dn_state *state) {
    dn_state_capacity(state, "capacity", DN_SCORE_BLOCKS);
    dn_state_count(state, "newest", &scores->newest, DN_SCORE_BLOCKS - 1);
    for (dn_score_sums *block = scores->blocks; block < scores->blocks + DN_SCORE_BLOCKS; block++) {
        dn_state_doubles(state, "labels", &block->labels, 1);
        dn_state_doubles(state, "first", &block->first, 1);
        dn_state_doubles(state, "second", &block->second, 1);
        dn_state_doubles(state, "mean", &block->mean, 1);
        dn_state_doubles(state, "squared_deviations", &block->squared_deviations, 1);
        dn_state_require(state, block->labels >= 0.0 && block->labels <= DN_SCORE_BLOCK_LABELS &&
                                    block->first >= 0.0 && block->second >= 0.0 &&
                                    fabs(block->mean) <= 1e38);
    }
}
