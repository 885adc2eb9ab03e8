#include "pool/pool.h"

#include <string.h>

#include "pool/inputs.h"
#include "pool/mixer.h"
#include "pool/neighbours.h"
#include "pool/recall.h"
#include "pool/replay.h"

/* The seats in the vote. The networks come first, and form one group. */
enum { QUICK, NIMBLE, STEADY, AVERAGED, SHORT_MEMORY, LONG_MEMORY, LATEST_LABEL };
enum { TRAINED = AVERAGED, MEMORIES = 2 };

static const struct {
    float step;
    size_t memory; /* rows, from which one is rehearsed after each label */
} TEMPERS[TRAINED] = {
    [QUICK] = {0.4f, 64},
    [NIMBLE] = {0.15f, 500},
    [STEADY] = {0.07f, DN_REPLAY_MOST_ROWS},
};

#define EARLY_BOOST 600.0f  /* steps are 1 + this / (200 + lessons) times as long */
#define AVERAGE_ROWS 400.0f /* the most that the averaged network looks back */
#define AVERAGE_SHARE 0.15f /* of the present concept's rows, until then */
/* Per unit of step. Without it, weights grow and networks stiffen over millions of rows. */
#define WEIGHT_DECAY 3e-4f
#define MEAN_WEIGHT_ROWS 1000.0f
#define CLASS_SHARE_ROWS 5000.0f

enum { AVERAGE_EVERY = 8, DECAY_EVERY = 64 };

typedef struct pool {
    dn_learner learner;
    dn_pool_settings settings;
    dn_storage storage;

    dn_random random;
    uint64_t lessons; /* labels learned */
    float mean_weight;
    uint32_t latest[DN_NET_LAGS]; /* as in dn_net_tag */
    float *class_mass;            /* recent weight per class; kept only when balancing */

    dn_inputs inputs;
    dn_net nets[DN_NET_GROUP];
    dn_replay replay;
    dn_recall recall;
    dn_neighbours memories[MEMORIES];
    dn_mixer mixer;

    /* The row last consulted on. */
    float *net_inputs;
    dn_net_tag tag;
    dn_net_pass pass;
} pool;

static bool uses(const pool *self, dn_pool_part part) {
    return !(self->settings.without & part);
}

static bool uses_memory(const pool *self, size_t index) {
    return uses(self, index ? DN_POOL_LONG_MEMORY : DN_POOL_SHORT_MEMORY);
}

static dn_shape shape_of(const pool *self) {
    return (dn_shape){self->learner.features, self->learner.classes};
}

static float at_most(float value, float limit) {
    return value < limit ? value : limit;
}

/* Runs every member on a row whose notes on features and latest labels are written. */
static void consult(pool *self, const dn_row *row) {
    const dn_shape shape = shape_of(self);
    float energy[DN_NET_VIEWS] = {0.0f};
    for (size_t i = 0; i < shape.features; i++) {
        for (size_t view = 0; view < DN_NET_VIEWS; view++) {
            float input = row->feature_notes[i * DN_VIEWS + view];
            self->net_inputs[i * DN_NET_VIEWS + view] = input;
            energy[view] += input * input;
        }
    }
    self->tag.energy = 1.0f + energy[0] + energy[1];
    for (size_t lag = 0; lag < self->learner.notes_per_row; lag++) {
        float note = row->row_notes[lag]; /* it may come from a file */
        self->tag.latest[lag] = note >= 1.0f && note <= (float)shape.classes ? (uint32_t)note : 0;
    }
    const dn_net_row seen = {self->net_inputs, &self->tag};
    const dn_net_row rows[DN_NET_GROUP] = {seen, seen, seen, seen};
    dn_net_kernels_active()->forward(self->nets, DN_NET_GROUP, shape, rows, &self->pass);
    for (size_t i = 0; i < MEMORIES; i++)
        if (uses_memory(self, i))
            dn_neighbours_kernels_active()->search(&self->memories[i], row->feature_notes);
}

static void note_opinions(pool *self, float *opinions) {
    const size_t classes = self->learner.classes;
    for (size_t c = 0; c < classes; c++) {
        float seats[DN_MIXER_SEATS] = {0.0f};
        memcpy(seats, self->pass.probabilities + c * DN_NET_GROUP, sizeof(float[DN_NET_GROUP]));
        memcpy(opinions + c * DN_MIXER_SEATS, seats, sizeof seats);
    }

    for (size_t i = 0; i < MEMORIES; i++)
        dn_neighbours_vote(&self->memories[i], DN_MIXER_SEATS, opinions + SHORT_MEMORY + i);
    if (self->latest[0]) opinions[(self->latest[0] - 1) * DN_MIXER_SEATS + LATEST_LABEL] = 1.0f;
    dn_mixer_kernels_active()->form_opinions(opinions, classes);
}

/* Divides by each class's share. The vote never quite rules a class out, so shares have a floor
 * above the vote's: else a class that was seen once would win every row. */
static void balance(const pool *self, double *scores) {
    const size_t classes = self->learner.classes;
    float total = 0.0f;
    for (size_t c = 0; c < classes; c++)
        total += self->class_mass[c];
    float least = 1.0f + 2.0f * DN_MIXER_FLOOR_TIMES_CLASSES * total / (float)classes;
    for (size_t c = 0; c < classes; c++)
        scores[c] /= self->class_mass[c] + least;
}

static void predict(dn_learner *learner, dn_row *row, double *scores) {
    pool *self = (pool *)learner;
    dn_inputs_kernels_active()->view(&self->inputs, row);
    for (size_t lag = 0; lag < learner->notes_per_row; lag++)
        row->row_notes[lag] = (float)self->latest[lag];
    if (!learner->classes) return;

    consult(self, row);
    note_opinions(self, row->class_notes);
    dn_mixer_kernels_active()->mix(&self->mixer, row->class_notes, learner->classes);
    for (size_t c = 0; c < learner->classes; c++)
        scores[c] = self->mixer.probabilities[c];
    if (self->settings.balanced) balance(self, scores);
}

static void advance(dn_learner *learner, const dn_row *row) {
    (void)row;
    dn_inputs_kernels_active()->advance(&((pool *)learner)->inputs);
}

/* Only the ratios of weights matter, so that their unit does not set the size of the steps. */
static float relative_weight(pool *self, float weight) {
    weight = weight > 1e-20f ? weight : 1e-20f;
    float rows = at_most((float)self->lessons + 1.0f, MEAN_WEIGHT_ROWS);
    self->mean_weight += (weight - self->mean_weight) / rows;
    float relative = at_most(weight / self->mean_weight, DN_RELATIVE_WEIGHT_LIMIT);
    return relative > 1.0f / DN_RELATIVE_WEIGHT_LIMIT ? relative : 1.0f / DN_RELATIVE_WEIGHT_LIMIT;
}

static void count_class(pool *self, uint32_t label, float weight) {
    for (size_t c = 0; c < self->learner.classes; c++) {
        float mass = self->class_mass[c] * (1.0f - 1.0f / CLASS_SHARE_ROWS);
        self->class_mass[c] = mass > 1e-6f ? mass : 0.0f;
    }
    self->class_mass[label] += weight;
}

/* Returns a past network that suits the stream better than the present ones, or NULL. */
static const dn_net *watch_for_drift(pool *self, dn_net_row row, const float *opinions) {
    const size_t classes = self->learner.classes;
    const float *of_label = opinions + row.tag->label * DN_MIXER_SEATS;
    float nimble = dn_mixer_probability(of_label[NIMBLE], classes);
    size_t ended =
        dn_recall_watch(&self->recall, nimble, dn_mixer_probability(of_label[AVERAGED], classes));
    if (!uses(self, DN_POOL_RECALL)) return NULL;
    if (ended) dn_recall_store(&self->recall, shape_of(self), &self->nets[AVERAGED], ended);
    /* A past network must beat what the present one knows now, not what it knew then. */
    float present = self->pass.probabilities[row.tag->label * DN_NET_GROUP + NIMBLE];
    return dn_recall_try(&self->recall, shape_of(self), row, present);
}

/* The present concept's rows, this one included. */
static size_t rows_that_count(const pool *self) {
    size_t rows =
        uses(self, DN_POOL_FORGETTING) ? self->recall.concept_rows : (size_t)self->lessons;
    return dn_max(rows, 1);
}

/* Rows are picked early, so that they are in the cache by the time they are rehearsed. */
static void pick_rehearsals(pool *self, dn_net_row picked[TRAINED]) {
    size_t usable = dn_min(self->replay.count, rows_that_count(self));
    for (size_t m = 0; m < TRAINED; m++) {
        uint32_t span = (uint32_t)dn_min(usable, TEMPERS[m].memory);
        picked[m] = dn_replay_row(&self->replay, dn_random_below(&self->random, span));
        __builtin_prefetch(picked[m].inputs);
        __builtin_prefetch(picked[m].tag);
    }
}

static void train_nets(pool *self, dn_net_row row) {
    const dn_net_kernels *kernels = dn_net_kernels_active();
    const dn_shape shape = shape_of(self);
    const dn_net_row rows[TRAINED] = {row, row, row};
    dn_net_row picked[TRAINED];
    float steps[TRAINED], lessons = (float)self->lessons;
    dn_replay_add(&self->replay, shape.features, row);
    pick_rehearsals(self, picked);
    for (size_t m = 0; m < TRAINED; m++)
        steps[m] = TEMPERS[m].step * (1.0f + EARLY_BOOST / (200.0f + lessons));

    kernels->descend(self->nets, TRAINED, shape, rows, &self->pass, steps);
    if (uses(self, DN_POOL_REPLAY)) {
        kernels->forward(self->nets, TRAINED, shape, picked, &self->pass);
        kernels->descend(self->nets, TRAINED, shape, picked, &self->pass, steps);
    }

    /* Passes over whole networks take turns, so that no call pays for two. */
    if (self->lessons % AVERAGE_EVERY == AVERAGE_EVERY - 1) {
        float span = AVERAGE_EVERY + AVERAGE_SHARE * (float)rows_that_count(self);
        float take = AVERAGE_EVERY / at_most(span, AVERAGE_ROWS);
        kernels->blend(&self->nets[AVERAGED], shape, 1.0f - take, &self->nets[STEADY], take);
    }
    size_t turn = self->lessons % DECAY_EVERY;
    if (turn < TRAINED) {
        float keep = 1.0f - WEIGHT_DECAY * DECAY_EVERY * TEMPERS[turn].step;
        kernels->blend(&self->nets[turn], shape, keep, &self->nets[turn], 0.0f);
    }
}

static void learn(dn_learner *learner, const dn_row *row, uint32_t label, float weight,
                  bool fresh) {
    pool *self = (pool *)learner;
    const dn_mixer_kernels *mixer = dn_mixer_kernels_active();
    if (!fresh) {
        consult(self, row);
        mixer->mix(&self->mixer, row->class_notes, learner->classes);
    }
    self->tag.label = label;
    self->tag.weight = weight = relative_weight(self, weight);

    /* Members are judged on what they said when the row came, however late its label is. */
    if (uses(self, DN_POOL_LEARNED_VOTE))
        mixer->learn(&self->mixer, row->class_notes, learner->classes, label, weight,
                     (float)self->lessons);
    for (size_t i = 0; i < MEMORIES; i++)
        if (uses_memory(self, i))
            dn_neighbours_learn(&self->memories[i], learner->classes, label, weight);

    const dn_net_row seen = {self->net_inputs, &self->tag};
    const dn_net *recalled = watch_for_drift(self, seen, row->class_notes);
    train_nets(self, seen);
    for (size_t m = NIMBLE; recalled && m <= AVERAGED; m++)
        dn_net_copy(&self->nets[m], shape_of(self), recalled);

    if (self->settings.balanced) count_class(self, label, weight);
    if (self->settings.latest_labels) {
        memmove(self->latest + 1, self->latest, sizeof self->latest - sizeof *self->latest);
        self->latest[0] = label + 1;
    }
    self->lessons++;
}

/* What grows without bound: the networks, and the fewest rows that the memories keep. */
static double bytes(const dn_learner *learner, size_t features, size_t classes) {
    (void)learner;
    const double per_input = (DN_NET_GROUP + DN_RECALL_MEMBERS) * DN_NET_UNITS * sizeof(float);
    const double rows_per_feature = 3072;
    dn_shape room = dn_storage_room((dn_shape){features, classes});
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

static dn_status grow(dn_learner *learner, size_t features, size_t classes) {
    pool *self = (pool *)learner;
    const dn_shape shape = {features, classes}, room = dn_storage_room(shape);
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

static void archive(dn_learner *learner, dn_archive *archive) {
    pool *self = (pool *)learner;
    const dn_shape shape = shape_of(self);
    const size_t labels_in_tags = self->settings.latest_labels ? shape.classes : 0;
    dn_archive_u64(archive, &self->settings.seed);
    dn_archive_u64(archive, &self->random.state);
    dn_archive_u64(archive, &self->lessons);
    dn_archive_within(archive, &self->mean_weight, 1, 0.0f, 2 * DN_MAX_WEIGHT);
    dn_archive_indices(archive, self->latest, DN_NET_LAGS, labels_in_tags + 1);
    dn_archive_within(archive, self->class_mass, shape.classes, 0.0f, 1e9f);
    dn_inputs_archive(&self->inputs, archive);
    for (size_t m = 0; m < DN_NET_GROUP; m++)
        dn_net_archive(&self->nets[m], shape, archive);
    for (size_t i = 0; i < MEMORIES; i++)
        dn_neighbours_archive(&self->memories[i], shape.classes, archive);
    dn_mixer_archive(&self->mixer, archive);
    dn_recall_archive(&self->recall, shape, archive);
    dn_replay_archive(&self->replay, shape, labels_in_tags, archive);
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
                                               .predict = predict,
                                               .advance = advance,
                                               .learn = learn,
                                               .archive = archive,
                                               .destroy = destroy};
    pool *self = DN_ALLOC(pool, 1);
    if (!self) return DN_NO_MEMORY;
    self->learner = (dn_learner){.methods = &methods,
                                 .notes_per_feature = DN_VIEWS,
                                 .notes_per_class = DN_MIXER_SEATS,
                                 .notes_per_row = settings->latest_labels ? DN_NET_LAGS : 0};
    self->settings = *settings;
    self->random = dn_random_seeded(settings->seed);
    design_members(self);
    dn_status status = grow(&self->learner, 0, 0);
    if (status == DN_OK)
        *learner = &self->learner;
    else
        destroy(&self->learner);
    return status;
}
