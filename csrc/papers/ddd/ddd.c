#include "papers/ddd/ddd.h"

#include <math.h>

#include "papers/ddd/bag.h"

/* The bags that vote come first. A row's cache holds their predictions. */
enum { NEW_LOW, OLD_LOW, OLD_HIGH, VOTERS, NEW_HIGH = VOTERS, BAGS };

/* The old bags are kept for at least this many rows after a drift, so that luck cannot end it. */
enum { FEWEST_ROWS = 30 };
static const float NO_PREDICTION = -1;

typedef struct ddd {
    dn_learner learner;
    dn_ddd_settings settings;
    dn_arena arena; /* holds the bags */
    dn_bag bags[BAGS];
    dn_detector detector;
    dn_random random;
    bool drifting;                /* whether the old pair is in use */
    uint64_t rows, right[VOTERS]; /* since the last drift */
} ddd;

static double bytes(const dn_learner *learner, dn_shape shape) {
    (void)learner;
    return BAGS * dn_bag_bytes(shape.features, shape.classes);
}

static void swap(dn_bag *one, dn_bag *other) {
    dn_bag held = *one;
    *one = *other;
    *other = held;
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    ddd *self = (ddd *)learner;
    dn_arena arena = {0};
    dn_bag wider[BAGS];
    for (int role = 0; role < BAGS; role++)
        wider[role] = dn_bag_create(&arena, shape.features, shape.classes);
    if (arena.status) return dn_arena_release(&arena);
    for (int role = 0; role < BAGS; role++) {
        dn_bag *bag = &self->bags[role];
        dn_bag_fill(&wider[role], bag->first ? bag : NULL, &self->random);
        *bag = wider[role];
    }
    dn_arena_release(&self->arena);
    self->arena = arena;
    return DN_OK;
}

/* A bag's accuracy since the drift. It uses Laplace's rule, so that it is defined before the first
 * row. */
static double accuracy(const ddd *self, int role) {
    return ((double)self->right[role] + 1) / ((double)self->rows + 2);
}

static double standard_error(const ddd *self, int role) {
    return sqrt(accuracy(self, role) * (1 - accuracy(self, role)) / (double)self->rows);
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **workspace) {
    (void)learner;
    *workspace = dn_alloc(shape.classes * DN_BAG_MEMBERS, sizeof(float));
    return *workspace ? DN_OK : DN_NO_MEMORY;
}

static void predict(dn_learner *learner, dn_row *row, double *scores) {
    const ddd *self = (const ddd *)learner;
    for (size_t label = 0; label < learner->classes; label++)
        scores[label] = 0;
    for (int role = 0; role < VOTERS; role++) {
        double weight = accuracy(self, role) * (role == OLD_LOW ? self->settings.old_weight : 1);
        row->row_cache[role] =
            learner->classes && (self->drifting || role == NEW_LOW)
                ? (float)dn_bag_vote(&self->bags[role], row->scaled, weight, row->workspace, scores)
                : NO_PREDICTION;
    }
}

static void open_drift(ddd *self) {
    bool old_high_leads = self->drifting && self->right[OLD_HIGH] >= self->right[NEW_LOW];
    swap(&self->bags[OLD_LOW], &self->bags[old_high_leads ? OLD_HIGH : NEW_LOW]);
    swap(&self->bags[OLD_HIGH], &self->bags[NEW_HIGH]);
    dn_bag_fill(&self->bags[NEW_LOW], NULL, &self->random);
    dn_bag_fill(&self->bags[NEW_HIGH], NULL, &self->random);
    self->drifting = true;
    self->learner.drifts++;
    self->rows = self->right[NEW_LOW] = self->right[OLD_LOW] = self->right[OLD_HIGH] = 0;
}

static bool old_high_clearly_beats(const ddd *self, int role) {
    return accuracy(self, OLD_HIGH) - standard_error(self, OLD_HIGH) >
           accuracy(self, role) + standard_error(self, role);
}

static void close_drift_if_settled(ddd *self) {
    const uint64_t *right = self->right;
    if (right[NEW_LOW] > right[OLD_LOW] && right[NEW_LOW] > right[OLD_HIGH]) {
        self->drifting = false;
    } else if (old_high_clearly_beats(self, NEW_LOW) && old_high_clearly_beats(self, OLD_LOW)) {
        swap(&self->bags[NEW_LOW], &self->bags[OLD_HIGH]);
        self->drifting = false;
    }
}

static bool in_use(const ddd *self, int role) {
    return self->drifting || role == NEW_LOW || role == NEW_HIGH;
}

static void learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    (void)fresh;
    ddd *self = (ddd *)learner;
    /* A row that was predicted before the drift was predicted by other bags, so is not counted. */
    if (!self->drifting || row->row_cache[OLD_LOW] != NO_PREDICTION) {
        self->rows++;
        for (int role = 0; role < VOTERS; role++)
            self->right[role] += row->row_cache[role] == (float)target.label;
    }
    if (dn_detector_update(&self->detector, row->row_cache[NEW_LOW] != (float)target.label) ==
        DN_RISE)
        open_drift(self);
    else if (self->drifting && self->rows >= FEWEST_ROWS)
        close_drift_if_settled(self);

    for (int role = 0; role < BAGS; role++) {
        float lambda = role == NEW_HIGH ? self->settings.high_diversity_lambda : 1;
        if (in_use(self, role))
            dn_bag_learn(&self->bags[role], row->scaled, target.label, lambda * target.weight,
                         &self->random);
    }
}

static void serialise_ddd(dn_learner *learner, dn_state *state) {
    ddd *self = (ddd *)learner;
    dn_state_u64(state, "random", &self->random.state);
    dn_state_u64(state, "drifts", &learner->drifts);
    dn_state_bool(state, "drifting", &self->drifting);
    dn_state_u64(state, "rows", &self->rows);
    for (int role = 0; role < VOTERS; role++) {
        dn_state_u64(state, "right", &self->right[role]);
        dn_state_require(state, self->right[role] <= self->rows);
    }
    dn_detector_serialise(&self->detector, state);
    static const char *const names[BAGS] = {"new_low", "old_low", "old_high", "new_high"};
    for (int role = 0; role < BAGS; role++) {
        if (!in_use(self, role)) continue;
        dn_state_enter(state, names[role]);
        dn_bag_serialise(&self->bags[role], state);
        dn_state_leave(state);
    }
}

static void destroy(dn_learner *learner) {
    ddd *self = (ddd *)learner;
    dn_arena_release(&self->arena);
    dn_free(self->detector.state);
    dn_free(self);
}

static const dn_learner_methods METHODS = {.bytes = bytes,
                                           .grow = grow,
                                           .create_workspace = create_workspace,
                                           .destroy_workspace = dn_free,
                                           .predict = predict,
                                           .learn = learn,
                                           .serialise = serialise_ddd,
                                           .destroy = destroy};

dn_status dn_ddd_create(const dn_ddd_settings *settings, uint64_t seed, dn_learner **created) {
    ddd *self = DN_ALLOC(ddd, 1);
    if (!self) return DN_NO_MEMORY;
    *self = (ddd){.learner = {.methods = &METHODS, .cache_per_row = VOTERS},
                  .settings = *settings,
                  .detector = settings->detector,
                  .random = dn_random_seeded(seed)};
    self->detector.state = dn_alloc(1, self->detector.kind->state_size);
    dn_status status = self->detector.state ? grow(&self->learner, (dn_shape){0}) : DN_NO_MEMORY;
    if (status) destroy(&self->learner);
    *created = status ? NULL : &self->learner;
    return status;
}
