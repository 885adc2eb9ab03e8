#include "pool/dense/archive.h"

#include <math.h>
#include <string.h>

#define ALARM_EVIDENCE 8.0f
#define RECALL_LEAD 7.0f
#define PROMISING_LEAD 1.0f
#define ALLOWANCE 0.02f /* per row, so that the CUSUM of two equal networks returns to 0 */
#define SOFTENING 0.05f /* added to likelihoods, so that no single row decides */

enum {
    TRIAL_ROWS = 200,
    UNPROMISING_ROWS = 6,
    SHORTEST_CONCEPT = 400,
    TIGHT_HALVINGS = 4, /* a budget that halves the buffers this often halves the archive too */
    MOST_COUNTED_ROWS = 1 << 30
};

void dn_archive_move(dn_archive *archive, dn_shape shape, const dn_pool_settings *settings,
                     dn_storage *storage) {
    archive->room = storage->halvings < TIGHT_HALVINGS ? DN_ARCHIVE_NETS : DN_NET_GROUP;
    if (archive->count > archive->room) { /* the latest stay */
        const size_t first = archive->count - archive->room;
        archive->count = archive->room;
        memmove(archive->nets, archive->nets + first, archive->count * sizeof *archive->nets);
        memmove(archive->leads, archive->leads + first, archive->count * sizeof *archive->leads);
    }
    for (size_t i = archive->room; i < DN_ARCHIVE_NETS; i++)
        archive->nets[i] = (dn_net){0}, archive->leads[i] = 0.0f;
    for (size_t i = 0; i < archive->room; i++)
        dn_net_move(&archive->nets[i], i < archive->count ? shape : (dn_shape){0}, settings,
                    storage);
}

void dn_archive_serialise(dn_archive *archive, dn_shape shape, dn_state *state) {
    dn_state_within(state, "evidence", &archive->evidence, 1, 0.0f, ALARM_EVIDENCE);
    dn_state_count(state, "concept_rows", &archive->concept_rows, MOST_COUNTED_ROWS);
    dn_state_count(state, "suspect_rows", &archive->suspect_rows, archive->concept_rows);
    dn_state_count(state, "trial_rows", &archive->trial_rows, TRIAL_ROWS);
    dn_state_capacity(state, "capacity", DN_ARCHIVE_NETS);
    dn_state_count(state, "count", &archive->count, archive->room);
    dn_state_bool(state, "last_is_present", &archive->last_is_present);
    dn_state_require(state, archive->count || !archive->last_is_present);
    dn_state_within(state, "leads", archive->leads, archive->count, 0.0f, 1e6f);
    for (size_t i = 0; i < archive->count; i++)
        dn_net_serialise(&archive->nets[i], shape, state);
}

static float accumulate(float sum, float challenger, float holder) {
    sum += logf((challenger + SOFTENING) / (holder + SOFTENING)) - ALLOWANCE;
    return sum > 0.0f ? sum : 0.0f;
}

static void count_row(dn_archive *archive) {
    archive->concept_rows = dn_min(archive->concept_rows + 1, MOST_COUNTED_ROWS);
    archive->suspect_rows =
        archive->evidence > 0.0f ? dn_min(archive->suspect_rows + 1, archive->concept_rows) : 0;
}

size_t dn_archive_watch(dn_archive *archive, float nimble, float averaged) {
    archive->evidence = accumulate(archive->evidence, nimble, averaged);
    count_row(archive);
    if (archive->evidence <= ALARM_EVIDENCE) return 0;

    size_t ended = archive->concept_rows;
    archive->concept_rows = archive->suspect_rows;
    archive->suspect_rows = 0;
    archive->evidence = 0.0f;
    return ended;
}

void dn_archive_pass_over(dn_archive *archive) {
    archive->evidence = archive->evidence > ALLOWANCE ? archive->evidence - ALLOWANCE : 0.0f;
    count_row(archive);
    archive->trial_rows -= dn_min(archive->trial_rows, 1);
}

static dn_net *move_to_end(dn_archive *archive, size_t index) {
    dn_net net = archive->nets[index];
    for (size_t i = index + 1; i < archive->count; i++)
        archive->nets[i - 1] = archive->nets[i];
    archive->nets[archive->count - 1] = net;
    return &archive->nets[archive->count - 1];
}

void dn_archive_store(dn_archive *archive, dn_shape shape, const dn_net *net, size_t rows) {
    if (rows >= SHORTEST_CONCEPT) {
        /* If this network began as a recalled one, it takes that one's place. */
        if (!archive->last_is_present) {
            if (archive->count < archive->room)
                archive->count++;
            else
                move_to_end(archive, 0);
        }
        dn_net_copy(&archive->nets[archive->count - 1], shape, net);
        memset(archive->leads, 0, sizeof archive->leads);
    }
    archive->last_is_present = false;
    archive->trial_rows = TRIAL_ROWS;
}

const dn_net *dn_archive_try(dn_archive *archive, dn_shape shape, dn_net_row row, float present,
                             dn_net_pass *pass) {
    if (!archive->trial_rows || !archive->count) return NULL;
    archive->trial_rows--;
    const dn_net_row rows[DN_NET_GROUP] = {row, row, row, row};
    /* Groups take turns, which halves the work for a full archive. */
    size_t first = archive->count > DN_NET_GROUP && archive->trial_rows % 2 ? DN_NET_GROUP : 0;
    size_t count = dn_min(DN_NET_GROUP, archive->count - first), best = first;
    dn_net_kernels_active()->forward(archive->nets + first, count, shape, rows, pass);
    for (size_t i = first; i < first + count; i++) {
        float likelihood = dn_loss_likelihood(archive->nets[i].task, row.tag->outcome,
                                              pass->outputs + i - first, DN_NET_GROUP);
        archive->leads[i] = accumulate(archive->leads[i], likelihood, present);
        if (archive->leads[i] > archive->leads[best]) best = i;
    }
    if (archive->leads[best] < PROMISING_LEAD)
        archive->trial_rows -= dn_min(archive->trial_rows, UNPROMISING_ROWS);
    if (archive->leads[best] <= RECALL_LEAD) return NULL;

    memset(archive->leads, 0, sizeof archive->leads);
    archive->last_is_present = true;
    archive->evidence = 0.0f;
    return move_to_end(archive, best);
}
