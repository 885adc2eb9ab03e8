/* A row's way through the pool. */
#include <string.h>

#include "learners/stream/state.h"

static const struct {
    float step;
    size_t memory; /* rows, from which one is rehearsed after each label */
} SCHEDULES[TRAINED] = {
    [QUICK] = {0.4f, 64},
    [NIMBLE] = {0.15f, 500},
    [STEADY] = {0.07f, DN_REPLAY_MOST_ROWS},
};

#define EARLY_BOOST 600.0f  /* steps are 1 + this / (200 + updates) times as long */
#define AVERAGE_ROWS 400.0f /* the most that the averaged network looks back */
#define AVERAGE_SHARE 0.15f /* of the present concept's rows, until then */
/* Per unit of step. Without it, weights grow and networks stiffen over millions of rows. */
#define WEIGHT_DECAY 3e-4f
#define MEAN_WEIGHT_ROWS 1000.0f
#define CLASS_SHARE_ROWS 5000.0f

enum { AVERAGE_EVERY = 8, DECAY_EVERY = 64 };

static float at_most(float value, float limit) {
    return value < limit ? value : limit;
}

/* Runs every member on a row whose notes on features and latest labels are written. */
static void consult(pool *self, const dn_row *row) {
    const dn_shape shape = shape_of(self);
    float energy[DN_NET_VIEWS] = {0.0f};
    for (size_t i = 0; i < shape.features; i++) {
        for (size_t view = 0; view < DN_NET_VIEWS; view++) {
            float input = row->feature_cache[i * DN_VIEWS + view];
            self->net_inputs[i * DN_NET_VIEWS + view] = input;
            energy[view] += input * input;
        }
    }
    self->tag.energy = 1.0f + energy[0] + energy[1];
    for (size_t lag = 0; lag < self->learner.cache_per_row; lag++) {
        float note = row->row_cache[lag]; /* it may come from a file */
        self->tag.latest[lag] = note >= 1.0f && note <= (float)shape.classes ? (uint32_t)note : 0;
    }
    const dn_net_row seen = {self->net_inputs, &self->tag};
    const dn_net_row rows[DN_NET_GROUP] = {seen, seen, seen, seen};
    dn_net_kernels_active()->forward(self->nets, DN_NET_GROUP, shape, rows, &self->pass);
    for (size_t i = 0; i < MEMORIES; i++)
        if (uses_memory(self, i))
            dn_neighbours_kernels_active()->search(&self->memories[i], row->feature_cache);
}

static void note_opinions(pool *self, float *opinions) {
    const size_t classes = self->learner.classes;
    for (size_t c = 0; c < classes; c++) {
        float seats[DN_MIXER_SEATS] = {0.0f};
        memcpy(seats, self->pass.probabilities + c * DN_NET_GROUP, sizeof(float[DN_NET_GROUP]));
        memcpy(opinions + c * DN_MIXER_SEATS, seats, sizeof seats);
    }

    for (size_t i = 0; i < MEMORIES; i++)
        if (uses_memory(self, i))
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

void dn_pool_predict(dn_learner *learner, dn_row *row, double *scores) {
    pool *self = (pool *)learner;
    dn_inputs_kernels_active()->view(&self->inputs, row);
    for (size_t lag = 0; lag < learner->cache_per_row; lag++)
        row->row_cache[lag] = (float)self->latest[lag];
    if (!learner->classes) return;

    consult(self, row);
    note_opinions(self, row->class_cache);
    dn_mixer_kernels_active()->mix(&self->mixer, row->class_cache, learner->classes);
    for (size_t c = 0; c < learner->classes; c++)
        scores[c] = self->mixer.probabilities[c];
    if (self->settings.balanced) balance(self, scores);
}

void dn_pool_advance(dn_learner *learner, const dn_row *row, bool fresh) {
    (void)fresh;
    (void)row;
    dn_inputs_kernels_active()->advance(&((pool *)learner)->inputs);
}

/* Only the ratios of weights matter, so that their unit does not set the size of the steps. */
static float relative_weight(pool *self, float weight) {
    weight = weight > 1e-20f ? weight : 1e-20f;
    float rows = at_most((float)self->updates + 1.0f, MEAN_WEIGHT_ROWS);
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
        uses(self, DN_POOL_FORGETTING) ? self->recall.concept_rows : (size_t)self->updates;
    return dn_max(rows, 1);
}

/* Rows are picked early, so that they are in the cache by the time they are rehearsed. */
static void pick_rehearsals(pool *self, dn_net_row picked[TRAINED]) {
    size_t usable = dn_min(self->replay.count, rows_that_count(self));
    for (size_t m = 0; m < TRAINED; m++) {
        uint32_t span = (uint32_t)dn_min(usable, SCHEDULES[m].memory);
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
    float steps[TRAINED], updates = (float)self->updates;
    dn_replay_add(&self->replay, shape.features, row);
    pick_rehearsals(self, picked);
    for (size_t m = 0; m < TRAINED; m++)
        steps[m] = SCHEDULES[m].step * (1.0f + EARLY_BOOST / (200.0f + updates));

    kernels->descend(self->nets, TRAINED, shape, rows, &self->pass, steps);
    if (uses(self, DN_POOL_REPLAY)) {
        size_t first = is_wide(self) ? self->updates % TRAINED : 0,
               count = is_wide(self) ? 1 : TRAINED;
        kernels->forward(self->nets + first, count, shape, picked + first, &self->pass);
        kernels->descend(self->nets + first, count, shape, picked + first, &self->pass,
                         steps + first);
    }

    /* Passes over whole networks take turns, so that no call pays for two. */
    if (self->updates % AVERAGE_EVERY == AVERAGE_EVERY - 1) {
        float span = AVERAGE_EVERY + AVERAGE_SHARE * (float)rows_that_count(self);
        float take = AVERAGE_EVERY / at_most(span, AVERAGE_ROWS);
        kernels->blend(&self->nets[AVERAGED], shape, 1.0f - take, &self->nets[STEADY], take);
    }
    size_t turn = self->updates % DECAY_EVERY;
    if (turn < TRAINED) {
        float keep = 1.0f - WEIGHT_DECAY * DECAY_EVERY * SCHEDULES[turn].step;
        kernels->blend(&self->nets[turn], shape, keep, &self->nets[turn], 0.0f);
    }
}

void dn_pool_learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    const uint32_t label = target.label;
    float weight = target.weight;
    pool *self = (pool *)learner;
    const dn_mixer_kernels *mixer = dn_mixer_kernels_active();
    if (!fresh) {
        consult(self, row);
        mixer->mix(&self->mixer, row->class_cache, learner->classes);
    }
    self->tag.label = label;
    self->tag.weight = weight = relative_weight(self, weight);

    /* Members are judged on what they said when the row came, however late its label is. */
    if (uses(self, DN_POOL_LEARNED_VOTE))
        mixer->learn(&self->mixer, row->class_cache, learner->classes, label, weight,
                     (float)self->updates);
    for (size_t i = 0; i < MEMORIES; i++)
        if (uses_memory(self, i))
            dn_neighbours_learn(&self->memories[i], learner->classes, label, weight);

    const dn_net_row seen = {self->net_inputs, &self->tag};
    const dn_net *recalled = watch_for_drift(self, seen, row->class_cache);
    train_nets(self, seen);
    for (size_t m = NIMBLE; recalled && m <= AVERAGED; m++)
        dn_net_copy(&self->nets[m], shape_of(self), recalled);

    if (self->settings.balanced) count_class(self, label, weight);
    if (self->settings.latest_labels) {
        memmove(self->latest + 1, self->latest, sizeof self->latest - sizeof *self->latest);
        self->latest[0] = label + 1;
    }
    self->updates++;
}
