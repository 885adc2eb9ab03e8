#include "papers/diverse_ensemble/ensemble.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "papers/diversity/chooser.h"

/* Spread over the classes, so that none has a probability of 0. A member's vote is 1. */
static const double PRIOR_VOTE = 0.2;
static const float NO_PREDICTION = -1;

typedef struct record {
    uint32_t slot;
    uint64_t batch;
    uint64_t era; /* how many drifts came before it */
} record;

typedef struct ensemble {
    dn_learner learner;
    dn_ensemble_settings settings;
    dn_members *members;
    dn_detector detector;
    dn_random random;

    /* A ring of the last batch's worth of rows. The batch under way is the first `filled`. */
    double *rows;
    uint32_t *labels;
    float *weights;
    size_t stride, filled;

    record *records; /* the archive, oldest first; those from `count` on only name free slots */
    size_t count;
    uint32_t *serving; /* places in the archive */
    size_t serving_count;
    uint64_t batches, drifts;
    size_t diverse_left; /* batches left in which members are chosen for diversity */
    size_t since_drift;  /* recent rows taken to be of the present concept; at most a batch */

    dn_chooser *chooser;
    uint8_t *correct; /* scratch: [archive][rows] */
    bool *spared;     /* scratch, per place in the archive */
} ensemble;

static double bytes(const dn_learner *learner, dn_shape shape) {
    const dn_members *members = ((const ensemble *)learner)->members;
    return members->methods->bytes(members, shape.features, shape.classes) +
           (double)members->batch_rows *
               (double)(8 * dn_roomy(shape.features) + 2 * members->slots + 16);
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    ensemble *self = (ensemble *)learner;
    size_t stride = dn_roomy(shape.features), count = self->members->batch_rows;
    bool wider = !self->rows || stride > self->stride;
    double *rows = wider ? DN_ALLOC(double, count *stride) : NULL;
    dn_status status =
        wider && !rows ? DN_NO_MEMORY
                       : self->members->methods->grow(self->members, shape.features, shape.classes);
    if (status || !wider) {
        dn_free(rows);
        return status;
    }
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < stride; i++)
            rows[row * stride + i] = i < self->stride ? self->rows[row * self->stride + i] : NAN;
    dn_free(self->rows);
    self->rows = rows;
    self->stride = stride;
    return DN_OK;
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **workspace) {
    const dn_members *members = ((const ensemble *)learner)->members;
    *workspace = NULL;
    if (!members->methods->create_workspace) return DN_OK;
    *workspace = members->methods->create_workspace(members, shape.features, shape.classes);
    return *workspace ? DN_OK : DN_NO_MEMORY;
}

static void predict(dn_learner *learner, dn_row *row, double *scores) {
    const ensemble *self = (const ensemble *)learner;
    for (size_t label = 0; label < learner->classes; label++)
        scores[label] = PRIOR_VOTE / (double)learner->classes;
    for (size_t i = 0; i < self->serving_count; i++)
        self->members->methods->vote(self->members, self->records[self->serving[i]].slot, row->raw,
                                     row->workspace, scores);
    uint32_t likeliest = 0;
    for (uint32_t label = 1; label < learner->classes; label++)
        if (scores[label] > scores[likeliest]) likeliest = label;
    row->row_cache[0] = self->serving_count ? (float)likeliest : NO_PREDICTION;
}

static dn_examples ring_rows(const ensemble *self, size_t first, size_t count) {
    return (dn_examples){.count = count,
                         .features = self->learner.features,
                         .classes = self->learner.classes,
                         .stride = self->stride,
                         .rows = self->rows + first * self->stride,
                         .labels = self->labels + first,
                         .weights = self->weights + first};
}

/* The fewest rows worth judging members on, and the rows between choices just after a drift. */
static size_t quarter_batch(const ensemble *self) {
    return (self->members->batch_rows + 3) / 4;
}

/* Finds which rows since the last drift each of the oldest `models` members gets right. */
static dn_answers judge(ensemble *self, size_t models) {
    dn_members *members = self->members;
    size_t rows = dn_max(self->since_drift, quarter_batch(self));
    size_t newer = dn_min(rows, self->filled), older = rows - newer;
    dn_examples this_batch = ring_rows(self, self->filled - newer, newer);
    dn_examples last_batch = ring_rows(self, members->batch_rows - older, older);
    for (size_t place = 0; place < models; place++) {
        uint8_t *correct = self->correct + place * rows;
        members->methods->judge(members, self->records[place].slot, &this_batch, correct);
        members->methods->judge(members, self->records[place].slot, &last_batch, correct + newer);
    }
    return (dn_answers){self->correct, models, rows};
}

/* The newest member always serves: it cannot be judged on rows that it was fitted to. */
static void choose(ensemble *self) {
    size_t past = self->count - 1, others = dn_min(self->settings.size - 1, past);
    float accuracy_weight = self->settings.accuracy_weight;
    if (others && self->diverse_left) {
        dn_choose_diverse(self->chooser, judge(self, past), others, accuracy_weight, &self->random,
                          self->serving);
        /* After a drift to a new concept, old members would otherwise outvote the new ones. */
        if (accuracy_weight > 0) others = dn_drop_laggards(self->chooser, others, self->serving);
    } else if (others && others < past && self->settings.best_when_calm) {
        dn_choose_best(self->chooser, judge(self, past), others, self->serving);
    } else {
        for (size_t i = 0; i < others; i++)
            self->serving[i] = (uint32_t)(past - others + i);
    }
    self->serving[others] = (uint32_t)past;
    self->serving_count = others + 1;
}

/* Picks the member to evict from a full archive. It is the oldest of the era (the time between two
 * drifts) that has most members, so that one long concept does not push out the others. Members
 * that serve, and the newest `size`, are spared and not counted. */
static size_t most_expendable(ensemble *self) {
    for (size_t place = 0; place < self->count; place++)
        self->spared[place] = place + self->settings.size > self->count;
    for (size_t i = 0; i < self->serving_count; i++)
        self->spared[self->serving[i]] = true;
    size_t choice = 0, most = 0, first = 0, idle = 0;
    for (size_t place = 0; place < self->count; place++) {
        if (self->spared[place]) continue;
        if (!idle || self->records[place].era != self->records[first].era) {
            first = place;
            idle = 0;
        }
        if (++idle > most) {
            most = idle;
            choice = first;
        }
    }
    return choice;
}

static void remove_record(ensemble *self, size_t place) {
    record removed = self->records[place];
    memmove(self->records + place, self->records + place + 1,
            (--self->count - place) * sizeof removed);
    self->records[self->count] = removed;
}

/* Fits a member to the batch so far. It replaces a member fitted to part of the first batch. */
static void add_member(ensemble *self) {
    if (self->count && !self->batches)
        remove_record(self, 0);
    else if (self->count == self->members->slots)
        remove_record(self, most_expendable(self));
    record *added = &self->records[self->count++];
    added->batch = self->batches;
    added->era = self->drifts;
    dn_examples batch = ring_rows(self, 0, self->filled);
    self->members->methods->fit(self->members, added->slot, &batch, self->learner.scaler,
                                &self->random);
}

static void begin_era(ensemble *self, size_t rows_ago) {
    self->drifts++;
    self->diverse_left = self->settings.diverse_batches;
    self->since_drift = rows_ago;
}

static void learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    (void)fresh;
    ensemble *self = (ensemble *)learner;
    size_t batch_rows = self->members->batch_rows, quarter = quarter_batch(self);
    memcpy(self->rows + self->filled * self->stride, row->raw,
           learner->features * sizeof *row->raw);
    self->labels[self->filled] = target.label;
    self->weights[self->filled++] = target.weight;
    self->since_drift = dn_min(self->since_drift + 1, batch_rows);

    /* A detector signals late, so the drift is dated a quarter of a batch back. */
    if (self->batches && self->settings.detector.kind &&
        dn_detector_update(&self->detector, row->row_cache[0] != (float)target.label) == DN_RISE)
        begin_era(self, quarter);

    bool full = self->filled == batch_rows;
    /* During the first batch, a member fitted to the rows so far stands in. */
    bool stand_in =
        !self->batches && (self->filled % quarter == 0 || !(self->filled & (self->filled - 1)));
    if (full || stand_in) {
        add_member(self);
        choose(self);
    } else if (self->diverse_left && self->since_drift < batch_rows &&
               self->since_drift % quarter == 0 && self->batches) {
        choose(self);
    }
    if (full) {
        self->filled = 0;
        self->batches++;
        self->diverse_left -= self->diverse_left > 0;
    }
}

static void serialise_ring(ensemble *self, dn_state *state) {
    size_t batch_rows = self->members->batch_rows, features = self->learner.features;
    dn_state_capacity(state, "capacity", batch_rows);
    dn_state_count(state, "filled", &self->filled, batch_rows - 1);
    size_t rows = self->batches ? batch_rows : self->filled;
    dn_state_indices(state, "labels", self->labels, rows, self->learner.classes);
    dn_state_floats(state, "weights", self->weights, rows);
    for (size_t row = 0; row < rows; row++) {
        double *values = self->rows + row * self->stride;
        bool sound = dn_state_reals(state, "raw", values, features) && self->weights[row] > 0 &&
                     self->weights[row] <= DN_MAX_WEIGHT;
        for (size_t i = 0; i < features; i++)
            sound &= !(fabs(values[i]) > DN_RAW_LIMIT);
        if (!dn_state_require(state, sound)) return;
    }
}

static void serialise_ensemble(dn_learner *learner, dn_state *state) {
    ensemble *self = (ensemble *)learner;
    dn_members *members = self->members;
    dn_state_u64(state, "random", &self->random.state);
    dn_state_u64(state, "batches", &self->batches);
    dn_state_u64(state, "drifts", &self->drifts);
    dn_state_count(state, "diverse_left", &self->diverse_left, self->settings.diverse_batches);
    dn_state_count(state, "since_drift", &self->since_drift, members->batch_rows);
    if (self->settings.detector.kind) dn_detector_serialise(&self->detector, state);
    dn_state_enter(state, "batch");
    serialise_ring(self, state);
    dn_state_leave(state);

    /* Which slot holds a member makes no difference, so a loaded archive fills them in order. */
    dn_state_enter(state, "archive");
    dn_state_count(state, "count", &self->count, self->batches ? members->slots : 1);
    dn_state_require(state, self->batches < UINT64_MAX / 2 && (self->count || !self->batches));
    for (record *at = self->records; at < self->records + self->count; at++) {
        dn_state_u64(state, "batch", &at->batch);
        dn_state_u64(state, "era", &at->era);
        members->methods->serialise(members, at->slot, learner->features, learner->classes, state);
    }
    dn_state_leave(state);
    dn_state_count(state, "serving_count", &self->serving_count, self->settings.size);
    dn_state_indices(state, "serving", self->serving, self->serving_count, self->count);
}

static void destroy(dn_learner *learner) {
    ensemble *self = (ensemble *)learner;
    self->members->methods->destroy(self->members);
    dn_detector_release(&self->detector);
    dn_chooser_destroy(self->chooser);
    dn_free(self->rows);
    dn_free(self->labels);
    dn_free(self->weights);
    dn_free(self->records);
    dn_free(self->serving);
    dn_free(self->correct);
    dn_free(self->spared);
    dn_free(self);
}

static const dn_learner_methods METHODS = {.bytes = bytes,
                                           .grow = grow,
                                           .create_workspace = create_workspace,
                                           .destroy_workspace = dn_free,
                                           .predict = predict,
                                           .learn = learn,
                                           .serialise = serialise_ensemble,
                                           .destroy = destroy};

static dn_status allocate(ensemble *self) {
    size_t slots = self->members->slots, rows = self->members->batch_rows;
    if (bytes(&self->learner, (dn_shape){0}) > DN_MAX_MODEL_BYTES) return DN_TOO_LARGE;
    if (!(self->labels = DN_ALLOC(uint32_t, rows)) || !(self->weights = DN_ALLOC(float, rows)) ||
        !(self->records = DN_ALLOC(record, slots)) ||
        !(self->serving = DN_ALLOC(uint32_t, self->settings.size)) ||
        !(self->correct = DN_ALLOC(uint8_t, slots *rows)) ||
        !(self->spared = DN_ALLOC(bool, slots)) ||
        dn_chooser_create(slots, rows, self->settings.size, &self->chooser) ||
        (self->settings.detector.kind &&
         dn_detector_init(&self->detector, &self->settings.detector)))
        return DN_NO_MEMORY;
    for (uint32_t slot = 0; slot < slots; slot++)
        self->records[slot].slot = slot;
    return grow(&self->learner, (dn_shape){0});
}

dn_status dn_ensemble_create(const dn_ensemble_settings *settings, dn_members *members,
                             uint64_t seed, dn_learner **created) {
    ensemble *self = DN_ALLOC(ensemble, 1);
    if (!self) {
        members->methods->destroy(members);
        return DN_NO_MEMORY;
    }
    *self = (ensemble){.learner = {.methods = &METHODS, .cache_per_row = 1},
                       .settings = *settings,
                       .members = members,
                       .random = dn_random_seeded(seed)};
    dn_status status = allocate(self);
    if (status)
        destroy(&self->learner);
    else
        *created = &self->learner;
    return status;
}

bool dn_is_ensemble(const dn_learner *learner) {
    return learner->methods == &METHODS;
}

void dn_ensemble_signal_drift(dn_learner *learner) {
    ensemble *self = (ensemble *)learner;
    begin_era(self, 0);
    if (self->settings.detector.kind) dn_detector_reset(&self->detector);
}

uint64_t dn_ensemble_drifts(const dn_learner *learner) {
    return ((const ensemble *)learner)->drifts;
}

size_t dn_ensemble_serving(const dn_learner *learner) {
    return ((const ensemble *)learner)->serving_count;
}

uint64_t dn_ensemble_batch_of(const dn_learner *learner, size_t member) {
    const ensemble *self = (const ensemble *)learner;
    return self->records[self->serving[member]].batch;
}
