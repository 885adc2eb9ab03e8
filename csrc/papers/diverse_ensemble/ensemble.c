#include "papers/diverse_ensemble/ensemble.h"

#include <string.h>

#include "papers/diverse_ensemble/chooser.h"

/* Spread over the classes, so that none has a probability of 0. A member's vote is 1. */
static const double PRIOR_VOTE = 0.2;
static const float NO_PREDICTION = -1;

typedef struct ensemble {
    dn_learner learner;
    dn_ensemble_settings settings;
    dn_arena fixed, shaped; /* the second is replaced when the shape grows */
    dn_detector detector;
    dn_random random;
    dn_window ring; /* the last batch's worth of rows; the batch under way is before `next` */

    dn_members members; /* the archive is the first `count` of them, oldest first */
    size_t count;
    uint32_t *serving; /* places in the archive */
    size_t serving_count;
    uint64_t batches;
    size_t diverse_left; /* batches left in which members are chosen for diversity */
    size_t since_drift;  /* recent rows taken to be of the present concept; at most a batch */

    dn_chooser chooser;
    uint8_t *correct; /* scratch: [archive][rows] */
    bool *spared;     /* scratch, per place in the archive */
} ensemble;

static double bytes(const dn_learner *learner, dn_shape shape) {
    const dn_members *members = &((const ensemble *)learner)->members;
    size_t per_row = 8 * dn_roomy(shape.features) + 2 * members->settings.archive + 16;
    return dn_members_bytes(members, shape) + (double)members->settings.batch * (double)per_row;
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    ensemble *self = (ensemble *)learner;
    size_t width = dn_roomy(shape.features);
    /* Only trees have a fitter, and it has as much room as the ring. */
    if (self->members.fitter && width == self->ring.width && shape.classes == learner->classes)
        return DN_OK;
    dn_arena arena = {0};
    dn_window ring = dn_window_widened(&arena, &self->ring, self->members.settings.batch, width);
    dn_members_grow(&self->members, &arena, shape);
    if (arena.status) return dn_arena_release(&arena);
    dn_arena_release(&self->shaped);
    self->shaped = arena;
    self->ring = ring;
    return DN_OK;
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **workspace) {
    const ensemble *self = (const ensemble *)learner;
    *workspace = DN_ALLOC(float, dn_members_workspace(&self->members, shape));
    return *workspace ? DN_OK : DN_NO_MEMORY;
}

static void predict(dn_learner *learner, dn_row *row, double *scores) {
    const ensemble *self = (const ensemble *)learner;
    for (size_t label = 0; label < learner->classes; label++)
        scores[label] = PRIOR_VOTE / (double)learner->classes;
    for (size_t i = 0; i < self->serving_count; i++)
        dn_member_vote(&self->members, &self->members.all[self->serving[i]], row->raw,
                       row->workspace, scores);
    uint32_t likeliest = 0;
    for (uint32_t label = 1; label < learner->classes; label++)
        if (scores[label] > scores[likeliest]) likeliest = label;
    row->row_cache[0] = self->serving_count ? (float)likeliest : NO_PREDICTION;
}

/* The rows of the batch under way, which has just had one. */
static size_t filled(const ensemble *self) {
    return self->ring.next ? self->ring.next : self->ring.capacity;
}

/* The fewest rows worth judging members on, and the rows between choices just after a drift. */
static size_t quarter_batch(const ensemble *self) {
    return (self->ring.capacity + 3) / 4;
}

/* Finds which rows since the last drift each of the oldest `models` members gets right. */
static dn_answers judge(ensemble *self, size_t models) {
    const dn_window *ring = &self->ring;
    size_t rows = dn_max(self->since_drift, quarter_batch(self));
    size_t newer = dn_min(rows, filled(self)), older = rows - newer;
    dn_examples this_batch = dn_window_rows(ring, &self->learner, filled(self) - newer, newer);
    dn_examples last_batch = dn_window_rows(ring, &self->learner, ring->capacity - older, older);
    for (size_t place = 0; place < models; place++) {
        uint8_t *correct = self->correct + place * rows;
        dn_member_judge(&self->members, &self->members.all[place], &this_batch, correct);
        dn_member_judge(&self->members, &self->members.all[place], &last_batch, correct + newer);
    }
    return (dn_answers){self->correct, models, rows};
}

/* The newest member always serves: it cannot be judged on rows that it was fitted to. */
static void choose(ensemble *self) {
    size_t past = self->count - 1, others = dn_min(self->settings.size - 1, past);
    float accuracy_weight = self->settings.accuracy_weight;
    if (others && self->diverse_left) {
        dn_choose_diverse(&self->chooser, judge(self, past), others, accuracy_weight, &self->random,
                          self->serving);
        /* After a drift to a new concept, old members would otherwise outvote the new ones. */
        if (accuracy_weight > 0) others = dn_drop_laggards(&self->chooser, others, self->serving);
    } else if (others && others < past && self->settings.best_when_calm) {
        dn_choose_best(&self->chooser, judge(self, past), others, self->serving);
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
        if (!idle || self->members.all[place].era != self->members.all[first].era) {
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

/* Fits a member to the batch so far. It replaces a member fitted to part of the first batch. */
static void add_member(ensemble *self) {
    dn_member *all = self->members.all;
    if (self->count == (self->batches ? self->members.settings.archive : 1)) {
        size_t place = self->batches ? most_expendable(self) : 0;
        dn_member evicted = all[place];
        memmove(all + place, all + place + 1, (--self->count - place) * sizeof *all);
        all[self->count] = evicted; /* for its arrays */
    }
    dn_member *added = &all[self->count++];
    added->batch = self->batches;
    added->era = self->learner.drifts;
    dn_examples batch = dn_window_rows(&self->ring, &self->learner, 0, filled(self));
    dn_member_fit(&self->members, added, &batch, self->learner.scaler, &self->random);
}

static void begin_era(ensemble *self, size_t rows_ago) {
    self->learner.drifts++;
    self->diverse_left = self->settings.diverse_batches;
    self->since_drift = rows_ago;
}

static void learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    (void)fresh;
    ensemble *self = (ensemble *)learner;
    size_t batch_rows = self->ring.capacity, quarter = quarter_batch(self);
    dn_window_add(&self->ring, row->raw, learner->features, target);
    self->since_drift = dn_min(self->since_drift + 1, batch_rows);

    /* A detector signals late, so the drift is dated a quarter of a batch back. */
    if (self->batches && self->detector.kind &&
        dn_detector_update(&self->detector, row->row_cache[0] != (float)target.label) == DN_RISE)
        begin_era(self, quarter);

    size_t rows = filled(self);
    bool full = rows == batch_rows;
    /* During the first batch, a member fitted to the rows so far stands in. */
    bool stand_in = !self->batches && (rows % quarter == 0 || !(rows & (rows - 1)));
    if (full || stand_in) {
        add_member(self);
        choose(self);
    } else if (self->diverse_left && self->since_drift < batch_rows &&
               self->since_drift % quarter == 0 && self->batches) {
        choose(self);
    }
    if (full) {
        self->batches++;
        self->diverse_left -= self->diverse_left > 0;
    }
}

static void serialise_ensemble(dn_learner *learner, dn_state *state) {
    ensemble *self = (ensemble *)learner;
    dn_members *members = &self->members;
    dn_window *ring = &self->ring;
    dn_state_u64(state, "random", &self->random.state);
    dn_state_u64(state, "batches", &self->batches);
    dn_state_u64(state, "drifts", &self->learner.drifts);
    dn_state_count(state, "diverse_left", &self->diverse_left, self->settings.diverse_batches);
    dn_state_count(state, "since_drift", &self->since_drift, ring->capacity);
    if (self->detector.kind) dn_detector_serialise(&self->detector, state);
    dn_state_enter(state, "batch");
    dn_state_count(state, "filled", &ring->next, ring->capacity - 1);
    if (state->loading) ring->rows = self->batches ? ring->capacity : ring->next;
    dn_window_serialise(ring, learner, learner->features, state);
    dn_state_leave(state);

    dn_state_enter(state, "archive");
    dn_state_count(state, "count", &self->count, self->batches ? members->settings.archive : 1);
    dn_state_require(state, self->batches < UINT64_MAX / 2 && (self->count || !self->batches));
    for (size_t place = 0; place < self->count; place++)
        dn_member_serialise(members, &members->all[place], learner, state);
    dn_state_leave(state);
    dn_state_count(state, "serving_count", &self->serving_count, self->settings.size);
    dn_state_indices(state, "serving", self->serving, self->serving_count, self->count);
}

static void destroy(dn_learner *learner) {
    ensemble *self = (ensemble *)learner;
    dn_arena_release(&self->fixed);
    dn_arena_release(&self->shaped);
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

dn_status dn_ensemble_create(const dn_ensemble_settings *settings,
                             const dn_member_settings *members, const dn_trainer_spec *trainer,
                             const dn_detector *detector, dn_learner **created) {
    ensemble *self = DN_ALLOC(ensemble, 1);
    if (!self) return DN_NO_MEMORY;
    *self = (ensemble){.learner = {.methods = &METHODS, .cache_per_row = 1},
                       .settings = *settings,
                       .detector = *detector,
                       .random = dn_random_seeded(settings->seed),
                       .members = {.settings = *members, .spec = *trainer}};
    dn_arena *arena = &self->fixed;
    if (bytes(&self->learner, (dn_shape){0}) > DN_MAX_MODEL_BYTES) arena->status = DN_TOO_LARGE;
    if (detector->kind) self->detector.state = dn_arena_take(arena, 1, detector->kind->state_size);
    dn_members_allocate(&self->members, arena);
    self->serving = DN_NEW(arena, uint32_t, settings->size);
    self->chooser = dn_chooser_create(arena, members->archive, members->batch, settings->size);
    self->correct = DN_NEW(arena, uint8_t, members->archive * members->batch);
    self->spared = DN_NEW(arena, bool, members->archive);
    dn_status status = arena->status ? arena->status : grow(&self->learner, (dn_shape){0});
    if (status) destroy(&self->learner);
    *created = status ? NULL : &self->learner;
    return status;
}

bool dn_is_ensemble(const dn_learner *learner) {
    return learner->methods == &METHODS;
}

void dn_ensemble_signal_drift(dn_learner *learner) {
    ensemble *self = (ensemble *)learner;
    begin_era(self, 0);
    if (self->detector.kind) dn_detector_reset(&self->detector);
}

const dn_member *dn_ensemble_serving(const dn_learner *learner, size_t rank) {
    const ensemble *self = (const ensemble *)learner;
    return rank < self->serving_count ? &self->members.all[self->serving[rank]] : NULL;
}
