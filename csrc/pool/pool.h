/* The learner behind the stream models: a pool of members under a learned vote.
 *
 *   members.c     the table of members; member.h says what each implements
 *   inputs.h      three views of each dense input
 *   derived.h     dense inputs that members derive from a row
 *   networks.c    networks that differ in learning rate and replay, and a running average of one
 *   neighbours.h  nearest neighbours among recent rows, by a learned distance
 *   events/       the members that learn from tokens and from the clock
 *   budget.c      how a budget of bytes is shared
 *   late/         members that take part only while labels come late
 *   vote.h        the vote */
#ifndef DN_POOL_H
#define DN_POOL_H

#include "model/learner.h"

/* Parts that can be switched off: by a benchmark, to measure what each one earns, and in a model
 * whose file lacks them. */
typedef enum dn_pool_part {
    DN_POOL_DEVIATIONS = 1 << 0,
    DN_POOL_ROOTS = 1 << 1,
    DN_POOL_REPLAY = 1 << 2,
    DN_POOL_AVERAGING = 1 << 3,
    DN_POOL_SHORT_NEIGHBOURS = 1 << 4,
    DN_POOL_LONG_NEIGHBOURS = 1 << 5,
    DN_POOL_RELEVANCE = 1 << 6,
    DN_POOL_RARE_ROWS = 1 << 7,
    DN_POOL_LEARNED_VOTE = 1 << 8,
    DN_POOL_FORGETTING = 1 << 9,
    DN_POOL_RECALL = 1 << 10,
    DN_POOL_NETWORKS = 1 << 11,
    DN_POOL_HISTORY = 1 << 12,
    DN_POOL_LINEAR = 1 << 13,
    DN_POOL_TREES = 1 << 14,
    DN_POOL_TOKENS = 1 << 15,
    DN_POOL_NUMBER_TERMS = 1 << 16,
    DN_POOL_ROW_TERM = 1 << 17,
    DN_POOL_LEARNED_PRIORS = 1 << 18,
    DN_POOL_EMBEDDINGS = 1 << 19,
    DN_POOL_STATISTICS = 1 << 20,
    DN_POOL_RATES = 1 << 21,
    DN_POOL_DENSE_MEMBERS = 1 << 22,
    DN_POOL_RESTING = 1 << 23,
    DN_POOL_SHORTCUTS = 1 << 24,
    DN_POOL_LATE_NEIGHBOURS = 1 << 25,
    DN_POOL_PROPAGATION = 1 << 26,
    DN_POOL_DISCRIMINANT = 1 << 27,
    DN_POOL_LATE_LABELS = 1 << 28,    /* all that changes while labels are late */
    DN_POOL_STEADY_WEIGHTS = 1 << 29, /* one heavy row hardly moves the mean weight */
} dn_pool_part;

typedef struct dn_pool_settings {
    dn_task task;
    uint64_t seed;
    bool balanced;      /* predict as if all classes were equally common */
    bool latest_labels; /* the labels learned last are inputs too */
    unsigned without;   /* a set of dn_pool_part */
    double max_bytes;   /* for the whole model but its waiting rows, or 0 for no budget */
} dn_pool_settings;

dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner);
/* What it takes with a few numbers and categories. No budget below this is of use. */
double dn_pool_least_bytes(const dn_learner *learner);

#endif
