/* The members that serve regression alone, in the order in which they run:
 *
 *   targets.c   scales the target, and guards against wild ones
 *   history.c   derives inputs from the latest targets and the time of day
 *   categories.c  derives inputs from what the sparse member knows
 *   linear.c    recursive least squares
 *   boosting.c  boosted trees on what the linear member leaves
 *   vote.c      weighs every member's output
 *   errors.c    predicts how far off the vote will be on this row */
#ifndef DN_REGRESSION_MEMBERS_H
#define DN_REGRESSION_MEMBERS_H

#include "pool/regression/targets.h"

/* The first column of dn_history is the latest target. */
extern const dn_member_kind dn_history, dn_linear, dn_boosting, dn_value_vote, dn_errors;

/* A member's first output for the row, or 0 if the pool lacks the member. */
static inline float dn_first_output(const dn_member *member, const dn_row *row) {
    return member ? dn_clipped(dn_columns(member, row)[0], DN_OUTCOME_LIMIT) : 0.0f;
}

/* Moves a running mean, which never sinks among the denormals. */
static inline void dn_follow(float *mean, float value, float rate) {
    *mean += rate * (value - *mean);
    if (fabsf(*mean) < 1e-15f) *mean = 0.0f;
}

/* How far the members' outputs lay from the vote's, on average, in spreads. */
float dn_value_vote_disagreement(const dn_member *vote, const dn_row *row);

#endif
