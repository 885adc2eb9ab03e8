/* What history follows. Unless they are named, the entity columns are the categorical ones with
 * the most distinct values. They are on trial: a column none of whose inputs explains the errors of
 * a model without history makes way for the next, and is tried again much later. Its details,
 * which take most of its time, are likewise left out while none of their own inputs does. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "features/history.h"
#include "row/schema.h"

enum { REVIEW_ROWS = 256, SAMPLED_ROWS = 16 };
enum { FEWEST_VALUES = 2, FEWEST_HABIT_VALUES = 3, FEWEST_TWIN_VALUES = 16, FAR_MORE_VALUES = 4 };
#define TWIN_OVERLAP 0.25f
#define OVERLAP_RATE (1.0f / 64)

/* A trial ends after this many effective labels, which for a rare class are about its own count;
 * or with fewer, once each value of the columns has had LABELS_PER_VALUE in all. It also lasts a
 * 16th of the stream so far, and a dropped column rests three times the stream so far, so that
 * useless columns cost ever less. */
#define TRIAL_LABELS 4096.0
#define FEWEST_TRIAL_LABELS 256.0
#define LABELS_PER_VALUE 512.0
enum { LONGEST_TRIAL = 1 << 22, LONGEST_REST = 1 << 24, MOST_CREDIT = 3 };
enum { TRIALS_PER_RETRY = 8 }; /* for the details of a column that stays */
/* An input passes if its chi-squared statistic exceeds the first, plus the second per label. */
#define LEAST_EVIDENCE 16.0
#define LEAST_EXPLAINED 0.001
/* It must also reach this share of the best input's, or explain this share of the variance. */
#define SHARE_OF_BEST 0.1
#define AMPLY_EXPLAINED 0.005
#define MEAN_MEMORY 1024.0

/* Time scales. They are round durations, so that a feature has a plain name. */

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };
static const float LADDER[DN_HIGHEST_RUNG + DN_LONG_SPANS] = {
    1e-4f,    1e-3f, 0.01f,   0.1f,     1,         10,         MINUTE,        10 * MINUTE,   HOUR,
    6 * HOUR, DAY,   7 * DAY, 30 * DAY, 180 * DAY, 1095 * DAY, 7300.0f * DAY, 36500.0f * DAY};

void dn_history_set_spans(dn_entity_column *column) {
    memcpy(column->scales.spans, LADDER + column->rung - DN_GAP_SPAN, sizeof column->scales.spans);
}

/* The rung is the lowest that is half the mean gap or more. The margin keeps it from flapping. */
static bool choose_spans(dn_entity_column *column) {
    const uint32_t before = column->rung;
    const double wanted = column->mean_gap / 2.0, margin = 1.25;
    while (column->rung < DN_HIGHEST_RUNG && wanted > margin * LADDER[column->rung])
        column->rung++;
    while (column->rung > DN_LOWEST_RUNG && margin * wanted < LADDER[column->rung - 1])
        column->rung--;
    dn_history_set_spans(column);
    return column->rung != before;
}

/* Candidates. */

static void sketch_add(dn_value_sketch sketch, uint64_t hash) {
    sketch[hash / 64 % 4] |= (uint64_t)1 << hash % 64;
}

static int distinct(const dn_value_sketch sketch) {
    int count = 0;
    for (size_t i = 0; i < 4; i++)
        count += __builtin_popcountll(sketch[i]);
    return count;
}

static uint64_t bit(uint32_t choice) {
    return choice == DN_UNCHOSEN ? 0 : (uint64_t)1 << choice;
}

/* The candidate with the most distinct values and at least `fewest`, or DN_UNCHOSEN. */
static uint32_t most_varied(dn_value_sketch *sketches, size_t count, uint64_t barred, int fewest) {
    uint32_t best = DN_UNCHOSEN;
    for (uint32_t i = 0; i < count; i++) {
        const int values = barred >> i & 1 ? 0 : distinct(sketches[i]);
        if (values >= fewest) best = i, fewest = values + 1;
    }
    return best;
}

/* Fills the free places of a list. What is chosen stays, since the records depend on its place. A
 * column of whole numbers may hold ids or amounts, so every second place prefers another kind. */
static void fill(uint32_t *list, size_t length, dn_value_sketch *sketches, size_t count,
                 uint64_t barred, uint64_t whole_numbers, int fewest) {
    for (size_t i = 0; i < length; i++)
        barred |= bit(list[i]);
    for (size_t i = 0; i < length; i++) {
        if (list[i] == DN_UNCHOSEN && i % 2)
            list[i] = most_varied(sketches, count, barred | whole_numbers, fewest);
        if (list[i] == DN_UNCHOSEN) list[i] = most_varied(sketches, count, barred, fewest);
        barred |= bit(list[i]);
    }
}

static void sample_row(dn_history *history, const dn_learner *learner, const dn_row *row,
                       const uint64_t *tokens) {
    for (size_t f = 0; f < learner->fields; f++)
        if (tokens[f]) sketch_add(history->field_values[f], tokens[f]);
    for (size_t c = 0; c < dn_min(learner->features, DN_HABIT_CANDIDATES); c++)
        if (!isnan(row->raw[c]))
            sketch_add(history->column_values[c], dn_hash_text(&row->raw[c], 1, sizeof(double)));
    if (history->twins[0] != DN_UNCHOSEN) return;
    for (dn_entity_column *own = history->columns; own < history->columns + DN_MOST_ENTITIES; own++)
        for (size_t i = 0; tokens[own->field] && i < DN_MOST_ENTITIES; i++) {
            const uint32_t other = history->columns[i].field;
            if (other == DN_UNCHOSEN || other == own->field) continue;
            const uint64_t token =
                dn_token_renamed(tokens[own->field], learner->schema->field_names[own->field],
                                 learner->schema->field_names[other]);
            const bool found = dn_entity_table_find(&history->table, token) != NULL;
            own->overlaps[i] += OVERLAP_RATE * ((found ? 1.0f : 1e-6f) - own->overlaps[i]);
        }
}

static bool overlaps(const dn_history *history, size_t own, size_t other) {
    const dn_entity_column *column = dn_history_block(history, own);
    return column && column->overlaps[other] > TWIN_OVERLAP &&
           distinct(history->field_values[column->field]) >= FEWEST_TWIN_VALUES;
}

static void choose_twins(dn_history *history) {
    for (uint32_t a = 0; a < DN_MOST_ENTITIES; a++)
        for (uint32_t b = 0; b < a && history->twins[0] == DN_UNCHOSEN; b++)
            if (overlaps(history, a, b) && overlaps(history, b, a))
                history->twins[0] = b, history->twins[1] = a;
}

static void follow(dn_entity_column *column, uint32_t field) {
    *column =
        (dn_entity_column){.field = field, .credit = 1, .detail_credit = 1, .rung = DN_LOWEST_RUNG};
    dn_history_set_spans(column);
}

/* Says whether a named column has just had its first value. */
static bool find_named(dn_history *history, const dn_learner *learner) {
    bool found = false;
    for (size_t i = 0; i < history->settings.count; i++)
        for (uint32_t f = 0; history->columns[i].field == DN_UNCHOSEN && f < learner->fields; f++)
            if (learner->schema->field_names[f] == history->settings.names[i]) {
                follow(&history->columns[i], f);
                found = true;
            }
    return found;
}

static void start_trial(dn_history *history) {
    dn_history_trial *trial = &history->trial;
    trial->number = (trial->number + 1) % DN_TRIAL_NUMBERS;
    trial->began = history->rows;
    trial->labels = trial->squares = trial->fourth_powers = 0.0;
    memset(trial->sums, 0, sizeof trial->sums);
}

/* The places of features among the inputs. */

static bool can_fill(const dn_history *history, const dn_learner *learner, size_t source) {
    const dn_entity_column *column = dn_history_block(history, (source - 1) / DN_ENTITY_FEATURES);
    const size_t feature = (source - 1) % DN_ENTITY_FEATURES;
    if (!column || (feature >= DN_ENTITY_HABITS_AT && !column->detail_credit)) return false;
    if (feature >= DN_ENTITY_PARTNERS_AT) {
        const size_t partner = (feature - DN_ENTITY_PARTNERS_AT) / DN_PARTNER_FEATURES;
        return dn_history_partner(history, column->field, partner) != DN_UNCHOSEN;
    }
    if (feature >= DN_ENTITY_HABITS_AT)
        return history->habits[(feature - DN_ENTITY_HABITS_AT) / DN_HABIT_FEATURES] != DN_UNCHOSEN;
    return feature < DN_ENTITY_CLASSES_AT + DN_CLASS_FEATURES || learner->classes > 2;
}

bool dn_history_count_features(dn_history *history) {
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        history->columns[i].features = 0;
    for (size_t i = 0; i < DN_HISTORY_INPUTS; i++) {
        const uint32_t source = history->sources[i];
        if (!source) continue;
        dn_entity_column *column =
            (dn_entity_column *)dn_history_block(history, (source - 1) / DN_ENTITY_FEATURES);
        if (!column) return false;
        column->features = dn_max(column->features, (source - 1) % DN_ENTITY_FEATURES + 1);
    }
    return true;
}

/* Every block's activity and outcomes come first. Habits and partners take what room is left. */
static void place_features(dn_history *history, const dn_learner *learner) {
    bool placed[1 + DN_HISTORY_BLOCKS * DN_ENTITY_FEATURES] = {0};
    uint32_t *sources = history->sources;
    for (size_t i = 0; i < DN_HISTORY_INPUTS; i++) {
        if (sources[i] && !can_fill(history, learner, sources[i])) sources[i] = 0;
        placed[sources[i]] = true;
    }
    const size_t edges[] = {0, DN_ENTITY_HABITS_AT, DN_ENTITY_FEATURES};
    for (size_t pass = 0, place = 0; pass < 2; pass++)
        for (size_t block = 0; block < DN_HISTORY_BLOCKS; block++) {
            for (size_t feature = edges[pass]; feature < edges[pass + 1]; feature++) {
                const size_t source = 1 + block * DN_ENTITY_FEATURES + feature;
                if (placed[source] || !can_fill(history, learner, source)) continue;
                while (place < DN_HISTORY_INPUTS && sources[place])
                    place++;
                if (place < DN_HISTORY_INPUTS) sources[place] = (uint32_t)source;
            }
        }
    history->used = DN_HISTORY_INPUTS;
    while (history->used && !sources[history->used - 1])
        history->used--;
    dn_history_count_features(history);
}

/* Trials. */

void dn_history_learn(dn_history *history, const float *inputs, float residual) {
    dn_history_trial *trial = &history->trial;
    const double rate = 1.0 / (++trial->labels < MEAN_MEMORY ? trial->labels : MEAN_MEMORY);
    trial->mean_residual += rate * (residual - trial->mean_residual);
    const float error = residual - (float)trial->mean_residual;
    trial->squares += (double)error * error;
    trial->fourth_powers += (double)error * error * error * error;
    dn_history_kernels_active()->test(history, inputs, (float)rate, error);
}

/* The variance of the score is the larger of two estimates. One allows for errors that are larger
 * where the input is, and the other for an input that is unusual only on rows of the common class.
 */
static double chi_squared(const dn_history_trial *trial, size_t input) {
    const double score = trial->sums[0][input];
    const double pooled = trial->sums[2][input] * trial->squares / trial->labels;
    return score * score / (fmax(trial->sums[1][input], pooled) + 1e-6);
}

double dn_history_evidence(const dn_history *history) {
    double highest = 0.0;
    for (size_t i = 0; i < history->used; i++)
        highest = fmax(highest, chi_squared(&history->trial, i));
    return highest;
}

static void drop(dn_history *history, size_t index) {
    dn_entity_column *column = &history->columns[index];
    const uint64_t rest = 3 * history->rows;
    history->retry_at[column->field] = history->rows + (rest < LONGEST_REST ? rest : LONGEST_REST);
    column->field = DN_UNCHOSEN;
    for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
        history->columns[i].overlaps[index] = 0.0f;
    if (history->twins[0] == index || history->twins[1] == index)
        history->twins[0] = history->twins[1] = DN_UNCHOSEN;
}

static void judge_columns(dn_history *history) {
    const dn_history_trial *trial = &history->trial;
    const double labels = trial->squares * trial->squares / (trial->fourth_powers + 1e-30);
    const uint64_t length = history->rows - trial->began;
    size_t values = 0; /* a sketch counts at most 256 */
    for (const dn_entity_column *own = history->columns; own < history->columns + DN_FOUND_ENTITIES;
         own++)
        if (own->field != DN_UNCHOSEN)
            values = dn_max(values, (size_t)distinct(history->field_values[own->field]));
    const bool is_long = trial->labels >= LABELS_PER_VALUE * (double)values;
    if (labels < (is_long ? FEWEST_TRIAL_LABELS : TRIAL_LABELS)) return;
    if (length < trial->began / 16 && length < LONGEST_TRIAL) return;

    const double least =
        fmax(LEAST_EVIDENCE + LEAST_EXPLAINED * labels,
             fmin(SHARE_OF_BEST * dn_history_evidence(history), AMPLY_EXPLAINED * trial->labels));
    uint64_t passed = 0, passed_details = 0;
    for (size_t i = 0; i < history->used; i++) {
        if (!history->sources[i] || chi_squared(trial, i) < least) continue;
        const uint32_t block = (history->sources[i] - 1) / DN_ENTITY_FEATURES;
        const uint64_t columns =
            block < DN_MOST_ENTITIES ? bit(block) : bit(history->twins[0]) | bit(history->twins[1]);
        passed |= columns;
        if ((history->sources[i] - 1) % DN_ENTITY_FEATURES >= DN_ENTITY_HABITS_AT)
            passed_details |= columns;
    }
    for (size_t i = 0; i < DN_FOUND_ENTITIES; i++) {
        dn_entity_column *column = &history->columns[i];
        if (column->field == DN_UNCHOSEN) continue;
        if (passed_details >> i & 1)
            column->detail_credit += column->detail_credit < MOST_CREDIT;
        else if (column->detail_credit)
            column->detail_credit--;
        else
            column->detail_credit = trial->number % TRIALS_PER_RETRY == 0;
        if (passed >> i & 1)
            column->credit += column->credit < MOST_CREDIT;
        else if (!--column->credit)
            drop(history, i);
    }
    start_trial(history);
}

/* Gives free places to the next candidates. A column that has yet to pass a trial also makes way
 * for one with far more values, such as ids that were at first taken for amounts. */
static void find_columns(dn_history *history, const dn_learner *learner, uint64_t whole_numbers) {
    dn_value_sketch *sketches = history->field_values;
    uint32_t fields[DN_FOUND_ENTITIES];
    uint64_t barred = 0;
    /* While no labels come, a second trial could not end, and would only swell the waiting rows. */
    const uint64_t rested = history->has_new_labels ? history->rows : 0;
    history->has_new_labels = false;
    for (uint32_t f = 0; f < learner->fields; f++)
        barred |= history->retry_at[f] > rested ? bit(f) : 0;
    for (size_t i = 0; i < DN_FOUND_ENTITIES; i++)
        barred |= bit(fields[i] = history->columns[i].field);
    for (size_t i = 0; i < DN_FOUND_ENTITIES; i += 2) {
        if (fields[i] == DN_UNCHOSEN || history->columns[i].credit > 1) continue;
        const int more = FAR_MORE_VALUES * distinct(sketches[fields[i]]);
        const uint32_t better = most_varied(sketches, learner->fields, barred, more);
        if (better == DN_UNCHOSEN || history->retry_at[better]) continue;
        drop(history, i);
        barred |= bit(fields[i] = better);
    }
    place_features(history, learner); /* frees the inputs of what was dropped */
    fill(fields, DN_FOUND_ENTITIES, sketches, learner->fields, barred, whole_numbers,
         FEWEST_VALUES);
    for (size_t i = 0; i < DN_FOUND_ENTITIES; i++) {
        if (fields[i] == history->columns[i].field) continue;
        follow(&history->columns[i], fields[i]);
        start_trial(history);
    }
}

static void review(dn_history *history, const dn_learner *learner) {
    uint64_t whole_fields = 0, whole_columns = 0;
    for (uint32_t f = 0; f < learner->fields; f++) {
        const int32_t column =
            dn_schema_find(learner->schema, learner->schema->field_names[f])->column;
        if (column == DN_NO_COLUMN) continue;
        whole_fields |= bit(f);
        whole_columns |= column < DN_HABIT_CANDIDATES ? bit((uint32_t)column) : 0;
    }
    if (history->settings.automatic) {
        judge_columns(history);
        find_columns(history, learner, whole_fields);
    }
    fill(history->habits, DN_HABITS, history->column_values,
         dn_min(learner->features, DN_HABIT_CANDIDATES), learner->time_columns, whole_columns,
         FEWEST_HABIT_VALUES);
    fill(history->partners, DN_PARTNERS + 1, history->field_values, learner->fields, 0,
         whole_fields, FEWEST_VALUES);
    choose_twins(history);
    place_features(history, learner);
}

bool dn_history_choose(dn_history *history, const dn_learner *learner, const dn_row *row,
                       const uint64_t *tokens) {
    const uint64_t rows = ++history->rows;
    bool changed = find_named(history, learner);
    if (changed) place_features(history, learner);
    if (rows < REVIEW_ROWS || rows % SAMPLED_ROWS == 0) {
        sample_row(history, learner, row, tokens);
        for (size_t i = 0; i < DN_MOST_ENTITIES; i++)
            changed |= choose_spans(&history->columns[i]);
    }
    if (rows % REVIEW_ROWS == 0) review(history, learner);
    return changed || rows % REVIEW_ROWS == 0;
}
