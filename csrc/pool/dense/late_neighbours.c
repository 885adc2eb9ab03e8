/* Nearest neighbours for late labels, with two outputs. The first is a plain vote that looks far
 * back, and compares deviations too, which move less than levels as a stream drifts. The second is
 * label propagation (Zhu and Ghahramani, 2002) through the rows that still wait for their labels.
 *
 * For that, each row is linked to its nearest few among the rows just before it, labelled or not. A
 * class's probability is the chance that a walk along the links first meets a label of that class.
 * So a class is followed as it drifts, a short step at a time. Links only lead back, and one pass
 * from the newest row to the oldest gives the walk's exact outcome. Only true labels spread.
 */
#include <string.h>

#include "pool/dense/neighbours.h"

enum {
    NEAR_ROWS = DN_NEIGHBOUR_BLOCK, /* the longest link */
    KEPT_ROWS = 512,                /* the longest walk */
    LINKS = 3,
    MOST_FEATURES = 64, /* with more it costs much and earns little, so it abstains */
};

#define NEGLIGIBLE 1e-3f /* a chance that is not worth following */

typedef struct node {
    uint32_t steps[LINKS]; /* how many rows back each link leads */
    float chances[LINKS];
    uint32_t label; /* 1 + the label, or 0 while there is none */
} node;

typedef struct propagation {
    dn_neighbours labelled; /* gives the first output, and learns the distance for both */
    dn_neighbours near;     /* the latest rows, labelled or not */
    node *nodes;            /* a ring of KEPT_ROWS */
    size_t next;            /* the node of the row to come */
    size_t unlabelled; /* rows since a node got its label; at KEPT_ROWS, no walk can meet one */
} propagation;

typedef struct propagation_workspace {
    dn_search labelled, search;
    node node;
    float chances[KEPT_ROWS + NEAR_ROWS + 1]; /* by rows back; zeros between walks */
} propagation_workspace;

static bool init(dn_part *part) {
    propagation *self = (propagation *)part;
    self->labelled.design = (dn_neighbours_design){.sees_deviations = true,
                                                   .fewest_slots = 128,
                                                   .most_slots = 1024,
                                                   .most_features = MOST_FEATURES,
                                                   .least_doubt = 0.2f,
                                                   .ageing = 0.03f,
                                                   .squarings = 2};
    self->near.design = (dn_neighbours_design){.sees_deviations = true,
                                               .fewest_slots = NEAR_ROWS,
                                               .most_slots = NEAR_ROWS,
                                               .most_features = MOST_FEATURES,
                                               .ageing = 0.05f,
                                               .squarings = 4};
    self->near.part.pool = part->pool;
    part->columns = 2;
    part->row_floats = 1;
    part->for_late_labels = true;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    propagation *self = (propagation *)part;
    dn_neighbours_move(part, shape, storage);
    dn_neighbours_move(&self->near.part, shape, storage);
    DN_KEEP(storage, self->nodes, KEPT_ROWS);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    dn_neighbours_grow(part, before, after);
    dn_neighbours_grow(&((propagation *)part)->near.part, before, after);
}

static void make_workspace(const dn_part *part, void *pointer, dn_storage *storage) {
    propagation_workspace *workspace = pointer;
    dn_neighbours_make_workspace(part, &workspace->labelled, storage);
    dn_neighbours_make_workspace(part, &workspace->search, storage);
}

static bool abstains(const dn_part *part) {
    return part->pool->shape.features > MOST_FEATURES;
}

static node *node_back(const propagation *self, size_t rows) {
    return &self->nodes[(self->next - rows) % KEPT_ROWS];
}

/* Makes the row's node, from the strongest of its voters. */
static void link_row(const propagation *self, const float *views,
                     propagation_workspace *workspace) {
    dn_neighbours near = self->near;
    near.whole_relevance = self->labelled.whole_relevance;
    near.relevance_unit = self->labelled.relevance_unit;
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

static void predict(const dn_part *part, const dn_pass *pass, void *pointer) {
    const propagation *self = (const propagation *)part;
    propagation_workspace *workspace = pointer;
    float *chances = workspace->chances, *outputs = dn_columns(part, pass->row) + 1;
    if (abstains(part)) return;
    dn_neighbours_predict(part, pass, &workspace->labelled);
    if (self->unlabelled == KEPT_ROWS) return;
    link_row(self, pass->views, workspace);
    size_t furthest = follow(&workspace->node, 0, 1.0f, chances);
    for (size_t back = 1; back <= dn_min(furthest, KEPT_ROWS); back++) {
        if (chances[back] < NEGLIGIBLE) continue;
        const float chance = chances[back] < 1.0f ? chances[back] : 1.0f;
        const node *reached = node_back(self, back);
        if (reached->label)
            outputs[(reached->label - 1) * dn_class_stride(part)] += chance;
        else
            furthest = dn_max(furthest, follow(reached, back, chance, chances));
    }
    memset(chances, 0, (furthest + 1) * sizeof *chances);
}

static void advance(dn_part *part, const dn_pass *pass, void *pointer) {
    propagation *self = (propagation *)part;
    propagation_workspace *workspace = pointer;
    if (abstains(part) || self->unlabelled == KEPT_ROWS) return;
    if (!pass->fresh || !part->pool->shape.classes) link_row(self, pass->views, workspace);
    *node_back(self, 0) = workspace->node;
    dn_neighbours_store(&self->near, workspace->search.query, sizeof(dn_pair), (dn_outcome){0},
                        1.0f);
    self->next = (self->next + 1) % KEPT_ROWS;
    if (++self->unlabelled < KEPT_ROWS) return;
    self->near.count = self->near.next = 0; /* it starts afresh when a label comes soon enough */
    memset(self->nodes, 0, KEPT_ROWS * sizeof *self->nodes);
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    propagation *self = (propagation *)part;
    if (abstains(part)) return false;
    const uint64_t delay = pass->row->delay;
    if (delay < (self->near.count < NEAR_ROWS ? self->near.count : KEPT_ROWS))
        node_back(self, (size_t)delay + 1)->label = update->outcome.label + 1;
    if (delay < KEPT_ROWS) self->unlabelled = 0;
    return dn_neighbours_learn(part, pass, update, &((propagation_workspace *)pointer)->labelled);
}

static void serialise(dn_part *part, dn_state *state) {
    propagation *self = (propagation *)part;
    dn_neighbours_serialise(part, state);
    dn_state_enter(state, "propagation");
    dn_neighbours_serialise(&self->near.part, state);
    dn_state_count(state, "next_row", &self->next, KEPT_ROWS - 1);
    dn_state_count(state, "unlabelled", &self->unlabelled, KEPT_ROWS);
    dn_state_capacity(state, "nodes", KEPT_ROWS);
    for (size_t i = 0; i < KEPT_ROWS && self->near.count; i++) {
        node *each = &self->nodes[i];
        dn_state_indices(state, "steps", each->steps, LINKS, NEAR_ROWS + 1);
        dn_state_within(state, "chances", each->chances, LINKS, 0.0f, 1.0f);
        dn_state_indices(state, "node_labels", &each->label, 1, part->pool->shape.classes + 1);
    }
    dn_state_leave(state);
}

const dn_member_kind dn_late_neighbours = {
    .part = {.name = "late_neighbours",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(propagation),
             .workspace_size = sizeof(propagation_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .make_workspace = make_workspace,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
    .advance = advance,
};
