#include "pool/sparse/terms.h"

#include <math.h>
#include <string.h>

/* Values in the linear model, which set how wide each kind's prior starts. */
#define BIAS 3.0f
#define WORD 4.0f
#define FINE_BIN 0.5f
#define SLOPE 0.5f

#define BINS_PER_DEVIATION 3.0f
#define LARGEST_CODE 1e5 /* a whole number up to this may stand for something of its own */

enum { SHORTEST_MEASURED_RUN = 4 };
enum { CATEGORIES, WORDS, TAGS, LENGTHS, NUMBERS }; /* a field's sources, if not a time stamp's */
enum { COARSE, FINE = DN_FINE_SOURCE, SLOPES };     /* a column's */

size_t dn_terms_room(size_t features) {
    return DN_COLUMN_SOURCES * dn_min(features, DN_SPARSE_COLUMNS) + DN_TOKENS_PER_BLOCK +
           DN_MOST_PAIRS;
}

static uint64_t hash_of(size_t column, size_t kind, uint32_t bin) {
    return dn_scramble((uint64_t)(4 * column + kind + 1) << 32 | bin);
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static dn_term *add(dn_term *term, uint64_t hash, size_t source, float linear, float embedded,
                    bool is_single) {
    *term = (dn_term){.hash = hash,
                      .linear = linear,
                      .embedded = embedded,
                      .source = (uint16_t)source,
                      .is_single = is_single};
    return term + 1;
}

static void add_to_row_hash(dn_terms *terms, uint64_t hash) {
    terms->row_hash += hash;
    terms->row_values++;
}

/* A number gives three terms. Its coarse bin is a quarter of a power of two wide, so the edges are
 * fixed and need no training. Its fine bin is the number itself if it is whole, and else a third of
 * a standard deviation wide. The third is its slope. Zero gives only the coarse bin, and a missing
 * value nothing. */
static dn_term *add_numbers(dn_terms *terms, const dn_row *row, dn_term *term) {
    for (size_t i = 0; i < dn_min(terms->columns, DN_SPARSE_COLUMNS); i++) {
        const double raw = row->raw[i];
        const size_t source = dn_column_source(i);
        if (terms->time_columns >> i & 1) continue; /* the calendar's tokens stand for it */
        if (raw == 0.0) term = add(term, hash_of(i, COARSE, 0), source + COARSE, 1.0f, 1.0f, true);
        if (!(fabs(raw) > 0.0)) continue;
        const uint32_t bits = bits_of((float)raw);
        const float scaled = row->scaled[i];
        term = add(term, hash_of(i, COARSE, bits >> 21), source + COARSE, 1.0f, 1.0f, true);
        const double largest = terms->pairs_codes ? 0x1p53 : LARGEST_CODE;
        const bool is_code = fabs(raw) <= largest && raw == (double)(int64_t)raw;
        const uint32_t bin = !is_code ? (uint32_t)(int32_t)(scaled * BINS_PER_DEVIATION + 64)
                             : fabs(raw) <= LARGEST_CODE
                                 ? bits
                                 : (uint32_t)dn_scramble((uint64_t)(int64_t)raw);
        const bool is_paired = terms->pairs_codes && is_code && fabs(raw) >= 8.0;
        term = add(term, hash_of(i, FINE, bin), source + FINE, FINE_BIN, is_paired, false);
        term = add(term, hash_of(i, SLOPES, 0), source + SLOPES, SLOPE * scaled, scaled, true);
        add_to_row_hash(terms, hash_of(i, SLOPES, bits));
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

static dn_term *add_token(dn_terms *terms, const dn_row *row, dn_term *term) {
    const dn_token token = row->tokens[terms->token];
    const bool has_field = token.field != DN_NO_FIELD;
    const size_t source = dn_field_source(token.field);
    if (token.kind == DN_TOKEN_CATEGORY && has_field) { /* the usual token, and a run of its own */
        terms->run_end = ++terms->token;
        add_to_row_hash(terms, token.hash);
        add(term, token.hash, source + CATEGORIES, token.value, token.value, true);
        term->has_statistics = true;
        return term + 1;
    }
    if (terms->token == terms->run_end) start_run(terms, row);
    const size_t place = terms->token++ - terms->run_start;
    const float value = token.value * terms->run_factor;

    if (token.kind == DN_TOKEN_CALENDAR) {
        if (terms->token == terms->run_end) add_to_row_hash(terms, token.hash); /* the date */
        return add(term, token.hash, source + place % DN_FIELD_SOURCES, value, value, has_field);
    }
    if (token.kind == DN_TOKEN_CATEGORY) {
        add_to_row_hash(terms, token.hash);
        return add(term, token.hash, source + CATEGORIES, value, value, false);
    }
    const size_t length = terms->run_end - terms->run_start;
    if (!place && length >= SHORTEST_MEASURED_RUN) { /* to within half an octave */
        uint64_t hash = hash_of(DN_SPARSE_COLUMNS + 1 + (size_t)token.field, token.kind % 4,
                                bits_of((float)length) >> 22);
        term = add(term, hash, source + LENGTHS, 1.0f, 1.0f, false);
    }
    const size_t kind = token.kind == DN_TOKEN_WORD  ? WORDS
                        : token.kind == DN_TOKEN_TAG ? TAGS
                                                     : NUMBERS;
    if (kind != WORDS) add_to_row_hash(terms, token.hash + bits_of(token.value));
    return add(term, token.hash, source + kind, WORD * value, value, false);
}

void dn_terms_list(dn_terms *terms, const dn_row *row, bool first) {
    dn_term *term = terms->block;
    if ((terms->is_first = first)) {
        terms->token = terms->run_end = terms->row_hash = terms->row_values = 0;
        term = add(term, hash_of(DN_SPARSE_COLUMNS, 0, 0), DN_SOURCE_BIAS, BIAS, 0.0f, false);
        term = add_numbers(terms, row, term);
    }
    /* Blocks end where they would at any capacity. A token gives up to two terms. */
    const dn_term *const last = term + DN_TOKENS_PER_BLOCK - 4;
    while (terms->token < row->token_count && term <= last)
        term = add_token(terms, row, term);
    terms->is_last = terms->token == row->token_count;
    terms->count = (size_t)(term - terms->block);
}

dn_term dn_term_of_row(const dn_terms *terms, const dn_row *row) {
    dn_term term = {.hash = dn_scramble(terms->row_hash),
                    .linear = 1.0f,
                    .source = DN_SOURCE_WHOLE_ROW,
                    .has_statistics = true};
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++)
        if (token->kind == DN_TOKEN_CATEGORY || token->kind == DN_TOKEN_TAG)
            term.parents |= dn_parents_of_row(token->hash);
    return term;
}

/* A search reads a bucket, then the slots chained to it, then an embedding. Each step is started
 * for all terms before the next, so that their cache misses overlap. */
void dn_terms_find(dn_term *terms, size_t count, const dn_table *table) {
    if (!table->slots.count) return;
    uint32_t *buckets[DN_MOST_TERMS];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(buckets[i] = dn_table_bucket(table, terms[i].hash));
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(terms[i].slot = dn_table_follow(table, *buckets[i]));
    for (dn_term *term = terms; term < terms + count; term++) {
        dn_slot *slot = term->slot;
        while (slot && slot->hash != term->hash)
            slot = dn_table_follow(table, slot->next);
        if ((term->slot = slot))
            __builtin_prefetch(term->embedding = dn_table_embedding(table, slot));
    }
}

void dn_priors_serialise(dn_prior *priors, size_t count, dn_state *state) {
    for (dn_prior *prior = priors; prior < priors + count; prior++) {
        dn_state_within(state, "scales", prior->scale, DN_TIME_SCALES, DN_LEAST_SCALE,
                        DN_MOST_SCALE);
        dn_state_within(state, "scale_energies", prior->energy, DN_TIME_SCALES, 0.01f,
                        DN_ENERGY_LIMIT);
    }
}
