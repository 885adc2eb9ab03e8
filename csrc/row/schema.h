/* What a model knows of its features: which dense columns and which field each name has.
 *
 * A schema only ever gains entries, and a model's own never changes: it grows by taking a copy. */
#ifndef DN_SCHEMA_H
#define DN_SCHEMA_H

#include "row/record.h"
#include "row/token.h"

#define DN_NO_COLUMN (-1)

/* Without tokens, a text feature's first values get an indicator column each. Later or longer ones
 * and all tags share further columns by hash, and a sparse matrix is folded to a fixed width. */
enum { DN_OWN_INDICATORS = 64, DN_SHARED_INDICATORS = 64, DN_FOLDED_COLUMNS = 256 };

/* A feature, or one indicator column of a feature. */
typedef struct dn_entry {
    uint64_t key;           /* the name's hash, or dn_indicator_key */
    int32_t column;         /* of the number, the time's seconds or the indicator */
    int32_t calendar;       /* of a time's hour; its weekday is in the next */
    int32_t indicator;      /* the feature's newest; see `earlier_indicator` */
    uint32_t token_feature; /* with `has_tokens`, its number among such features */
    uint16_t indicators, field;
    bool used;
    bool listed;      /* a row has had it; a declared feature may not have come yet */
    bool categorical; /* declared: its numbers are categories, and not amounts */
    bool is_id;       /* its whole numbers are categories as well as amounts */
    bool holds_text;  /* it has held a text or tags, which implies `is_id` */
    bool as_written;  /* its strs are categories, whatever they spell */
    bool has_tokens;  /* it was given a field, if one was left */
    uint8_t warned;   /* a bit for each dn_problem; it alone changes in place, and is not saved */
} dn_entry;

typedef struct dn_schema {
    bool takes_tokens;
    bool started;          /* a row has set the layout */
    dn_record_kind layout; /* that of the first row */
    bool is_plain;         /* feature i is the number in column i, and there is nothing else */
    bool folds;            /* a sparse matrix is folded to DN_FOLDED_COLUMNS */
    uint8_t warned;        /* as in dn_entry, for problems of a whole row */
    size_t features, columns, fields;
    size_t token_features;  /* all that give tokens; the first DN_MAX_FIELDS have a field */
    uint64_t time_columns;  /* as in dn_learner */
    uint64_t stamp_columns; /* those of them that hold a time's seconds */
    uint64_t field_names[DN_MAX_FIELDS];
    uint64_t time_index; /* the name under which a frame's time index counts, or 0 */
    size_t last_found;   /* the latest `found` of the search for ids that was acted on */

    dn_entry *entries; /* open addressing; at most half full */
    size_t entry_count, capacity;
    uint64_t *names;            /* of the features, in order; `capacity` long */
    int32_t *earlier_indicator; /* per column, the same feature's one before; 2 * `capacity` long */
} dn_schema;

/* A zeroed schema may be released. */
dn_status dn_schema_create(dn_schema *schema, bool takes_tokens);
dn_status dn_schema_copy(const dn_schema *from, dn_schema *to);
void dn_schema_release(dn_schema *schema);

/* Gives the key's entry, or an unused one that has no column and no field. */
static inline dn_entry *dn_schema_find(const dn_schema *schema, uint64_t key) {
    size_t mask = schema->capacity - 1, place = key & mask;
    while (schema->entries[place].used && schema->entries[place].key != key)
        place = (place + 1) & mask;
    return &schema->entries[place];
}

/* Finds or makes an entry, and leaves room for one more. Earlier entries may move. */
dn_entry *dn_schema_enter(dn_schema *schema, uint64_t key);

/* These take what dn_schema_enter has just given. Each is called once for a feature, or a key. */
void dn_schema_list(dn_schema *schema, dn_entry *feature);
void dn_schema_add_number(dn_schema *schema, dn_entry *feature);
void dn_schema_add_calendar(dn_schema *schema, dn_entry *feature);
void dn_schema_add_field(dn_schema *schema, dn_entry *feature);
void dn_schema_add_indicator(dn_schema *schema, dn_entry *feature, uint64_t key);
/* Ends a series of additions. */
void dn_schema_finish(dn_schema *schema);

#endif
