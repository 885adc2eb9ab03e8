/* Inputs from the past of the entities in a row: its card, its merchant, and so on.
 *
 *   entity_table.h     one record for each value of an entity column, under its token's hash
 *   entity_record.h    what a record holds, and the features that it gives
 *   stream_time.h      the time by which records age
 *   history.c          a row's way: reading, advancing, reporting
 *   history_choice.c   which columns are followed, at which time scales, and in which inputs
 *
 * Each entity column gives a block of features. Two columns that share their values, such as the
 * home and the away team, are twins. They give two more blocks, which are read as if the row had
 * the two values swapped. Only the features that a stream can fill are given a place among the
 * inputs, which they keep while their column is followed. */
#ifndef DN_HISTORY_H
#define DN_HISTORY_H

#include "features/entity_record.h"
#include "features/entity_table.h"
#include "features/stream_time.h"
#include "simd/isa.h"

enum {
    DN_MOST_ENTITIES = 6,  /* columns that can be named */
    DN_FOUND_ENTITIES = 4, /* columns that are followed at once if none are named */
    DN_HISTORY_BLOCKS = DN_MOST_ENTITIES + 2,
    DN_HISTORY_INPUTS = 128,
    DN_HISTORY_RECORDS = 1 << 18,      /* the most */
    DN_HISTORY_LEAST_BUDGET = 4000000, /* a model with less has no room for history and trees */
    DN_HABIT_CANDIDATES = 64,          /* the first dense columns */
    DN_UNCHOSEN = 64,                  /* in place of a field, a column or an entity */
};

typedef struct dn_entity_settings {
    bool automatic; /* else the columns are these, and there may be none */
    size_t count;
    uint64_t names[DN_MOST_ENTITIES];
} dn_entity_settings;

typedef struct dn_entity_column {
    uint32_t field;
    uint32_t credit;        /* it is dropped after failing this many more trials */
    uint32_t detail_credit; /* likewise its details, which are its habits' and partners' features */
    uint32_t rung;          /* of scales.spans[DN_GAP_SPAN], on the ladder of time scales */
    double mean_gap, gaps;  /* between an entity's rows, and how many that mean stands for */
    float returning;        /* the recent share of rows whose entity had a record */
    uint32_t features;      /* those from here on have no input, so their sums are not kept */
    dn_entity_scales scales;
    float overlaps[DN_MOST_ENTITIES]; /* the share of its values that each other column has had */
} dn_entity_column;

/* A score test of each input against the residuals of a model that has no history. */
typedef struct dn_history_trial {
    uint32_t number;
    uint64_t began;                                       /* in rows */
    double labels, mean_residual, squares, fourth_powers; /* of the residuals */
    /* Per input: its recent mean; then sums of its deviation from that times the residual, of the
     * square of that product, and of the squared deviation. */
    float means[DN_HISTORY_INPUTS];
    float sums[3][DN_HISTORY_INPUTS];
} dn_history_trial;

/* A bit for the hash of each value seen. The count of bits ranks columns by their distinct values.
 */
typedef uint64_t dn_value_sketch[4];

typedef struct dn_history {
    dn_entity_settings settings;
    dn_entity_table table;
    dn_stream_time time;
    uint64_t rows;
    /* Set by the owner while no one reads the inputs. They are then all 0, and the records and
     * their time stand still, unless a column's entities are mostly new: its worth may be yet to
     * show. */
    bool paused;
    bool has_new_labels; /* set by the owner with each label, and cleared by each review */

    dn_entity_column columns[DN_MOST_ENTITIES];
    uint32_t twins[2];                  /* indices of `columns` */
    uint32_t habits[DN_HABITS];         /* dense columns */
    uint32_t partners[DN_PARTNERS + 1]; /* fields; an entity's are the first that are not its own */
    /* For each input, 1 + block * DN_ENTITY_FEATURES + feature, or 0 if it is free. */
    uint32_t sources[DN_HISTORY_INPUTS];
    size_t used; /* the inputs from here on are free */

    dn_value_sketch field_values[DN_MAX_FIELDS], column_values[DN_HABIT_CANDIDATES];
    uint64_t retry_at[DN_MAX_FIELDS]; /* the count of rows at which a dropped field may return */
    dn_history_trial trial;
} dn_history;

/* A block's record, or NULL, and the row as that entity sees it. */
typedef struct dn_entity_view {
    const dn_entity_column *column;
    const dn_entity_record *record;
    dn_entity_sums aged; /* the record's, at the row's time */
    dn_entity_row row;
} dn_entity_view;

/* What reading a row leaves for advancing past it. */
typedef struct dn_history_row {
    bool is_read;
    uint64_t tokens[DN_MAX_FIELDS + 1]; /* each field's category, or 0, as at DN_UNCHOSEN */
    dn_entity_view views[DN_HISTORY_BLOCKS];
    float features[1 + DN_HISTORY_BLOCKS * DN_ENTITY_FEATURES]; /* scratch space, by source */
} dn_history_row;

/* The caller then sets the table's limit, and releases the table in the end. */
void dn_history_start(dn_history *history, const dn_entity_settings *settings);

/* Writes the inputs in use, of DN_HISTORY_INPUTS. Each is a signed logarithm within 64, and 0 for
 * "none". */
void dn_history_read(const dn_history *history, const dn_learner *learner, const dn_row *row,
                     dn_history_row *read, float *inputs);
bool dn_history_stands_still(const dn_history *history);
void dn_history_advance(dn_history *history, const dn_learner *learner, const dn_row *row,
                        dn_history_row *read);
/* In these two, `residual` is the outcome minus what a model without history expected of it. For
 * classes, the outcome is 1 for class 1 and 0 for the others. */
void dn_history_report(dn_history *history, const dn_learner *learner, const dn_row *row,
                       uint32_t label, float residual);
void dn_history_learn(dn_history *history, const float *inputs, float residual);
/* The highest chi-squared statistic of any input against the residuals of the present trial. */
double dn_history_evidence(const dn_history *history);
void dn_history_serialise(dn_history *history, const dn_learner *learner, dn_state *state);

/* NULL if the learner keeps none. */
static inline const dn_history *dn_history_of(const dn_learner *learner) {
    return learner->history;
}

/* The field of an entity column's partner, or DN_UNCHOSEN. */
static inline uint32_t dn_history_partner(const dn_history *history, uint32_t field, size_t index) {
    for (size_t i = 0; i <= index; i++)
        if (history->partners[i] == field) return history->partners[index + 1];
    return history->partners[index];
}

/* The column whose records a block reads, or NULL. */
static inline const dn_entity_column *dn_history_block(const dn_history *history, size_t block) {
    const size_t index =
        block < DN_MOST_ENTITIES ? block : history->twins[block - DN_MOST_ENTITIES];
    if (index == DN_UNCHOSEN || history->columns[index].field == DN_UNCHOSEN) return NULL;
    return &history->columns[index];
}

/* The loops over all inputs. */
typedef struct dn_history_kernels {
    /* Writes each input, from the feature at its source. */
    void (*compress)(const dn_history *history, const float *features, float *inputs);
    /* Moves the trial's means at `rate`, and adds to its sums. */
    void (*test)(dn_history *history, const float *inputs, float rate, float error);
} dn_history_kernels;
DN_DECLARE_KERNELS(dn_history_kernels)

/* From history_choice.c, for history.c. `tokens` has each field's category, or 0. Gives whether
 * the columns or their time scales may have changed. */
bool dn_history_choose(dn_history *history, const dn_learner *learner, const dn_row *row,
                       const uint64_t *tokens);
void dn_history_set_spans(dn_entity_column *column);
/* Sets each column's `features`. Gives false if an input's block has no column. */
bool dn_history_count_features(dn_history *history);
enum { DN_LOWEST_RUNG = DN_GAP_SPAN, DN_HIGHEST_RUNG = 14, DN_TRIAL_NUMBERS = 1024 };

#endif
