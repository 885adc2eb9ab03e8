#include "features/history.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "row/schema.h"

#define GAP_MEMORY 1e6
#define LONGEST_GAP 64.0 /* in means; one wrong time must not change the time scales */
#define VARIANCE_MEMORY 512.0
#define RETURNING_RATE (1.0f / 512)

void dn_history_start(dn_history *history, const dn_entity_settings *settings) {
    *history = (dn_history){.settings = *settings,
                            .table.record_bytes = sizeof(dn_entity_record),
                            .time = DN_STREAM_TIME_START,
                            .twins = {DN_UNCHOSEN, DN_UNCHOSEN}};
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        history->columns[i] = (dn_entity_column){.field = DN_UNCHOSEN, .rung = DN_LOWEST_RUNG};
    for (size_t i = 0; i < DN_HABITS; i++)
        history->habits[i] = DN_UNCHOSEN;
    for (size_t i = 0; i <= DN_PARTNERS; i++)
        history->partners[i] = DN_UNCHOSEN;
}

/* Each field's category, or 0. The entry DN_UNCHOSEN is 0 too. */
typedef uint64_t field_tokens[DN_MAX_FIELDS + 1];
_Static_assert((int)DN_UNCHOSEN == (int)DN_MAX_FIELDS, "it indexes field_tokens");

static void list_tokens(const dn_learner *learner, const dn_row *row, field_tokens tokens) {
    memset(tokens, 0, learner->fields * sizeof *tokens);
    tokens[DN_UNCHOSEN] = 0;
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++)
        if (token->kind == DN_TOKEN_CATEGORY && token->field < learner->fields)
            tokens[token->field] = token->hash;
}

typedef dn_entity_view view;

/* Starts to load the records of all of a row's entities, so that the cache misses overlap. */
static void prefetch_records(const dn_history *history, const field_tokens tokens) {
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        if (history->columns[i].field != DN_UNCHOSEN)
            dn_entity_table_prefetch(&history->table, tokens[history->columns[i].field]);
}

/* What is the same for all of a row's entities. Amounts are compared by their logarithms. */
static dn_entity_row common_part(const dn_history *history, const dn_row *row) {
    dn_entity_row common = {.time = dn_stream_time_of(&history->time, row)};
    for (size_t h = 0; h < DN_HABITS; h++) {
        const float raw =
            history->habits[h] == DN_UNCHOSEN ? NAN : (float)row->raw[history->habits[h]];
        common.numbers[h] = isnan(raw) ? raw : copysignf(logf(1.0f + fabsf(raw)), raw);
    }
    return common;
}

static bool has_partners(const view *own) {
    return own->column && own->row.features > DN_ENTITY_PARTNERS_AT;
}

/* Fills the views of blocks `first` to `end`. If two entities are each other's partners, both
 * count their pair, and the higher count holds: a merchant soon forgets a card, but the card
 * remembers the merchant. */
static void find_records(const dn_history *history, const field_tokens tokens, dn_entity_row common,
                         size_t first, size_t end, view *views) {
    uint32_t partners[DN_HISTORY_BLOCKS][DN_PARTNERS];
    for (size_t b = first; b < end; b++) {
        const dn_entity_column *column = dn_history_block(history, b);
        views[b].column = column && tokens[column->field] ? column : NULL;
        views[b].record = NULL;
        if (!views[b].column) continue;
        views[b].record = dn_entity_table_find(&history->table, tokens[column->field]);
        if (views[b].record)
            dn_entity_age(views[b].record, &column->scales, common.time, &views[b].aged);
        views[b].row = common;
        views[b].row.features = column->features;
    }
    for (view *own = views + first; own < views + end; own++)
        for (size_t p = 0; has_partners(own) && p < DN_PARTNERS; p++) {
            const uint32_t field = dn_history_partner(history, own->column->field, p);
            partners[own - views][p] = field;
            if (!tokens[field]) continue;
            own->row.values[p] = dn_entity_fingerprint(tokens[field]);
            if (own->record)
                own->row.pairs[p] = dn_entity_pairs(own->record, p, own->row.values[p]);
            for (view *other = views + first; other < own; other++) {
                if (!has_partners(other) || other->column->field != field) continue;
                for (size_t q = 0; q < DN_PARTNERS; q++)
                    if (partners[other - views][q] == own->column->field)
                        own->row.pairs[p] = other->row.pairs[q] =
                            (uint16_t)dn_max(own->row.pairs[p], other->row.pairs[q]);
            }
        }
}

static void swap_twins(const dn_history *history, const dn_learner *learner, field_tokens tokens) {
    const uint32_t a = history->columns[history->twins[0]].field;
    const uint32_t b = history->columns[history->twins[1]].field;
    const uint64_t of_a = tokens[a], of_b = tokens[b], *names = learner->schema->field_names;
    tokens[a] = of_b ? dn_token_renamed(of_b, names[b], names[a]) : 0;
    tokens[b] = of_a ? dn_token_renamed(of_a, names[a], names[b]) : 0;
}

void dn_history_read(const dn_history *history, const dn_learner *learner, const dn_row *row,
                     dn_history_row *read, float *inputs) {
    if (!(read->is_read = history->used && !history->paused)) return;
    view *views = read->views;
    list_tokens(learner, row, read->tokens);
    prefetch_records(history, read->tokens);
    const dn_entity_row common = common_part(history, row);
    const size_t blocks = history->twins[0] == DN_UNCHOSEN ? DN_MOST_ENTITIES : DN_HISTORY_BLOCKS;
    find_records(history, read->tokens, common, 0, DN_MOST_ENTITIES, views);
    if (blocks > DN_MOST_ENTITIES) {
        field_tokens swapped;
        memcpy(swapped, read->tokens, sizeof swapped);
        swap_twins(history, learner, swapped);
        find_records(history, swapped, common, DN_MOST_ENTITIES, blocks, views);
    }

    for (size_t b = 0; b < blocks; b++) {
        float *features = read->features + 1 + b * DN_ENTITY_FEATURES;
        const dn_entity_column *column = dn_history_block(history, b);
        if (column) memset(features, 0, column->features * sizeof *features);
        if (views[b].record)
            dn_entity_read(views[b].record, &views[b].aged, &column->scales, &views[b].row,
                           features);
    }
    dn_history_kernels_active()->compress(history, read->features, inputs);
}

static void add_row(dn_history *history, dn_entity_column *column, uint64_t token,
                    const view *own) {
    dn_entity_record *record = dn_entity_table_enter(&history->table, token);
    if (!record) return;
    const double gaps = column->gaps < GAP_MEMORY ? column->gaps + 1.0 : GAP_MEMORY;
    const float rate = (float)(1.0 / (gaps < VARIANCE_MEMORY ? gaps : VARIANCE_MEMORY));
    double gap = dn_entity_add_row(record, own->record ? &own->aged : NULL, &column->scales, rate,
                                   &own->row);
    column->returning += RETURNING_RATE * ((isnan(gap) ? 1e-6f : 1.0f) - column->returning);
    if (isnan(gap)) return;
    if (column->mean_gap > 0.0 && gap > LONGEST_GAP * column->mean_gap)
        gap = LONGEST_GAP * column->mean_gap;
    column->gaps = gaps;
    column->mean_gap += (gap - column->mean_gap) / gaps;
}

bool dn_history_stands_still(const dn_history *history) {
    bool still = history->paused;
    for (size_t i = 0; still && i < DN_MOST_ENTITIES; i++)
        still = history->columns[i].field == DN_UNCHOSEN || history->columns[i].returning > 0.5f;
    return still;
}

void dn_history_advance(dn_history *history, const dn_learner *learner, const dn_row *row,
                        dn_history_row *read) {
    if (dn_history_stands_still(history)) {
        dn_stream_time_hold(&history->time, row);
        return;
    }
    if (!read->is_read) list_tokens(learner, row, read->tokens);
    if (dn_history_choose(history, learner, row, read->tokens) || !read->is_read)
        find_records(history, read->tokens, common_part(history, row), 0, DN_MOST_ENTITIES,
                     read->views);
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        if (read->views[i].column)
            add_row(history, &history->columns[i], read->tokens[history->columns[i].field],
                    &read->views[i]);
    dn_stream_time_advance(&history->time, learner, row);
}

void dn_history_report(dn_history *history, const dn_learner *learner, const dn_row *row,
                       uint32_t label, float residual) {
    field_tokens tokens;
    list_tokens(learner, row, tokens);
    if (row->delay) prefetch_records(history, tokens);
    const double now = history->time.latest;
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++) {
        const uint64_t token = tokens[history->columns[i].field];
        dn_entity_record *record = token ? dn_entity_table_find(&history->table, token) : NULL;
        if (record) dn_entity_add_report(record, &history->columns[i].scales, now, label, residual);
    }
}

/* Saving. */

static void serialise_choices(const char *name, uint32_t *choices, size_t count, size_t bound,
                              dn_state *state) {
    dn_state_indices(state, name, choices, count, DN_UNCHOSEN + 1);
    for (size_t i = 0; i < count; i++)
        dn_state_require(state, choices[i] < bound || choices[i] == DN_UNCHOSEN);
}

static void serialise_column(dn_entity_column *column, size_t fields, dn_state *state) {
    serialise_choices("fields", &column->field, 1, fields, state);
    dn_state_indices(state, "credits", &column->credit, 1, SIZE_MAX);
    dn_state_indices(state, "detail_credits", &column->detail_credit, 1, SIZE_MAX);
    dn_state_indices(state, "rungs", &column->rung, 1, DN_HIGHEST_RUNG + 1);
    dn_state_doubles(state, "mean_gaps", &column->mean_gap, 1);
    dn_state_doubles(state, "gaps", &column->gaps, 1);
    dn_state_within(state, "variances", column->scales.variances, DN_HABITS, 0.0f, 1e25f);
    dn_state_within(state, "returning", &column->returning, 1, 0.0f, 1.0f);
    dn_state_within(state, "overlaps", column->overlaps, DN_MOST_ENTITIES, 0.0f, 1.0f);
    if (dn_state_require(state, column->rung >= DN_LOWEST_RUNG && column->gaps >= 0.0) &&
        state->loading)
        dn_history_set_spans(column);
}

static void serialise_trial(dn_history_trial *trial, dn_state *state) {
    dn_state_indices(state, "number", &trial->number, 1, DN_TRIAL_NUMBERS);
    dn_state_u64(state, "began", &trial->began);
    double *totals[] = {&trial->labels, &trial->mean_residual, &trial->squares,
                        &trial->fourth_powers};
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++)
        dn_state_doubles(state, "residuals", totals[i], 1);
    dn_state_require(state, trial->labels >= 0.0 && fabs(trial->mean_residual) <= DN_OUTCOME_LIMIT);
    dn_state_within(state, "means", trial->means, DN_HISTORY_INPUTS, -65504.0f, 65504.0f);
    for (size_t i = 0; i < 3; i++)
        dn_state_floats(state, "sums", trial->sums[i], DN_HISTORY_INPUTS);
}

void dn_history_serialise(dn_history *history, const dn_learner *learner, dn_state *state) {
    const size_t fields = learner->fields, columns = dn_min(learner->features, DN_HABIT_CANDIDATES);
    dn_state_u64(state, "rows", &history->rows);
    dn_state_bool(state, "has_new_labels", &history->has_new_labels);
    dn_state_bool(state, "paused", &history->paused);
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        serialise_column(&history->columns[i], fields, state);
    serialise_choices("twins", history->twins, 2, DN_MOST_ENTITIES, state);
    serialise_choices("habits", history->habits, DN_HABITS, columns, state);
    serialise_choices("partners", history->partners, DN_PARTNERS + 1, fields, state);
    dn_state_indices(state, "sources", history->sources, DN_HISTORY_INPUTS,
                     1 + DN_HISTORY_BLOCKS * DN_ENTITY_FEATURES);
    dn_state_count(state, "used", &history->used, DN_HISTORY_INPUTS);
    dn_state_bytes(state, "field_values", history->field_values, fields * sizeof(dn_value_sketch));
    dn_state_bytes(state, "column_values", history->column_values,
                   columns * sizeof(dn_value_sketch));
    for (size_t f = 0; f < fields; f++)
        dn_state_u64(state, "retry_at", &history->retry_at[f]);
    if (state->status == DN_OK && history->twins[0] != DN_UNCHOSEN)
        dn_state_require(state, dn_history_block(history, DN_MOST_ENTITIES) &&
                                    dn_history_block(history, DN_MOST_ENTITIES + 1));
    if (state->loading && state->status == DN_OK)
        dn_state_require(state, dn_history_count_features(history));
    dn_state_enter(state, "trial");
    serialise_trial(&history->trial, state);
    dn_state_leave(state);
    dn_state_enter(state, "time");
    dn_stream_time_serialise(&history->time, learner->features, state);
    dn_state_leave(state);
    dn_state_enter(state, "records");
    dn_entity_table_serialise(&history->table, state, dn_entity_serialise);
    dn_state_leave(state);
}
