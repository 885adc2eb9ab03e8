/* Label propagation (Zhu and Ghahramani, 2002) through the rows that wait for their labels.
 *
 * Each row is linked to its nearest few among the rows just before it, labelled or not. A class's
 * probability is the chance that a walk along the links first meets a label of that class. So a
 * class is followed as it drifts, a short step at a time. Links only lead back, and one pass from
 * the newest row to the oldest gives the walk's exact outcome. No prediction is ever fed back. */
#include <string.h>

#include "pool/late/late.h"
#include "pool/neighbours.h"

enum {
    NEAR_ROWS = DN_NEIGHBOUR_BLOCK, /* the longest link */
    KEPT_ROWS = 512,                /* the longest walk */
    LINKS = 3,
    NUMBERS = 1 << 24, /* rows are numbered modulo this, to fit a float */
};

#define NEGLIGIBLE 1e-3f /* a chance that is not worth following */

typedef struct node {
    uint32_t steps[LINKS]; /* how many rows back each link leads */
    float chances[LINKS];
    uint32_t label; /* 1 + the label, or 0 while there is none */
} node;

typedef struct propagation {
    dn_neighbours near;          /* the latest rows; their outcomes mean nothing */
    const dn_neighbours *metric; /* the member whose relevance measures the links */
    node *nodes;                 /* a row's is at its number modulo KEPT_ROWS */
    size_t next;                 /* the number of the row to come */
} propagation;

typedef struct propagation_workspace {
    dn_search search;
    node node;
    float chances[KEPT_ROWS + NEAR_ROWS + 1]; /* by rows back; zeros between walks */
} propagation_workspace;

static bool init(dn_member *member) {
    ((propagation *)member)->near.design =
        (dn_neighbours_design){.sees_deviations = true,
                               .fewest_slots = NEAR_ROWS,
                               .most_slots = NEAR_ROWS,
                               .most_features = DN_LATE_MOST_FEATURES,
                               .ageing = 0.05f,
                               .squarings = 4};
    member->columns = 1;
    member->cache.per_row = 1; /* 1 + the row's number */
    return dn_late_is_wanted(member, DN_POOL_PROPAGATION);
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    dn_neighbours_move(member, shape, storage);
    DN_KEEP(storage, ((propagation *)member)->nodes, KEPT_ROWS);
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    dn_neighbours_grow(member, before, after);
    ((propagation *)member)->metric =
        (const dn_neighbours *)dn_pool_member(member->pool, &dn_short_neighbours);
}

static node *node_back(const propagation *self, size_t rows) {
    return &self->nodes[(self->next - rows) % KEPT_ROWS];
}

/* Makes the row's node, from the strongest of its voters. */
static void link_row(const propagation *self, const float *views,
                     propagation_workspace *workspace) {
    dn_neighbours near = self->near;
    near.whole_relevance = self->metric->whole_relevance;
    near.relevance_unit = self->metric->relevance_unit;
    dn_search *search = &workspace->search;
    dn_neighbours_kernels_active()->find(&near, views, NEAR_ROWS, search);
    node made = {0};
    float total = 0.0f;
    for (size_t link = 0; link < dn_min(LINKS, near.count); link++) {
        size_t best = 0;
        for (size_t i = 1; i < DN_NEIGHBOUR_VOTERS; i++)
            best = search->votes[i] > search->votes[best] ? i : best;
        made.steps[link] = (uint32_t)((near.next - 1 - search->voters[best]) % NEAR_ROWS + 1);
        total += made.chances[link] = search->votes[best];
        search->votes[best] = 0.0f;
    }
    for (size_t link = 0; link < LINKS && total; link++)
        made.chances[link] /= total;
    workspace->node = made;
}

/* Passes a chance on along a node's links, and returns how far back they lead. */
static size_t follow(const node *from, size_t back, float chance, float *chances) {
    size_t furthest = back;
    for (size_t link = 0; link < LINKS; link++) {
        chances[back + from->steps[link]] += chance * from->chances[link];
        furthest = dn_max(furthest, back + from->steps[link]);
    }
    return furthest;
}

static void predict(const dn_member *member, const dn_pass *pass, void *pointer) {
    const propagation *self = (const propagation *)member;
    propagation_workspace *workspace = pointer;
    float *chances = workspace->chances, *outputs = dn_columns(member, pass->row);
    *dn_row_cache(member, pass->row) = (float)(self->next + 1);
    link_row(self, pass->views, workspace);
    size_t furthest = follow(&workspace->node, 0, 1.0f, chances);
    for (size_t back = 1; back <= dn_min(furthest, KEPT_ROWS); back++) {
        if (chances[back] < NEGLIGIBLE) continue;
        const float chance = chances[back] < 1.0f ? chances[back] : 1.0f;
        const node *reached = node_back(self, back);
        if (reached->label)
            outputs[(reached->label - 1) * dn_class_stride(member)] += chance;
        else
            furthest = dn_max(furthest, follow(reached, back, chance, chances));
    }
    memset(chances, 0, (furthest + 1) * sizeof *chances);
}

static void advance(dn_member *member, const dn_pass *pass, void *pointer) {
    propagation *self = (propagation *)member;
    propagation_workspace *workspace = pointer;
    if (!pass->fresh) link_row(self, pass->views, workspace);
    *node_back(self, 0) = workspace->node;
    dn_neighbours_store(&self->near, workspace->search.query, sizeof(dn_pair), (dn_outcome){0},
                        1.0f);
    self->next = (self->next + 1) % NUMBERS;
}

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                  void *workspace) {
    (void)workspace;
    propagation *self = (propagation *)member;
    const float cached = *dn_row_cache(member, pass->row);
    if (!(cached >= 1.0f && cached <= NUMBERS)) return; /* it came while the member rested */
    const size_t back = (self->next - ((size_t)cached - 1)) % NUMBERS;
    if (back && back <= KEPT_ROWS) node_back(self, back)->label = update->outcome.label + 1;
}

static void serialise(dn_member *member, dn_state *state) {
    propagation *self = (propagation *)member;
    dn_neighbours_serialise(member, state);
    dn_state_count(state, "next_row", &self->next, NUMBERS - 1);
    dn_state_capacity(state, "nodes", KEPT_ROWS);
    for (size_t i = 0; i < KEPT_ROWS && self->near.count; i++) {
        node *each = &self->nodes[i];
        dn_state_indices(state, "steps", each->steps, LINKS, NEAR_ROWS + 1);
        dn_state_within(state, "chances", each->chances, LINKS, 0.0f, 1.0f);
        dn_state_indices(state, "node_labels", &each->label, 1, member->pool->shape.classes + 1);
    }
}

const dn_member_kind dn_propagation = {
    .name = "propagation",
    .tasks = 1 << DN_CLASSIFY,
    .size = sizeof(propagation),
    .workspace_size = sizeof(propagation_workspace),
    .dense = true,
    .init = init,
    .rests = dn_late_rests,
    .move = move,
    .grow = grow,
    .make_workspace = dn_neighbours_make_workspace,
    .predict = predict,
    .advance = advance,
    .learn = learn,
    .serialise = serialise,
};
