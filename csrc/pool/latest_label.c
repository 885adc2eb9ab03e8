#include "pool/latest_label.h"

#include <string.h>

typedef struct latest_label {
    dn_member member;
    uint32_t latest[DN_NET_LAGS]; /* as in dn_net_tag */
} latest_label;

static bool init(dn_member *member) {
    member->columns = 1;
    member->idle = !member->pool->settings.latest_labels;
    member->cache.per_row = member->idle ? 0 : DN_NET_LAGS;
    return true;
}

static void prepare(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    for (size_t lag = 0; lag < DN_NET_LAGS; lag++)
        dn_row_cache(member, pass->row)[lag] = (float)((const latest_label *)member)->latest[lag];
}

void dn_latest_labels_of(const dn_member *member, const dn_row *row, uint32_t latest[DN_NET_LAGS]) {
    const float classes = (float)member->pool->shape.classes;
    for (size_t lag = 0; lag < DN_NET_LAGS; lag++) {
        float cached = dn_row_cache(member, row)[lag]; /* it may come from a file */
        latest[lag] = cached >= 1.0f && cached <= classes ? (uint32_t)cached : 0;
    }
}

static void predict(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    const uint32_t last = ((const latest_label *)member)->latest[0];
    if (last && pass->views)
        dn_columns(member, pass->row)[(last - 1) * dn_class_stride(member)] = 1.0f;
}

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                  void *workspace) {
    (void)pass, (void)workspace;
    uint32_t *latest = ((latest_label *)member)->latest;
    memmove(latest + 1, latest, (DN_NET_LAGS - 1) * sizeof *latest);
    latest[0] = update->outcome.label + 1;
}

static void serialise(dn_member *member, dn_state *state) {
    dn_state_indices(state, "latest_labels", ((latest_label *)member)->latest, DN_NET_LAGS,
                     member->idle ? 1 : member->pool->shape.classes + 1);
}

const dn_member_kind dn_latest_label = {
    .tasks = 1 << DN_CLASSIFY,
    .size = sizeof(latest_label),
    .init = init,
    .prepare = prepare,
    .predict = predict,
    .learn = learn,
    .serialise = serialise,
};
