#include "row/schema.h"

#include <string.h>

#include "base/memory.h"

/* Makes `to` hold what `from` does, in arrays of the given capacity. */
static dn_status rebuild(const dn_schema *from, size_t capacity, dn_schema *to) {
    dn_schema made = *from;
    made.capacity = capacity;
    made.entries = DN_ALLOC(dn_entry, capacity);
    made.names = DN_ALLOC(uint64_t, capacity);
    made.earlier_indicator = DN_ALLOC(int32_t, 2 * capacity);
    if (!made.entries || !made.names || !made.earlier_indicator) {
        dn_schema_release(&made);
        return DN_NO_MEMORY;
    }
    for (size_t i = 0; i < capacity; i++)
        made.entries[i] = (dn_entry){.column = DN_NO_COLUMN,
                                     .calendar = DN_NO_COLUMN,
                                     .indicator = DN_NO_COLUMN,
                                     .field = DN_NO_FIELD};
    for (size_t i = 0; i < from->capacity; i++)
        if (from->entries[i].used) *dn_schema_find(&made, from->entries[i].key) = from->entries[i];
    if (from->capacity) {
        memcpy(made.names, from->names, from->features * sizeof *made.names);
        memcpy(made.earlier_indicator, from->earlier_indicator, from->columns * sizeof(int32_t));
    }
    *to = made;
    return DN_OK;
}

dn_status dn_schema_create(dn_schema *schema, bool takes_tokens) {
    return rebuild(&(dn_schema){.takes_tokens = takes_tokens, .folds = !takes_tokens}, 4, schema);
}

dn_status dn_schema_copy(const dn_schema *from, dn_schema *to) {
    return rebuild(from, from->capacity, to);
}

void dn_schema_release(dn_schema *schema) {
    dn_free(schema->entries);
    dn_free(schema->names);
    dn_free(schema->earlier_indicator);
}

static dn_entry *claim(dn_schema *schema, uint64_t key) {
    dn_entry *entry = dn_schema_find(schema, key);
    schema->entry_count += !entry->used;
    entry->key = key;
    entry->used = true;
    return entry;
}

dn_entry *dn_schema_enter(dn_schema *schema, uint64_t key) {
    if (2 * (schema->entry_count + 2) > schema->capacity) {
        dn_schema smaller = *schema;
        if (rebuild(&smaller, 2 * smaller.capacity, schema)) return NULL;
        dn_schema_release(&smaller);
    }
    return claim(schema, key);
}

void dn_schema_list(dn_schema *schema, dn_entry *feature) {
    feature->listed = true;
    schema->names[schema->features++] = feature->key;
}

void dn_schema_add_number(dn_schema *schema, dn_entry *feature) {
    feature->column = (int32_t)schema->columns++;
}

void dn_schema_add_calendar(dn_schema *schema, dn_entry *feature) {
    feature->calendar = (int32_t)schema->columns;
    schema->columns += 2;
    if (feature->column >= 0 && feature->column < 64)
        schema->stamp_columns |= (uint64_t)1 << feature->column;
    schema->time_columns |= schema->stamp_columns;
    if (feature->calendar < 64) schema->time_columns |= (uint64_t)3 << feature->calendar;
}

void dn_schema_add_field(dn_schema *schema, dn_entry *feature) {
    feature->has_tokens = true;
    feature->token_feature = (uint32_t)schema->token_features++;
    if (schema->fields == DN_MAX_FIELDS) return;
    schema->field_names[schema->fields] = feature->key;
    feature->field = (uint16_t)schema->fields++;
}

void dn_schema_add_indicator(dn_schema *schema, dn_entry *feature, uint64_t key) {
    schema->earlier_indicator[schema->columns] = feature->indicator;
    feature->indicator = claim(schema, key)->column = (int32_t)schema->columns++;
    feature->indicators++;
}

void dn_schema_finish(dn_schema *schema) {
    bool ordered = schema->layout == DN_RECORD_ARRAY || schema->layout == DN_RECORD_TABLE;
    schema->is_plain =
        schema->started && ordered && !schema->fields && schema->columns == schema->features;
    for (size_t i = 0; schema->is_plain && i < schema->features; i++) {
        const dn_entry *feature = dn_schema_find(schema, schema->names[i]);
        schema->is_plain = feature->column == (int32_t)i && !feature->is_id;
    }
}
