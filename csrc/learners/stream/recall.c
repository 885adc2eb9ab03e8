#include "learners/stream/recall.h"

#include <math.h>
#include <string.h>

#define ALARM_EVIDENCE 8.0f
#define RECALL_LEAD 7.0f
#define ALLOWANCE 0.02f /* per row, so that equals drift back to 0 */
#define SOFTENING 0.05f /* added to probabilities, so that no single row decides */

enum { TRIAL_ROWS = 200, SHORTEST_CONCEPT = 400, MOST_COUNTED_ROWS = 1 << 30 };

void dn_recall_move(dn_recall *recall, dn_shape shape, bool latest_labels, dn_storage *storage) {
    for (size_t i = 0; i < DN_RECALL_MEMBERS; i++)
        dn_net_move(&recall->members[i], i < recall->count ? shape : (dn_shape){0}, latest_labels,
                    storage);
    dn_net_pass_move(&recall->pass, storage);
}

void dn_recall_serialise(dn_recall *recall, dn_shape shape, dn_state *state) {
    dn_state_within(state, "evidence", &recall->evidence, 1, 0.0f, ALARM_EVIDENCE);
    dn_state_count(state, "concept_rows", &recall->concept_rows, MOST_COUNTED_ROWS);
    dn_state_count(state, "suspect_rows", &recall->suspect_rows, recall->concept_rows);
    dn_state_count(state, "trial_rows", &recall->trial_rows, TRIAL_ROWS);
    dn_state_capacity(state, "capacity", DN_RECALL_MEMBERS);
    dn_state_count(state, "count", &recall->count, DN_RECALL_MEMBERS);
    dn_state_bool(state, "last_is_present", &recall->last_is_present);
    dn_state_require(state, recall->count || !recall->last_is_present);
    dn_state_within(state, "leads", recall->leads, recall->count, 0.0f, 1e6f);
    for (size_t i = 0; i < recall->count; i++)
        dn_net_serialise(&recall->members[i], shape, state);
}

static float accumulate(float sum, float challenger, float holder) {
    sum += logf((challenger + SOFTENING) / (holder + SOFTENING)) - ALLOWANCE;
    return sum > 0.0f ? sum : 0.0f;
}

size_t dn_recall_watch(dn_recall *recall, float nimble, float averaged) {
    recall->evidence = accumulate(recall->evidence, nimble, averaged);
    recall->concept_rows = dn_min(recall->concept_rows + 1, MOST_COUNTED_ROWS);
    recall->suspect_rows =
        recall->evidence > 0.0f ? dn_min(recall->suspect_rows + 1, recall->concept_rows) : 0;
    if (recall->evidence <= ALARM_EVIDENCE) return 0;

    size_t ended = recall->concept_rows;
    recall->concept_rows = recall->suspect_rows;
    recall->suspect_rows = 0;
    recall->evidence = 0.0f;
    return ended;
}

static dn_net *move_to_end(dn_recall *recall, size_t index) {
    dn_net member = recall->members[index];
    for (size_t i = index + 1; i < recall->count; i++)
        recall->members[i - 1] = recall->members[i];
    recall->members[recall->count - 1] = member;
    return &recall->members[recall->count - 1];
}

void dn_recall_store(dn_recall *recall, dn_shape shape, const dn_net *net, size_t rows) {
    if (rows >= SHORTEST_CONCEPT) {
        /* A recalled member is replaced by what became of it. */
        if (!recall->last_is_present) {
            if (recall->count < DN_RECALL_MEMBERS)
                recall->count++;
            else
                move_to_end(recall, 0);
        }
        dn_net_copy(&recall->members[recall->count - 1], shape, net);
        memset(recall->leads, 0, sizeof recall->leads);
    }
    recall->last_is_present = false;
    recall->trial_rows = TRIAL_ROWS;
}

const dn_net *dn_recall_try(dn_recall *recall, dn_shape shape, dn_net_row row, float present) {
    if (!recall->trial_rows || !recall->count) return NULL;
    recall->trial_rows--;
    const dn_net_row rows[DN_NET_GROUP] = {row, row, row, row};
    const float *of_label = recall->pass.probabilities + row.tag->label * DN_NET_GROUP;
    /* Groups take turns, which halves the work for a full archive. */
    size_t first = recall->count > DN_NET_GROUP && recall->trial_rows % 2 ? DN_NET_GROUP : 0;
    size_t count = dn_min(DN_NET_GROUP, recall->count - first), best = first;
    dn_net_kernels_active()->forward(recall->members + first, count, shape, rows, &recall->pass);
    for (size_t i = first; i < first + count; i++) {
        recall->leads[i] = accumulate(recall->leads[i], of_label[i - first], present);
        if (recall->leads[i] > recall->leads[best]) best = i;
    }
    if (recall->leads[best] <= RECALL_LEAD) return NULL;

    memset(recall->leads, 0, sizeof recall->leads);
    recall->last_is_present = true;
    recall->evidence = 0.0f;
    return move_to_end(recall, best);
}
