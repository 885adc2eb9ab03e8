/* The core alone, with no Python: every allocation of every model is made to fail in turn. The
 * failed call must change nothing, so that a retry gives the same bits as an undisturbed run. The
 * token table is the exception: it does without the slots that it cannot get, so there the model
 * must only go on and save. Under a sanitizer this also shows that no path leaks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/model.h"
#include "papers/ddd/ddd.h"
#include "papers/diverse_ensemble/ensemble.h"
#include "papers/network_learner/network_learner.h"
#include "pool/pool.h"
#include "ranker/ranker.h"

enum { ROWS = 600, MOST_FEATURES = 40, MOST_CLASSES = 20, DELAY = 7 };

static bool sabotage;
static long allocations_left = -1, failures;

/* The linker sends the core's allocations here. */
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    if (allocations_left >= 0 && allocations_left-- == 0) return 1;
    return __real_posix_memalign(memory, alignment, size);
}

/* Repeats a call with its first, second, ... allocation failing, until it succeeds. */
#define PERSIST(call)                                                                              \
    for (long nth = 0;; nth++, failures++) {                                                       \
        allocations_left = sabotage ? nth : -1;                                                    \
        dn_status status = (call);                                                                 \
        allocations_left = -1;                                                                     \
        if (status == DN_OK) break;                                                                \
        if (!sabotage || status != DN_NO_MEMORY) abort();                                          \
    }

static dn_trainer_spec quantum_swarm(void) {
    return (dn_trainer_spec){dn_trainer_kind_named("qpso"),
                             {1, 6, 0.7, 1.5, 1.5, 1, 0, 0, 0, 0.5, 1}};
}

static dn_status pool(dn_learner **learner) {
    return dn_pool_create(&(dn_pool_settings){.latest_labels = true}, learner);
}

static dn_status regressor(dn_learner **learner) {
    return dn_pool_create(&(dn_pool_settings){.task = DN_REGRESS}, learner);
}

static dn_status ranker(dn_learner **learner) {
    return dn_scorer_create(0, 0.0, learner);
}

static dn_status network_learner(dn_learner **learner) {
    dn_network_learner_settings settings = {.hidden = 3, .window = 50, .step = 10, .iterations = 2};
    dn_trainer_spec trainer = quantum_swarm();
    return dn_network_learner_create(&settings, &trainer, learner);
}

static dn_status ensemble_of(dn_trainer_spec trainer, dn_learner **learner) {
    dn_ensemble_settings settings = {.size = 3, .diverse_batches = 2};
    dn_member_settings members = {
        .archive = 6, .batch = 40, .depth = 8, .leaf_rows = 1, .hidden = 3, .iterations = 2};
    dn_detector adwin = {.kind = dn_detector_kind_named("adwin"), .settings = {0.002, 32}};
    return dn_ensemble_create(&settings, &members, &trainer, &adwin, learner);
}

static dn_status trees(dn_learner **learner) {
    return ensemble_of((dn_trainer_spec){0}, learner);
}

static dn_status networks(dn_learner **learner) {
    return ensemble_of(quantum_swarm(), learner);
}

static dn_status ddd(dn_learner **learner) {
    dn_detector eddm = {.kind = dn_detector_kind_named("eddm"), .settings = {30, 0.95, 0.9}};
    return dn_ddd_create(&(dn_ddd_settings){0.1f, 1, eddm}, 0, learner);
}

typedef dn_status make_learner(dn_learner **learner);

static dn_state saved(dn_model *model) {
    dn_state state = {0};
    dn_model_snapshot snapshot;
    sabotage = false;
    /* Without the store, which does without a note that it has no memory for. */
    dn_model_begin_saving(model, false, &snapshot, &state);
    dn_model_end_saving(&snapshot, &state);
    if (state.status) abort();
    return state;
}

static bool equal(const dn_state *one, const dn_state *other) {
    bool same = one->count == other->count;
    for (uint32_t i = 0; same && i < one->count; i++) {
        const dn_state_entry *a = &one->entries[i], *b = &other->entries[i];
        same = a->used == b->used && (!a->used || !memcmp(a->bytes, b->bytes, a->used));
    }
    return same;
}

static dn_status enter(dn_schema *schema, uint64_t name, dn_entry **feature) {
    return (*feature = dn_schema_enter(schema, name)) ? DN_OK : DN_NO_MEMORY;
}

static dn_status open_context(dn_model *model, dn_context **context) {
    return (*context = dn_model_context(model, 0)) ? DN_OK : DN_NO_MEMORY;
}

/* Ranks parts of a row as candidates. Failed tries must not change what is shown. */
static void rank(dn_model *model, dn_context *context, dn_record row) {
    dn_record records[] = {row, row, row, row};
    for (size_t i = 0; i < 4; i++)
        records[i].count = (row.count * (i + 1) + 3) / 4;
    dn_visit disturbed = {.count = 3, .shown = 2}, calm = disturbed;
    PERSIST(dn_visit_rank(model, context, records, &(dn_key){0}, &disturbed))
    if (dn_visit_rank(model, context, records, &(dn_key){0}, &calm)) abort();
    if (memcmp(&calm, &disturbed, sizeof calm)) abort();
}

/* A stream with late labels, whose features and classes keep growing. */
static dn_state run(make_learner *make, bool with_ids) {
    enum { ID = 1000 };
    dn_learner *learner;
    dn_schema schema;
    dn_entry *feature;
    dn_model *model;
    dn_context *context;
    PERSIST(make(&learner))
    PERSIST(dn_schema_create(&schema, learner->takes_tokens))
    dn_model_settings settings = {.most_waiting = 100, .most_age = 100};
    if (make == ranker) settings.has_default = true, settings.timeout = 20.0;
    PERSIST(dn_model_create(learner, &schema, &settings, &model))
    PERSIST(open_context(model, &context))
    schema.started = true;
    schema.layout = DN_RECORD_DICT;

    uint32_t order[MOST_CLASSES];
    for (uint32_t class = 0; class < MOST_CLASSES; class++)
        order[class] = class;
    dn_random random = dn_random_seeded(1);
    for (uint64_t row = 0; row < ROWS; row++) {
        size_t features = 1 + row * MOST_FEATURES / ROWS, classes = 1 + row * MOST_CLASSES / ROWS;
        if (learner->task == DN_REGRESS) classes = row >= DELAY;
        if (make == ranker) classes = 2;
        while (schema.columns < features) {
            PERSIST(enter(&schema, schema.columns, &feature))
            dn_schema_list(&schema, feature);
            dn_schema_add_number(&schema, feature);
        }
        if (row == ROWS / 2 && with_ids) {
            PERSIST(enter(&schema, ID, &feature))
            dn_schema_list(&schema, feature);
            dn_schema_add_field(&schema, feature);
        }
        dn_cell cells[MOST_FEATURES + 1];
        for (size_t i = 0; i < features; i++)
            cells[i] =
                (dn_cell){.name = i,
                          .kind = dn_random_below(&random, 20) ? DN_CELL_NUMBER : DN_CELL_MISSING,
                          .number = dn_random_uniform(&random)};
        cells[features] = (dn_cell){.name = ID, .kind = DN_CELL_TEXT, .value = row % 200};
        dn_record record = {
            .kind = DN_RECORD_DICT, .count = features + schema.fields, .cells = cells};
        PERSIST(dn_model_grow(model, context, &schema, classes, order))
        if (make == ranker) {
            dn_scorer_set_column(learner, features - 1, features % 2 ? DN_CONTEXT : DN_CANDIDATE,
                                 false);
            rank(model, context, record);
        }
        PERSIST(dn_model_encode(model, context, &record))
        /* With times, a regressor takes the rows for a series. */
        dn_model_predict_at(model, context, (dn_time){.seconds = with_ids ? (double)row : NAN});
        PERSIST(dn_model_observe(model, context, (dn_key){0, row}))
        dn_target target = {.weight = 1.0f};
        if (learner->task == DN_CLASSIFY)
            target.label = dn_random_below(&random, (uint32_t)classes);
        else
            target.value = dn_random_uniform(&random);
        allocations_left = sabotage && row % 2 ? 0 : -1;
        dn_model_reveal(model, context, (dn_key){0, row - DELAY}, target,
                        (dn_time){.seconds = NAN});
        allocations_left = -1;
    }
    dn_state state = saved(model);
    dn_model_destroy(model);
    dn_schema_release(&schema);
    return state;
}

int main(void) {
    static const struct {
        const char *name;
        make_learner *make;
        bool with_ids;
    } models[] = {{"pool", pool, false},
                  {"pool with ids", pool, true},
                  {"regressor", regressor, false},
                  {"regressor with ids", regressor, true},
                  {"ranker", ranker, true},
                  {"network_learner", network_learner, false},
                  {"trees", trees, false},
                  {"networks", networks, false},
                  {"ddd", ddd, false}};

    dn_isa_active = dn_isa_best();
    bool passed = true;
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        sabotage = false;
        dn_state calm = run(models[i].make, models[i].with_ids);
        sabotage = true;
        failures = 0;
        dn_state disturbed = run(models[i].make, models[i].with_ids);
        bool same = equal(&calm, &disturbed);
        printf("%s: %s after %ld failed allocations\n", models[i].name,
               same ? "the same" : "different", failures);
        passed &= (same || models[i].with_ids) && failures > 0;
        dn_state_release(&calm);
        dn_state_release(&disturbed);
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
