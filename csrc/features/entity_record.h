/* The past of one entity, such as a card, in a fixed size, and the features that it gives a row.
 *
 * Exponentially decayed sums stand in for time windows. Whenever a record is touched, it is first
 * aged by the time since it was last touched. A zeroed record is that of a new entity. */
#ifndef DN_ENTITY_RECORD_H
#define DN_ENTITY_RECORD_H

#include "base/state.h"

enum {
    DN_SPANS = 6,          /* time scales, shortest first */
    DN_GAP_SPAN = 3,       /* the one nearest the usual gap between an entity's rows */
    DN_LONG_SPANS = 3,     /* that one and the longer ones */
    DN_HABITS = 4,         /* numeric columns whose level and spread are kept */
    DN_PARTNERS = 4,       /* other categorical columns whose values are kept */
    DN_KEPT_VALUES = 16,   /* for each of those */
    DN_ENTITY_CLASSES = 3, /* the first classes, whose reports are counted */
};

/* The features, in groups. pydynnn/_history.py has their names in words. "Recency" falls with the
 * time since something happened, and is 0 if it never did. */
enum { /* for each counted class but the first */
       DN_CLASS_RECENCY,
       DN_CLASS_FAST_SHARE, /* of about the last 3 reports */
       DN_CLASS_SLOW_SHARE, /* of about the last 15 */
       DN_CLASS_RATE,       /* reports per row */
       DN_CLASS_RECENT_RATES,
       DN_CLASS_FEATURES = DN_CLASS_RECENT_RATES + DN_LONG_SPANS,
};
enum { /* for each habit */
       DN_HABIT_EXCESS,
       DN_HABIT_Z_SCORE,
       DN_HABIT_RECENT_EXCESS,
       DN_HABIT_FEATURES,
};
enum {                        /* for each partner column */
       DN_PARTNER_SHARE,      /* of the entity's rows that had this row's value */
       DN_PARTNER_NEW_VALUES, /* lately, with this row's */
       DN_PARTNER_NEW_SHARE,  /* of recent rows, that had a new value */
       DN_PARTNER_RECENCY,    /* of the value's first row, if it is the entity's newest value */
       DN_PARTNER_FEATURES,
};
enum {
    DN_ENTITY_ROWS,
    DN_ENTITY_RECENCY,
    DN_ENTITY_RECENT_ROWS,
    DN_ENTITY_RATE = DN_ENTITY_RECENT_ROWS + DN_SPANS,
    DN_ENTITY_SURGE, /* recent rows over those that its rate would give */
    DN_ENTITY_RUN,   /* of equal outcomes; negative for the first class */
    DN_ENTITY_RUN_AGE,
    DN_ENTITY_RESIDUAL,
    DN_ENTITY_RECENT_RESIDUAL,
    DN_ENTITY_FIRST_CLASS_RECENCY,
    DN_ENTITY_CLASSES_AT,
    DN_ENTITY_HABITS_AT = DN_ENTITY_CLASSES_AT + (DN_ENTITY_CLASSES - 1) * DN_CLASS_FEATURES,
    DN_ENTITY_PARTNERS_AT = DN_ENTITY_HABITS_AT + DN_HABITS * DN_HABIT_FEATURES,
    DN_ENTITY_FEATURES = DN_ENTITY_PARTNERS_AT + DN_PARTNERS * DN_PARTNER_FEATURES,
};

/* Indices of the times that a record measures from. */
enum {
    DN_SINCE_FIRST_ROW,
    DN_SINCE_LAST_ROW,
    DN_SINCE_RUN_BEGAN,
    DN_SINCE_CLASS,
    DN_SINCE_NEW_VALUE = DN_SINCE_CLASS + DN_ENTITY_CLASSES,
    DN_TIMERS = DN_SINCE_NEW_VALUE + DN_PARTNERS,
};

/* Floats only, so that it is saved as one array. */
typedef struct dn_entity_sums {
    float since[DN_TIMERS];
    float rows, recent_rows[DN_SPANS];

    float counts[DN_HABITS], means[DN_HABITS], variances[DN_HABITS], recent_excess[DN_HABITS];
    float new_values[2][DN_PARTNERS]; /* over DN_GAP_SPAN and the next span */

    float reports[DN_ENTITY_CLASSES], latest_label, run, residual, recent_residual;
    float fast_shares[DN_ENTITY_CLASSES - 1], slow_shares[DN_ENTITY_CLASSES - 1];
    float recent_reports[DN_ENTITY_CLASSES - 1][DN_LONG_SPANS];
} dn_entity_sums;

typedef struct dn_entity_record {
    double time; /* up to which the sums have been aged */
    dn_entity_sums sums;
    /* The latest value first. Each has 11 bits of a hash, and then its count of rows, up to 31. */
    uint16_t values[DN_PARTNERS][DN_KEPT_VALUES];
    uint16_t newest[DN_PARTNERS];
} dn_entity_record;

/* What the entities of one column share. */
typedef struct dn_entity_scales {
    float spans[DN_SPANS];
    float variances[DN_HABITS]; /* of a number about its entity's mean: the prior for each */
} dn_entity_scales;

/* A row as one of its entities sees it. */
typedef struct dn_entity_row {
    double time;
    uint32_t features;            /* those from here on are not needed */
    float numbers[DN_HABITS];     /* NaN for missing */
    uint16_t values[DN_PARTNERS]; /* from dn_entity_fingerprint, or 0 for missing */
    uint16_t pairs[DN_PARTNERS];  /* earlier rows that had both the entity and the value */
} dn_entity_row;

uint16_t dn_entity_fingerprint(uint64_t hash);
/* How many rows of the entity had this value, as far as it remembers. */
uint16_t dn_entity_pairs(const dn_entity_record *record, size_t partner, uint16_t fingerprint);

/* Writes a record's sums as they stand at a later time. */
void dn_entity_age(const dn_entity_record *record, const dn_entity_scales *scales, double time,
                   dn_entity_sums *aged);
/* Writes DN_ENTITY_FEATURES values into a zeroed array. */
void dn_entity_read(const dn_entity_record *record, const dn_entity_sums *aged,
                    const dn_entity_scales *scales, const dn_entity_row *row, float *features);
/* `aged` is NULL if the entity had no record. `rate` is that at which the scales' variances move.
 * Gives the time since the entity's last row, or NaN if this is its first. */
float dn_entity_add_row(dn_entity_record *record, const dn_entity_sums *aged,
                        dn_entity_scales *scales, float rate, const dn_entity_row *row);
/* `residual` is the outcome minus what a model without history expected. */
void dn_entity_add_report(dn_entity_record *record, const dn_entity_scales *scales, double time,
                          uint32_t label, float residual);
void dn_entity_serialise(void *record, dn_state *state);

#endif
