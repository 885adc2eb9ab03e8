/* Erasing one value of a feature from a model. */
#include "model/model.h"

/* The forms in which a row may hold the value. A column is DN_NO_COLUMN if there is none. */
typedef struct forms {
    uint64_t category, tag; /* tokens */
    int32_t indicators[2];  /* the same two, for a model without tokens */
    int32_t column;
    double number; /* in that column */
} forms;

static bool holds_value(const dn_row *row, const void *argument) {
    const forms *value = argument;
    for (size_t i = 0; i < row->token_count; i++)
        if (row->tokens[i].hash == value->category || row->tokens[i].hash == value->tag)
            return true;
    for (size_t i = 0; i < 2; i++)
        if (value->indicators[i] != DN_NO_COLUMN && row->raw[value->indicators[i]] == 1.0)
            return true;
    if (value->column == DN_NO_COLUMN || !(fabs(value->number) <= DN_RAW_LIMIT)) return false;
    const double number = row->raw[value->column]; /* a compact row may have rounded it */
    return number == value->number || number == (float)value->number;
}

int64_t dn_model_forget(dn_model *model, dn_context *context, const dn_cell *given) {
    const dn_schema *schema = model->schema;
    const uint64_t name = given->name;
    const dn_entry *feature = dn_schema_find(schema, name);
    dn_cell cell;
    dn_cell_as_read(schema, feature, given, &cell);
    if (cell.kind == DN_CELL_MISSING) return 0;
    const uint64_t hash = dn_category_of(&cell),
                   own = dn_indicator_of(schema, feature, name, &cell);
    const forms value = {
        .category = dn_token_hash(name, DN_TOKEN_CATEGORY, hash),
        .tag = dn_token_hash(name, DN_TOKEN_TAG, hash),
        .indicators =
            {dn_schema_find(schema, dn_indicator_key(name, own))->column,
             dn_schema_find(schema, dn_indicator_key(name, hash % DN_SHARED_INDICATORS))->column},
        .column = dn_is_amount(feature, &cell) ? feature->column : DN_NO_COLUMN,
        .number = cell.number,
    };

    dn_learner *learner = model->learner;
    const size_t rows = dn_waiting_remove_if(&model->waiting, holds_value, &value, context);
    const bool is_known =
        !schema->started || feature->used || rows || dn_model_knows_category(model, name, hash);
    if (learner->methods->forget) {
        learner->methods->forget(learner, value.category);
        learner->methods->forget(learner, value.tag);
    }
    model->counts.discarded += rows;
    model->changes++;
    return is_known ? (int64_t)rows : -1;
}
