/* Four small networks as one member, since one kernel runs them together. Three differ in learning
 * rate and in how far back they replay old rows. The fourth is a running average of the slowest. */
#include <string.h>

#include "pool/dense/archive.h"
#include "pool/dense/replay.h"
#include "pool/inputs.h"

enum { QUICK, NIMBLE, STEADY, AVERAGED, TRAINED = AVERAGED };

static const struct {
    float rate;
    size_t window; /* the latest rows, of which one is replayed after each target */
} SCHEDULES[TRAINED] = {
    [QUICK] = {0.4f, 64},
    [NIMBLE] = {0.15f, 500},
    [STEADY] = {0.07f, DN_REPLAY_MOST_ROWS},
};

#define EARLY_BOOST 600.0f  /* rates are 1 + this / (200 + updates) times as high */
#define AVERAGE_ROWS 400.0f /* the most that the averaged network looks back */
#define AVERAGE_SHARE 0.15f /* of the present concept's rows, until then */
/* Per unit of rate. Without it, weights grow and networks stiffen over millions of rows. */
#define WEIGHT_DECAY 3e-4f

#define LONG_VIEW_RATE 0.08f

/* In units of the pool's `doubt_unit`. A network takes no step on a row whose label it doubted by
 * less than the first. Below the second, the networks replay only one row in several. */
#define SETTLED_DOUBT 0.06f
#define EASY_DOUBT 0.35f
#define EASY_REPLAY_EVERY 8

enum { AVERAGE_EVERY = 8, DECAY_EVERY = 64 };
/* An alarm counts as a drift if the concept lasted this many rows, and the evidence took no more.
 */
enum { SHORTEST_COUNTED_CONCEPT = 400, SLOWEST_COUNTED_ALARM = 200 };

typedef struct networks {
    dn_part part;
    uint32_t latest[DN_NET_LAGS]; /* as in dn_net_tag; zeros without `latest_labels` */
    dn_random random;
    dn_net nets[DN_NET_GROUP];
    dn_replay replay;
    dn_archive archive;
} networks;

typedef struct networks_workspace {
    float *inputs;
    dn_net_tag tag;
    dn_net_pass pass, archive_pass;
} networks_workspace;

static bool init(dn_part *part) {
    const dn_pool_base *pool = part->pool;
    ((networks *)part)->random = dn_random_seeded(pool->settings.seed);
    /* With `latest_labels` a row keeps those labels, and a fifth column repeats the last one. */
    part->columns = DN_NET_GROUP + pool->settings.latest_labels;
    part->row_floats = pool->settings.latest_labels ? DN_NET_LAGS : 0;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    networks *self = (networks *)part;
    for (size_t m = 0; m < DN_NET_GROUP; m++)
        dn_net_move(&self->nets[m], shape, &part->pool->settings, storage);
    dn_replay_move(&self->replay, shape, storage);
    dn_archive_move(&self->archive, shape, &part->pool->settings, storage);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    networks *self = (networks *)part;
    const dn_pool_settings *settings = &part->pool->settings;
    for (size_t m = 0; m < DN_NET_GROUP; m++) /* the average starts equal to the steady network */
        dn_net_grow(&self->nets[m], before, after,
                    dn_scramble(dn_scramble(settings->seed) + dn_min(m, STEADY)));
}

static void make_workspace(const dn_part *part, void *pointer, dn_storage *storage) {
    (void)part;
    networks_workspace *workspace = pointer;
    DN_TAKE(storage, workspace->inputs, storage->room.features * DN_NET_VIEWS);
    dn_net_pass_make(&workspace->pass, storage);
    dn_net_pass_make(&workspace->archive_pass, storage);
}

static void go_forward(const networks *self, const dn_pass *pass, networks_workspace *workspace) {
    const dn_shape shape = self->part.pool->shape;
    float energy[DN_NET_VIEWS] = {0.0f};
    for (size_t i = 0; i < shape.features; i++) {
        for (size_t view = 0; view < DN_NET_VIEWS; view++) {
            float input = pass->views[i * DN_VIEWS + view];
            workspace->inputs[i * DN_NET_VIEWS + view] = input;
            energy[view] += input * input;
        }
    }
    workspace->tag.energy = 1.0f + energy[0] + energy[1];
    for (size_t lag = 0; lag < self->part.row_floats; lag++) {
        const float label = dn_row_cache(&self->part, pass->row)[lag];
        workspace->tag.latest[lag] =
            label >= 1.0f && label <= (float)shape.classes ? (uint32_t)label : 0;
    }
    const dn_net_row row = {workspace->inputs, &workspace->tag};
    const dn_net_row rows[DN_NET_GROUP] = {row, row, row, row};
    dn_net_kernels_active()->forward(self->nets, DN_NET_GROUP, shape, rows, &workspace->pass);
}

static void predict(const dn_part *part, const dn_pass *pass, void *pointer) {
    networks_workspace *workspace = pointer;
    const networks *self = (const networks *)part;
    for (size_t lag = 0; lag < part->row_floats; lag++)
        dn_row_cache(part, pass->row)[lag] = (float)self->latest[lag];
    go_forward(self, pass, workspace);
    float *columns = dn_columns(part, pass->row);
    const size_t classes = part->pool->shape.classes, stride = dn_class_stride(part);
    for (size_t c = 0; c < classes; c++)
        memcpy(columns + c * stride, workspace->pass.outputs + c * DN_NET_GROUP,
               sizeof(float[DN_NET_GROUP]));
    if (self->latest[0]) columns[(self->latest[0] - 1) * stride + DN_NET_GROUP] = 1.0f;
}

/* The likelihood that a network gave to the outcome when the row came. */
static float cached_likelihood(const networks *self, const dn_row *row, dn_outcome outcome,
                               size_t net) {
    const dn_part *part = &self->part;
    const float likelihood = dn_loss_likelihood(part->pool->settings.task, outcome,
                                                dn_columns(part, row) + net, dn_class_stride(part));
    return __builtin_fabsf(dn_clipped(likelihood, 1.0f));
}

/* Returns a past network that suits the stream better than the present ones, or NULL. `ended` is
 * the length of the concept that has just ended, or 0. */
static const dn_net *consult_archive(networks *self, size_t ended, networks_workspace *workspace) {
    const dn_pool_base *pool = self->part.pool;
    const dn_outcome outcome = workspace->tag.outcome;
    if (!dn_pool_uses(pool, DN_POOL_ARCHIVE)) return NULL;
    if (ended) dn_archive_store(&self->archive, pool->shape, &self->nets[AVERAGED], ended);
    /* The rival is the network as it is now, not as it was when a late row came. */
    float present = dn_loss_likelihood(pool->settings.task, outcome,
                                       workspace->pass.outputs + NIMBLE, DN_NET_GROUP);
    return dn_archive_try(&self->archive, pool->shape,
                          (dn_net_row){workspace->inputs, &workspace->tag}, present,
                          &workspace->archive_pass);
}

/* How many of the latest rows are worth replaying: those since the last drift. */
static size_t rows_that_count(const networks *self) {
    const dn_pool_base *pool = self->part.pool;
    /* A regressor's errors come in bursts, which raise false alarms, so it keeps all. */
    const bool forgets = pool->settings.task == DN_CLASSIFY;
    size_t rows = forgets ? self->archive.concept_rows : (size_t)pool->updates;
    return dn_max(rows, 1);
}

/* With late labels, adapting quickly is of no use. The quick network then learns the long run
 * instead: at a low rate, by replay alone, and from rows before the last drift too. */
static bool takes_long_view(const networks *self, size_t net) {
    return net == QUICK && self->part.pool->late;
}

static float rate_of(const networks *self, size_t net) {
    return takes_long_view(self, net) ? LONG_VIEW_RATE : SCHEDULES[net].rate;
}

/* Rows are picked early, so that they are in the cache by the time they are replayed. */
static void pick_replays(networks *self, dn_net_row picked[TRAINED]) {
    size_t usable = dn_min(self->replay.count, rows_that_count(self));
    for (size_t m = 0; m < TRAINED; m++) {
        size_t span =
            takes_long_view(self, m) ? self->replay.count : dn_min(usable, SCHEDULES[m].window);
        picked[m] = dn_replay_row(&self->replay, dn_random_below(&self->random, (uint32_t)span));
        __builtin_prefetch(picked[m].inputs);
        __builtin_prefetch(picked[m].tag);
    }
}

static bool skips_easy_rows(const dn_pool_base *pool) {
    return pool->settings.task == DN_CLASSIFY && dn_pool_uses(pool, DN_POOL_EASY_ROWS);
}

/* Replay adds little while the networks get new rows right, so it is then done less often. */
static bool needs_replay(const networks *self, const networks_workspace *workspace) {
    const dn_pool_base *pool = self->part.pool;
    if (!dn_pool_uses(pool, DN_POOL_REPLAY)) return false;
    if (!skips_easy_rows(pool) || pool->late) return true;
    float sum = 0.0f;
    for (size_t m = 0; m < TRAINED; m++)
        sum += dn_loss_likelihood(pool->settings.task, workspace->tag.outcome,
                                  workspace->pass.outputs + m, DN_NET_GROUP);
    return sum < TRAINED * (1.0f - EASY_DOUBT * pool->doubt_unit) ||
           pool->updates % EASY_REPLAY_EVERY == 0;
}

static void train(networks *self, networks_workspace *workspace) {
    const dn_net_kernels *kernels = dn_net_kernels_active();
    const dn_pool_base *pool = self->part.pool;
    const dn_shape shape = pool->shape;
    const dn_net_row row = {workspace->inputs, &workspace->tag}, rows[TRAINED] = {row, row, row};
    const float settled = skips_easy_rows(pool) ? 1.0f - SETTLED_DOUBT * pool->doubt_unit : 0.9999f;
    const bool replays = needs_replay(self, workspace);
    dn_net_row picked[TRAINED];
    float rates[TRAINED], first_rates[TRAINED];
    dn_replay_add(&self->replay, shape.features, row);
    if (replays) pick_replays(self, picked);
    for (size_t m = 0; m < TRAINED; m++) {
        rates[m] = rate_of(self, m) * (1.0f + EARLY_BOOST / (200.0f + (float)pool->updates));
        first_rates[m] = takes_long_view(self, m) ? 0.0f : rates[m];
    }

    kernels->descend(self->nets, TRAINED, shape, rows, &workspace->pass, first_rates, settled);
    if (!replays) return;
    /* In a wide model only one network replays on each row. */
    size_t first = dn_pool_is_wide(pool) ? pool->updates % TRAINED : 0;
    size_t count = dn_pool_is_wide(pool) ? 1 : TRAINED;
    kernels->forward(self->nets + first, count, shape, picked + first, &workspace->pass);
    kernels->descend(self->nets + first, count, shape, picked + first, &workspace->pass,
                     rates + first, settled);
}

/* Each of these touches all of a network's weights, so they fall on different rows. */
static void average_and_decay(networks *self) {
    const dn_net_kernels *kernels = dn_net_kernels_active();
    const dn_pool_base *pool = self->part.pool;
    if (pool->updates % AVERAGE_EVERY == AVERAGE_EVERY - 1) {
        float span = AVERAGE_EVERY + AVERAGE_SHARE * (float)rows_that_count(self);
        float take = AVERAGE_EVERY / (span < AVERAGE_ROWS ? span : AVERAGE_ROWS);
        kernels->blend(&self->nets[AVERAGED], pool->shape, 1.0f - take, &self->nets[STEADY], take);
    }
    size_t turn = pool->updates % DECAY_EVERY;
    if (turn < TRAINED) {
        float keep = 1.0f - WEIGHT_DECAY * DECAY_EVERY * rate_of(self, turn);
        kernels->blend(&self->nets[turn], pool->shape, keep, &self->nets[turn], 0.0f);
    }
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *pointer) {
    networks *self = (networks *)part;
    networks_workspace *workspace = pointer;
    if (part->row_floats) {
        memmove(self->latest + 1, self->latest, (DN_NET_LAGS - 1) * sizeof *self->latest);
        self->latest[0] = update->outcome.label + 1;
    }
    if (update->easy) {
        dn_archive_pass_over(&self->archive);
        average_and_decay(self);
        return false;
    }
    if (!pass->fresh) go_forward(self, pass, workspace);
    workspace->tag.outcome = update->outcome;
    workspace->tag.weight = update->weight;
    const size_t ended = dn_archive_watch(
        &self->archive, cached_likelihood(self, pass->row, update->outcome, NIMBLE),
        cached_likelihood(self, pass->row, update->outcome, AVERAGED));
    const dn_net *recalled = consult_archive(self, ended, workspace);
    train(self, workspace);
    average_and_decay(self);
    for (size_t m = NIMBLE; recalled && m <= AVERAGED; m++)
        dn_net_copy(&self->nets[m], part->pool->shape, recalled);
    /* While a new concept is being learned the nimble network leads too, but only by a little. */
    return ended >= SHORTEST_COUNTED_CONCEPT && self->archive.concept_rows <= SLOWEST_COUNTED_ALARM;
}

static void serialise(dn_part *part, dn_state *state) {
    static const char *const names[DN_NET_GROUP] = {"quick", "nimble", "steady", "averaged"};
    networks *self = (networks *)part;
    const dn_shape shape = part->pool->shape;
    dn_state_u64(state, "random", &self->random.state);
    dn_state_indices(state, "latest_labels", self->latest, part->row_floats, shape.classes + 1);
    dn_state_capacity(state, "units", DN_NET_UNITS);
    for (size_t m = 0; m < DN_NET_GROUP; m++) {
        dn_state_enter(state, names[m]);
        dn_net_serialise(&self->nets[m], shape, state);
        dn_state_leave(state);
    }
    dn_state_enter(state, "archive");
    dn_archive_serialise(&self->archive, shape, state);
    dn_state_leave(state);
    dn_state_enter(state, "replay");
    dn_replay_serialise(&self->replay, shape, &part->pool->settings, state);
    dn_state_leave(state);
}

const dn_member_kind dn_networks = {
    .part = {.name = "networks",
             .tasks = DN_ALL_TASKS,
             .size = sizeof(networks),
             .workspace_size = sizeof(networks_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .make_workspace = make_workspace,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
