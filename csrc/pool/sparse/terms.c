#include "pool/sparse/terms.h"

#include <math.h>
#include <string.h>

/* Values in the linear model, which set how wide each kind's prior starts. */
#define BIAS 3.0f
#define WORD 4.0f
#define FINE_BIN 0.5f
#define SLOPE 0.5f
#define RARE_REPEATS 0.02f

#define BINS_PER_DEVIATION 3.0f
#define LARGEST_CODE 1e5 /* a whole number up to this may stand for something of its own */

enum { TOKENS_PER_BLOCK = 96, SHORTEST_MEASURED_RUN = 4, SAMPLED_ROWS = 16 };
enum { CATEGORIES, WORDS, TAGS, LENGTHS, NUMBERS }; /* a field's groups, if not a time stamp's */
enum { COARSE, FINE, SLOPES };                      /* a column's */

size_t dn_terms_room(size_t features) {
    return DN_COLUMN_GROUPS * dn_min(features, DN_SPARSE_COLUMNS) + DN_MOST_ADDED_TOKENS +
           TOKENS_PER_BLOCK;
}

static uint64_t hash_of(size_t column, size_t group, uint32_t bin) {
    return dn_scramble((uint64_t)(4 * column + group + 1) << 32 | bin);
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static dn_term *add(dn_term *term, uint64_t hash, dn_group *group, float linear, float embedded) {
    *term = (dn_term){.hash = hash, .group = group, .linear = linear, .embedded = embedded};
    return term + 1;
}

/* A number gives its size to within a quarter of an octave, a finer bin, and a slope. None of the
 * first two's edges needs to be learned, or moves with the stream, unless it has a fraction. Zero
 * gives its size alone, and a missing value nothing. */
static dn_term *add_numbers(dn_terms *terms, const dn_sparse *sparse, const dn_row *row,
                            dn_term *term) {
    const uint64_t of_times = sparse->member.pool->learner.time_columns;
    for (size_t i = 0; i < sparse->column_count; i++) {
        const double raw = row->raw[i];
        if (of_times >> i & 1) continue; /* the calendar's tokens stand for it */
        if (raw == 0.0)
            term = add(term, hash_of(i, COARSE, 0), sparse->columns[i].groups + COARSE, 1.0f, 1.0f);
        if (!(fabs(raw) > 0.0)) continue;
        const uint32_t bits = bits_of((float)raw);
        const float scaled = row->scaled[i];
        dn_group *groups = sparse->columns[i].groups;
        term = add(term, hash_of(i, COARSE, bits >> 21), groups + COARSE, 1.0f, 1.0f);
        const bool is_code = fabs(raw) <= LARGEST_CODE && raw == (double)(int32_t)raw;
        const uint32_t bin = is_code ? bits : (uint32_t)(int32_t)(scaled * BINS_PER_DEVIATION + 64);
        term = add(term, hash_of(i, FINE, bin), groups + FINE, FINE_BIN, 0.0f);
        term = add(term, hash_of(i, SLOPES, 0), groups + SLOPES, SLOPE * scaled, scaled);
        terms->row_hash += hash_of(i, SLOPES, bits);
    }
    return term;
}

/* A run is scaled so that a long text weighs no more than a short one. */
static void start_run(dn_terms *terms, const dn_row *row) {
    const dn_token *tokens = row->tokens, *first = tokens + terms->token;
    size_t end = terms->run_start = terms->token;
    float size = 0.0f;
    for (; end < row->token_count && tokens[end].field == first->field &&
           tokens[end].kind == first->kind;
         end++) {
        float square = tokens[end].value * tokens[end].value;
        size += square < 1.0f ? square : 1.0f;
    }
    terms->run_end = end;
    terms->run_factor = size > 1.0f && first->kind != DN_TOKEN_CALENDAR ? 1.0f / sqrtf(size) : 1.0f;
}

static dn_term *add_token(dn_terms *terms, const dn_sparse *sparse, const dn_row *row,
                          dn_term *term) {
    const dn_token token = row->tokens[terms->token];
    const bool has_field = token.field < sparse->field_count;
    dn_group *groups =
        (dn_group *)(has_field ? sparse->fields + token.field : &sparse->rest)->groups;
    if (terms->token == terms->run_end) start_run(terms, row);
    const size_t place = terms->token++ - terms->run_start;
    const float value = token.value * terms->run_factor;

    if (token.kind == DN_TOKEN_CALENDAR) {
        if (terms->token == terms->run_end) terms->row_hash += token.hash; /* the date */
        return add(term, token.hash, groups + place % DN_FIELD_GROUPS, value, value);
    }
    if (token.kind == DN_TOKEN_CATEGORY) {
        terms->row_hash += token.hash;
        add(term, token.hash, groups + CATEGORIES, value, value);
        if (has_field) term->statistics = dn_sparse_statistics(&sparse->member, row, token.field);
        return term + 1;
    }
    const size_t length = terms->run_end - terms->run_start;
    if (!place && length >= SHORTEST_MEASURED_RUN) { /* to within half an octave */
        uint64_t hash = hash_of(DN_SPARSE_COLUMNS + 1 + (size_t)token.field, token.kind % 4,
                                bits_of((float)length) >> 22);
        term = add(term, hash, groups + LENGTHS, 1.0f, 1.0f);
    }
    const size_t group = token.kind == DN_TOKEN_WORD  ? WORDS
                         : token.kind == DN_TOKEN_TAG ? TAGS
                                                      : NUMBERS;
    if (group != WORDS) terms->row_hash += token.hash + bits_of(token.value);
    return add(term, token.hash, groups + group, WORD * value, value);
}

/* Where rows hardly ever repeat, a term for each would only flood the table. A few rows keep
 * theirs, to show when that changes. */
static bool is_sampled(const dn_sparse *sparse, uint64_t row_hash) {
    return sparse->repeats > RARE_REPEATS || row_hash % SAMPLED_ROWS == 0;
}

/* In three passes, so that the cache misses of all terms overlap. */
static void find_slots(dn_terms *terms, const dn_table *table) {
    if (!table->count) return;
    dn_term *const first = terms->block, *const end = first + terms->count;
    for (dn_term *term = first; term < end; term++)
        __builtin_prefetch(dn_table_bucket(table, term->hash));
    for (dn_term *term = first; term < end; term++) {
        term->slot = dn_table_follow(table, *dn_table_bucket(table, term->hash));
        if (!term->slot) continue;
        __builtin_prefetch(term->slot->embedding);
        __builtin_prefetch(&term->slot->hash);
    }
    for (dn_term *term = first; term < end; term++)
        while (term->slot && term->slot->hash != term->hash)
            term->slot = dn_table_follow(table, term->slot->next);
}

void dn_terms_list(dn_terms *terms, const dn_sparse *sparse, const dn_row *row, bool first) {
    const dn_pool_base *pool = sparse->member.pool;
    dn_group *constant = (dn_group *)sparse->constant.groups;
    dn_term *term = terms->block;
    if ((terms->is_first = first)) {
        terms->token = terms->run_end = 0;
        terms->row_hash = 0;
        term = add(term, hash_of(DN_SPARSE_COLUMNS, 0, 0), constant + DN_GROUP_BIAS, BIAS, 0.0f);
        if (dn_pool_uses(pool, DN_POOL_NUMBER_TERMS)) term = add_numbers(terms, sparse, row, term);
        for (size_t i = 0; i < terms->pass->token_count; i++) {
            const dn_token token = terms->pass->tokens[i];
            term = add(term, token.hash, (dn_group *)sparse->rest.groups + CATEGORIES, token.value,
                       token.value);
        }
    }
    /* Blocks end where they would at any capacity. A token gives up to two terms. */
    const dn_term *const last = term + TOKENS_PER_BLOCK - 4;
    while (terms->token < row->token_count && term <= last)
        term = add_token(terms, sparse, row, term);
    terms->is_last = terms->token == row->token_count;
    if (terms->is_last && dn_pool_uses(pool, DN_POOL_ROW_TERM) &&
        is_sampled(sparse, terms->row_hash)) {
        add(term, dn_scramble(terms->row_hash), constant + DN_GROUP_WHOLE_ROW, 1.0f, 0.0f);
        term++->statistics = dn_sparse_statistics(&sparse->member, row, DN_NO_FIELD);
    }
    terms->count = (size_t)(term - terms->block);
    find_slots(terms, &sparse->table);
}
