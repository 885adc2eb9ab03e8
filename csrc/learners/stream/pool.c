/* Making, growing and saving a pool. */
#include "learners/stream/pool.h"

#include "learners/stream/state.h"

/* What grows without bound: the networks, and the fewest rows that the memories keep. */
static double bytes(const dn_learner *learner, dn_shape shape) {
    (void)learner;
    const double per_input = (DN_NET_GROUP + DN_RECALL_MEMBERS) * DN_NET_UNITS * sizeof(float);
    const double rows_per_feature = 3072;
    dn_shape room = dn_storage_room(shape);
    return (double)room.features * (DN_NET_VIEWS * per_input + rows_per_feature) +
           (double)room.classes * (1 + DN_NET_LAGS) * per_input;
}

static dn_status make_room(pool *self, dn_shape room) {
    dn_status status = dn_scaler_reserve(&self->inputs.root_scaler, room.features);
    if (status != DN_OK) return status;

    const dn_shape shape = shape_of(self);
    const bool latest_labels = self->settings.latest_labels;
    pool moved = *self;
    dn_storage *storage = &moved.storage;
    *storage = (dn_storage){.room = room};
    DN_MOVE(storage, moved.class_mass, room.classes, shape.classes);
    DN_MOVE(storage, moved.net_inputs, room.features * DN_NET_VIEWS, 0);
    dn_inputs_move(&moved.inputs, shape, storage);
    for (size_t m = 0; m < DN_NET_GROUP; m++)
        dn_net_move(&moved.nets[m], shape, latest_labels, storage);
    dn_net_pass_move(&moved.pass, storage);
    dn_replay_move(&moved.replay, shape, storage);
    dn_recall_move(&moved.recall, shape, latest_labels, storage);
    for (size_t i = 0; i < MEMORIES; i++)
        dn_neighbours_move(&moved.memories[i], shape, storage);
    dn_mixer_move(&moved.mixer, storage);

    bool failed = storage->failed;
    dn_storage_release(failed ? storage : &self->storage);
    if (!failed) *self = moved;
    return failed ? DN_NO_MEMORY : DN_OK;
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    pool *self = (pool *)learner;
    const size_t features = shape.features;
    const dn_shape room = dn_storage_room(shape);
    if (room.features != self->storage.room.features ||
        room.classes != self->storage.room.classes) {
        dn_status status = make_room(self, room);
        if (status != DN_OK) return status;
    }
    dn_inputs_grow(&self->inputs, features);
    for (size_t m = 0; m < DN_NET_GROUP; m++) /* the average starts as what it will follow */
        dn_net_grow(&self->nets[m], shape_of(self), shape,
                    dn_scramble(dn_scramble(self->settings.seed) + dn_min(m, STEADY)));
    for (size_t i = 0; i < MEMORIES; i++)
        dn_neighbours_grow(&self->memories[i], features);
    return DN_OK;
}

static void serialise(dn_learner *learner, dn_state *state) {
    pool *self = (pool *)learner;
    const dn_shape shape = shape_of(self);
    const size_t labels_in_tags = self->settings.latest_labels ? shape.classes : 0;
    dn_state_u64(state, "seed", &self->settings.seed);
    dn_state_u64(state, "random", &self->random.state);
    dn_state_u64(state, "updates", &self->updates);
    dn_state_within(state, "mean_weight", &self->mean_weight, 1, 0.0f, 2 * DN_MAX_WEIGHT);
    dn_state_indices(state, "latest_labels", self->latest, DN_NET_LAGS, labels_in_tags + 1);
    dn_state_within(state, "class_mass", self->class_mass, shape.classes, 0.0f, 1e9f);
    dn_state_enter(state, "inputs");
    dn_inputs_serialise(&self->inputs, state);
    dn_state_leave(state);

    static const char *const nets[DN_NET_GROUP] = {"quick", "nimble", "steady", "averaged"};
    dn_state_enter(state, "networks");
    for (size_t m = 0; m < DN_NET_GROUP; m++) {
        dn_state_enter(state, nets[m]);
        dn_net_serialise(&self->nets[m], shape, state);
        dn_state_leave(state);
    }
    dn_state_leave(state);

    static const char *const memories[MEMORIES] = {"short_neighbours", "long_neighbours"};
    for (size_t i = 0; i < MEMORIES; i++) {
        dn_state_enter(state, memories[i]);
        dn_neighbours_serialise(&self->memories[i], shape.classes, state);
        dn_state_leave(state);
    }
    dn_state_enter(state, "vote");
    dn_mixer_serialise(&self->mixer, state);
    dn_state_leave(state);

    dn_state_enter(state, "networks");
    dn_state_capacity(state, "units", DN_NET_UNITS);
    dn_state_enter(state, "archive");
    dn_recall_serialise(&self->recall, shape, state);
    dn_state_leave(state);
    dn_state_enter(state, "replay");
    dn_replay_serialise(&self->replay, shape, labels_in_tags, state);
    dn_state_leave(state);
    dn_state_leave(state);
}

static void destroy(dn_learner *learner) {
    pool *self = (pool *)learner;
    dn_storage_release(&self->storage);
    dn_scaler_release(&self->inputs.root_scaler);
    dn_free(self);
}

static void design_members(pool *self) {
    self->inputs.use_roots = uses(self, DN_POOL_ROOTS);
    self->inputs.use_deviations = uses(self, DN_POOL_DEVIATIONS);
    self->memories[0].design = (dn_neighbours_design){
        .sees_deviations = true,
        .fewest_slots = 128,
        .most_slots = 128,
        .ageing = 0.2f,
        .squarings = 3,
        .learns_relevance = uses(self, DN_POOL_RELEVANCE),
    };
    self->memories[1].design = (dn_neighbours_design){

        .fewest_slots = 256,
        .most_slots = DN_NEIGHBOUR_MOST_SLOTS,
        .ageing = 0.03f,
        .squarings = 2,
        .learns_relevance = uses(self, DN_POOL_RELEVANCE),
        .keeps_rare_rows = uses(self, DN_POOL_RARE_ROWS),
    };
    const bool nets = uses(self, DN_POOL_NETWORKS);
    const bool taken[DN_MIXER_SEATS] = {
        [QUICK] = nets,
        [NIMBLE] = nets,
        [STEADY] = nets,
        [AVERAGED] = nets && uses(self, DN_POOL_AVERAGING),
        [SHORT_MEMORY] = uses_memory(self, 0),
        [LONG_MEMORY] = uses_memory(self, 1),
        [LATEST_LABEL] = self->settings.latest_labels,
    };
    dn_mixer_seat(&self->mixer, taken);
}

dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner) {
    static const dn_learner_methods methods = {.bytes = bytes,
                                               .grow = grow,
                                               .predict = dn_pool_predict,
                                               .advance = dn_pool_advance,
                                               .learn = dn_pool_learn,
                                               .serialise = serialise,
                                               .destroy = destroy};
    pool *self = DN_ALLOC(pool, 1);
    if (!self) return DN_NO_MEMORY;
    self->learner = (dn_learner){.methods = &methods,
                                 .cache_per_feature = DN_VIEWS,
                                 .cache_per_class = DN_MIXER_SEATS,
                                 .cache_per_row = settings->latest_labels ? DN_NET_LAGS : 0};
    self->settings = *settings;
    self->random = dn_random_seeded(settings->seed);
    design_members(self);
    dn_status status = grow(&self->learner, (dn_shape){0});
    if (status == DN_OK)
        *learner = &self->learner;
    else
        destroy(&self->learner);
    return status;
}
