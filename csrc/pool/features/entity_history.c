/* Entities' histories as a feature maker: see features/history.h. The trees read its inputs. */
#include <math.h>

#include "features/history.h"
#include "pool/stages.h"

#define DELAY_LABELS 256.0f

typedef struct entity_history {
    dn_part part;
    dn_history history;
    float delay; /* the recent mean of the rows between a row and its label */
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

/* Unless its columns were named, history pauses with the trees. It resumes early enough that the
 * first labels of their next trial are of rows with history. */
static void follow_trees(entity_history *self, uint64_t delay) {
    dn_follow(&self->delay, (float)delay, 1.0f / DELAY_LABELS);
    self->history.paused = self->history.settings.automatic &&
                           (float)self->part.pool->trees_pause > 2.0f * self->delay + DELAY_LABELS;
}

/* A row that came before the present trial may have other features in the same inputs. */
static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    (void)workspace;
    dn_history *history = history_of(part);
    follow_trees((entity_history *)part, pass->row->delay);
    history->has_new_labels = true;
    if (history->used && *dn_row_cache(part, pass->row) == (float)history->trial.number + 1.0f)
        dn_history_learn(history, pass->row->row_cache + part->input_offset,
                         residual_of(part, pass, update));
}

static void serialise(dn_part *part, dn_state *state) {
    dn_history_serialise(history_of(part), &part->pool->learner, state);
    dn_state_floats(state, "delay", &((entity_history *)part)->delay, 1);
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
