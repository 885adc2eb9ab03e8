/* Entities' histories as a feature maker: see features/history.h. The trees read its inputs.
 *
 * Unless its columns were named, history pauses where it does not pay. A classifier's pauses with
 * the trees. A regressor's trees never pause, so there it is withheld from them until an input
 * explains some of the model's errors, and pauses between ever rarer tests of that. */
#include <math.h>

#include "features/history.h"
#include "pool/targets.h"

#define DELAY_LABELS 256.0f
/* A test is passed if a chi-squared statistic exceeds the first, plus the second per label. */
#define LEAST_EVIDENCE 50.0
#define LEAST_EXPLAINED 0.015

/* In labels. A test also lasts a 16th of the stream so far, and a pause three times the stream. */
enum { SHORTEST_TEST = 2048, LOOK_EVERY = 512, LONGEST_PAUSE = 1 << 20 };

typedef struct entity_history {
    dn_part part;
    dn_history history;
    float delay;                /* the recent mean of the rows between a row and its label */
    uint64_t labels, test_from; /* counted while it is withheld */
} entity_history;

static dn_history *history_of(const dn_part *part) {
    return &((entity_history *)part)->history;
}

static bool init(dn_part *part) {
    const dn_entity_settings *settings = &part->pool->settings.entities;
    const double budget = part->pool->settings.max_bytes;
    if (!(settings->automatic || settings->count) || (budget && budget < DN_HISTORY_LEAST_BUDGET))
        return false;
    dn_history_start(history_of(part), settings);
    ((dn_pool_base *)part->pool)->learner.history = history_of(part);
    part->most_inputs = DN_HISTORY_INPUTS;
    part->is_withheld = settings->automatic && part->pool->learner.task == DN_REGRESS;
    part->row_floats = 1; /* 1 + the number of the trial during which the row came */
    return true;
}

static bool is_needed(const dn_part *part, dn_shape shape) {
    (void)part;
    return shape.fields > 0;
}

static size_t count_inputs(const dn_part *part, dn_shape shape) {
    (void)part, (void)shape;
    return DN_HISTORY_INPUTS;
}

static size_t most_records(double budget) {
    return dn_min(dn_entity_table_fit(sizeof(dn_entity_record), budget), DN_HISTORY_RECORDS);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    dn_entity_table_limit(&history_of(part)->table, most_records(part->table_budget));
}

/* To explain a prediction, one input at a time is replaced by its recent mean. */
static void extract(const dn_part *part, const dn_pass *pass, void *workspace) {
    const dn_history *history = history_of(part);
    const dn_row *row = pass->row;
    float *inputs = row->row_cache + part->input_offset;
    dn_history_read(history, &part->pool->learner, row, workspace, inputs);
    if (history->paused) return;
    *dn_row_cache(part, row) = (float)history->trial.number + 1.0f;
    if (row->hidden_input)
        inputs[row->hidden_input - 1] = history->trial.means[row->hidden_input - 1];
}

static void advance(dn_part *part, const dn_pass *pass, void *workspace) {
    dn_history_row *read = workspace;
    read->is_read &= pass->fresh;
    dn_history_advance(history_of(part), &part->pool->learner, pass->row, read);
}

/* The outcome minus what the sparse linear model, which reads no history, expected of it. */
static float residual_of(const dn_part *part, const dn_pass *pass, const dn_update *update) {
    const dn_pool_base *pool = part->pool;
    if (!pass->sparse || pool->shape.classes < (pool->learner.task == DN_CLASSIFY ? 2 : 1))
        return 0.0f;
    if (pool->learner.task == DN_REGRESS)
        return dn_loss_residual(DN_REGRESS, update->outcome, 0, pass->sparse[0]);
    const size_t stride = dn_class_stride(part);
    float odds_against = 0.0f;
    for (size_t c = 0; c < pool->shape.classes; c++)
        if (c != 1)
            odds_against += expf(dn_clipped(pass->sparse[c * stride] - pass->sparse[stride], 30));
    return (float)(update->outcome.label == 1) - 1.0f / (1.0f + odds_against);
}

/* A number counts as class 1 if it is above the usual target. */
static void report(dn_part *part, const dn_pass *pass, const dn_update *update) {
    const dn_learner *learner = &part->pool->learner;
    if (!history_of(part)->used || dn_history_stands_still(history_of(part))) return;
    const uint32_t label =
        learner->task == DN_CLASSIFY ? update->outcome.label : update->outcome.value > 0.0f;
    dn_history_report(history_of(part), learner, pass->row, label, residual_of(part, pass, update));
}

static void stop_withholding(dn_part *part) {
    part->is_withheld = false;
    ((dn_pool_base *)part->pool)->withheld = 0;
}

/* Moves a regressor's test on by a label. Gives the labels until the next test, or 0. */
static uint64_t follow_test(entity_history *self) {
    const uint64_t labels = ++self->labels, from = self->test_from;
    if (labels < from) return from - labels;
    if (labels % LOOK_EVERY) return 0;
    const double least = LEAST_EVIDENCE + LEAST_EXPLAINED * self->history.trial.labels;
    if (dn_history_evidence(&self->history) > least)
        stop_withholding(&self->part);
    else if (labels - from >= SHORTEST_TEST + from / 16)
        self->test_from = labels + dn_min(3 * labels, LONGEST_PAUSE);
    return 0;
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    (void)workspace;
    entity_history *self = (entity_history *)part;
    dn_history *history = &self->history;
    const uint64_t pause = part->is_withheld ? follow_test(self) : part->pool->trees_pause;
    /* It resumes early enough that the first labels after a pause are of rows with history. */
    dn_follow(&self->delay, (float)pass->row->delay, 1.0f / DELAY_LABELS);
    history->paused =
        history->settings.automatic && (float)pause > 2.0f * self->delay + DELAY_LABELS;
    history->has_new_labels = true;

    /* A row that came before the present trial may have other features in the same inputs. */
    if (!history->used || *dn_row_cache(part, pass->row) != (float)history->trial.number + 1.0f)
        return;
    const float residual = part->is_withheld
                               ? dn_loss_residual(DN_REGRESS, update->outcome, 0,
                                                  dn_compressed(pass->combined, pass->scaling.bend))
                               : residual_of(part, pass, update);
    dn_history_learn(history, pass->row->row_cache + part->input_offset, residual);
}

static void serialise(dn_part *part, dn_state *state) {
    entity_history *self = (entity_history *)part;
    dn_history_serialise(&self->history, &part->pool->learner, state);
    dn_state_floats(state, "delay", &self->delay, 1);
    if (part->pool->learner.task != DN_REGRESS || !self->history.settings.automatic) return;
    dn_state_bool(state, "is_withheld", &part->is_withheld);
    dn_state_u64(state, "labels", &self->labels);
    dn_state_u64(state, "test_from", &self->test_from);
    if (state->loading && !part->is_withheld) stop_withholding(part);
    for (size_t i = 0; i < part->pool->withheld; i++)
        dn_state_require(state, part->positions[i] >= part->pool->inputs - part->pool->withheld);
}

static double most_bytes(const dn_part *part, dn_shape shape, double budget) {
    (void)part, (void)shape;
    return dn_entity_table_bytes(sizeof(dn_entity_record), most_records(budget));
}

static double held_bytes(const dn_part *part) {
    return dn_entity_table_bytes(sizeof(dn_entity_record), history_of(part)->table.count);
}

static bool holds(const dn_part *part, uint64_t hash) {
    return dn_entity_table_find(&history_of(part)->table, hash);
}

static void forget(dn_part *part, uint64_t hash) {
    dn_entity_table_erase(&history_of(part)->table, hash);
}

static void release(dn_part *part) {
    dn_entity_table_release(&history_of(part)->table);
}

static const dn_table_calls table = {.share = 0.5,
                                     .most_bytes = most_bytes,
                                     .held_bytes = held_bytes,
                                     .holds = holds,
                                     .forget = forget,
                                     .release = release};

const dn_feature_kind dn_entity_history = {
    .part = {.name = "entities",
             .tasks = DN_ALL_TASKS,
             .size = sizeof(entity_history),
             .workspace_size = sizeof(dn_history_row),
             .init = init,
             .is_needed = is_needed,
             .count_inputs = count_inputs,
             .grow = grow,
             .serialise = serialise,
             .table = &table},
    .extract = extract,
    .learn = learn,
    .advance = advance,
    .report = report,
};
