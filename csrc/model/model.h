/* A learner with the encoder, the screen and the scaler in front of it, and beside it the waiting
 * rows, the clock and the live scores.
 *
 * A row takes these steps, in one thread's context: encode, predict, and then learn or observe.
 * The first two change only the context, so threads may take them at once if the learner has
 * workspaces. The model may grow between any two; a row that is not yet predicted is then encoded
 * again. Labels are class numbers that the model has already grown to. */
#ifndef DN_MODEL_H
#define DN_MODEL_H

#include "model/context.h"
#include "model/delays.h"
#include "model/feature_drift.h"
#include "model/intervals.h"
#include "model/scores.h"
#include "row/screen.h"
#include "store/clock.h"
#include "store/waiting.h"

enum { DN_MAX_CONTEXTS = 32 };

/* The most rows whose time-out a call with a row or a label deals with, and `advance`. */
enum { DN_DUE_PER_ROW = 16, DN_DUE_PER_ADVANCE = 4096 };

typedef struct dn_model_settings {
    size_t most_waiting;
    uint64_t most_age; /* in rows */
    double timeout;    /* in seconds, or 0 */
    /* With a default, every row is learned at its time-out, in order of arrival, as what was
     * reported or else as the default. That order cannot depend on the label. The default class
     * is number 0. */
    bool has_default;
    double default_value;
} dn_model_settings;

typedef struct dn_model {
    dn_learner *learner;
    const dn_schema *schema; /* the caller's */
    dn_admission admission;
    dn_screen screen;
    dn_scaler scaler;
    uint64_t seen, learned, timed_out; /* rows */

    dn_waiting waiting;
    dn_clock clock;
    bool has_default;
    double default_value;
    dn_delays delays;

    dn_scores scores;
    dn_feature_drift feature_drift;
    dn_intervals *intervals; /* a regressor's */

    /* The class numbers as their labels sort. The first of equally likely classes is predicted. */
    uint32_t *order;

    uint64_t growths, changes; /* from 1; they tell what a context holds from stale */
    dn_context *contexts[DN_MAX_CONTEXTS];
} dn_model;

/* Takes the learner over, unless it fails. The schema is empty. */
dn_status dn_model_create(dn_learner *learner, const dn_schema *schema,
                          const dn_model_settings *settings, dn_model **model);
void dn_model_destroy(dn_model *model);

/* Gives a context that is ready for use, or NULL without the memory. */
dn_context *dn_model_context(dn_model *model, size_t number);

/* What the learner would take at that size, to set against dn_model_most_bytes. */
double dn_model_bytes_at(const dn_model *model, const dn_schema *schema, size_t classes);
double dn_model_most_bytes(const dn_model *model);
/* About what the model takes now, with its waiting rows. */
double dn_model_bytes(const dn_model *model);
/* From the hashes of a feature's name and of a text. False for a learner without tokens. */
bool dn_model_knows_category(const dn_model *model, uint64_t name, uint64_t text);
dn_status dn_model_grow(dn_model *model, dn_context *context, const dn_schema *schema,
                        size_t classes, const uint32_t *order);

/* The outcome is in the context's `encoded`. */
static inline dn_status dn_model_encode(const dn_model *model, dn_context *context,
                                        const dn_record *record) {
    return dn_encode(model->schema, &model->admission, record, &context->encoded);
}

/* Fills the context's `prediction` and `label`. Each row that was encoded is predicted once. */
void dn_model_predict(const dn_model *model, dn_context *context);
void dn_model_learn(dn_model *model, dn_context *context, dn_target target);
/* Keeps the row for a later label. */
dn_status dn_model_observe(dn_model *model, dn_context *context, dn_key key);

/* A regressor's value, and the ends of its interval, for what the context holds. */
static inline double dn_model_value(const dn_context *context) {
    return context->outputs ? context->prediction[DN_PREDICTED_VALUE] : 0.0;
}
void dn_model_bounds(const dn_model *model, const dn_context *context, double coverage,
                     double bounds[2]);

/* Moves the screen and the scaler alone past a row's encoded columns. That serves a model that is
 * then fitted to all rows at once. */
dn_status dn_model_measure(dn_model *model, dn_context *context, const double *raw);

/* Late labels; see outcomes.c. Times have passed dn_model_check_time. These calls use the
 * context's row, but leave an encoded one as it is. */

dn_time_problem dn_model_check_time(const dn_model *model, dn_time time, bool for_new_row);
/* Moves the clock, and deals with at most so many rows that have timed out. */
void dn_model_advance(dn_model *model, dn_context *context, dn_time time, size_t most_rows);
bool dn_model_has_due_rows(const dn_model *model);
/* Whether a reveal would find its row. */
bool dn_model_awaits(const dn_model *model, dn_key key, dn_time time);
bool dn_model_reveal(dn_model *model, dn_context *context, dn_key key, dn_target target,
                     dn_time time);

/* Saving takes two steps, of which only the first needs the model to stand still. */
typedef struct dn_model_snapshot {
    dn_waiting_snapshot waiting;
    dn_waiting_limits limits;
} dn_model_snapshot;

void dn_model_begin_saving(dn_model *model, bool with_waiting, dn_model_snapshot *snapshot,
                           dn_state *state);
void dn_model_end_saving(dn_model_snapshot *snapshot, dn_state *state);
/* The model is new, and has been grown to the saved shape. */
void dn_model_load(dn_model *model, dn_state *state);

/* For this folder: the last step of every label. The context holds the row and its prediction. */
void dn_model_score_and_learn(dn_model *model, dn_context *context, dn_target target, bool fresh);

#endif
