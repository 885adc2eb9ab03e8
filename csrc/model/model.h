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
#include "model/feature_drift.h"
#include "model/intervals.h"
#include "model/scores.h"
#include "model/served.h"
#include "model/silence.h"
#include "row/screen.h"
#include "store/clock.h"
#include "store/waiting_state.h"

enum { DN_MAX_CONTEXTS = 32 };

typedef struct dn_model_settings {
    size_t most_waiting; /* rows, or 0 for a limit in bytes */
    uint64_t most_age;   /* in rows */
    double timeout;      /* in seconds, or 0 */
    bool has_default;    /* whether silence is a label: class 0, or else `default_value` */
    double default_value;
} dn_model_settings;

/* What became of rows and labels; docs/late-labels.md explains each. */
typedef struct dn_counts {
    uint64_t timed_out, expired, replaced, duplicates, discarded, unknown, early, corrected;
} dn_counts;

typedef struct dn_model {
    dn_learner *learner;
    const dn_schema *schema; /* the caller's */
    dn_admission admission;
    dn_screen screen;
    dn_scaler scaler;
    uint64_t seen, learned; /* rows */

    dn_waiting waiting;
    uint64_t most_age;
    dn_clock clock;
    dn_delays delays;
    dn_silence_stage *silence; /* NULL without a default label */
    dn_counts counts;

    dn_scores scores;
    dn_served served;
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

/* Fills the context's `prediction` and `label`. Each row that was encoded is predicted once. The
 * time is the row's, and has passed dn_clock_check. */
void dn_model_predict_at(const dn_model *model, dn_context *context, dn_time time);
static inline void dn_model_predict(const dn_model *model, dn_context *context) {
    dn_model_predict_at(model, context, (dn_time){.seconds = NAN});
}

/* Either of these ends a row that was predicted. It moves the clock, and then deals with a few
 * waiting rows that are due, which overwrites the context's row and prediction. */
void dn_model_learn(dn_model *model, dn_context *context, dn_target target);
/* Called well before a key is observed or revealed, it saves that call a cache miss. */
static inline void dn_model_prefetch(const dn_model *model, dn_key key) {
    dn_waiting_prefetch(&model->waiting, key);
}
/* Keeps the row for a later label. A second delivery of a row changes nothing but a count. */
dn_status dn_model_observe(dn_model *model, dn_context *context, dn_key key);

/* A regressor's value, quantiles and interval, for what the context holds. An interval runs
 * between two quantiles, and is widened where they would leave out the value. */
static inline double dn_model_value(const dn_context *context) {
    return context->outputs ? context->prediction[DN_PREDICTED_VALUE] : 0.0;
}
void dn_model_quantiles(const dn_model *model, const dn_context *context, const double *levels,
                        size_t count, double *quantiles);
void dn_model_bounds(const dn_model *model, const dn_context *context, double coverage,
                     double bounds[2]);

/* Moves the screen and the scaler alone past a row's encoded columns. That serves a model that is
 * then fitted to all rows at once. */
dn_status dn_model_measure(dn_model *model, dn_context *context, const double *raw);

/* Late labels; see outcomes.c. These calls use the context's row, but leave an encoded one as it
 * is. Their times have passed this check. */

static inline dn_time_problem dn_model_check_time(const dn_model *model, dn_time time,
                                                  bool for_new_row) {
    return dn_clock_check(&model->clock, time, for_new_row);
}
/* Sets the clock, and deals with at most so many rows that are due. Gives whether more may be. */
bool dn_model_advance(dn_model *model, dn_context *context, dn_time time, size_t most_rows);
/* Whether a reveal would find its row. */
bool dn_model_awaits(const dn_model *model, dn_key key, dn_time time);
/* Gives whether a row took the label. If none awaits it, the label is kept for a row that may yet
 * come, and its class may then be any negative number that stands for one which the model lacks. */
bool dn_model_reveal(dn_model *model, dn_context *context, dn_key key, dn_target target,
                     dn_time time);
/* Negative if a label of such a class is kept for a key. Before it observes the row, the caller
 * then grows the model and sets the true class. */
int32_t dn_model_early_class(const dn_model *model, dn_key key, dn_time time);
void dn_model_set_early_class(dn_model *model, dn_key key, uint32_t label);

/* Drops a waiting row, and gives whether there was one. */
bool dn_model_discard(dn_model *model, dn_key key);
/* Erases what is stored under one value of a feature, and the waiting rows that have it. Gives
 * their count, or -1 if the model knows neither the feature nor the value. */
int64_t dn_model_forget(dn_model *model, dn_context *context, const dn_cell *cell);

/* Saving takes two steps, of which only the first needs the model to stand still. */
typedef dn_waiting_snapshot dn_model_snapshot;

void dn_model_begin_saving(dn_model *model, bool with_waiting, dn_model_snapshot *snapshot,
                           dn_state *state);
void dn_model_end_saving(dn_model_snapshot *snapshot, dn_state *state);
/* The model is new, and has been grown to the saved shape. */
void dn_model_load(dn_model *model, dn_state *state);

/* For this folder. In the first three, the context holds a row and its prediction. */

/* Moves all that needs no label past a new row. Gives `fresh`, as in learner.h. */
bool dn_model_pass_row(dn_model *model, dn_context *context);
void dn_model_score(dn_model *model, const dn_context *context, dn_target target);
void dn_model_teach(dn_model *model, dn_context *context, dn_target target, bool fresh);
/* Moves the clock past a new row, and does a bounded share of the work that is due. */
void dn_model_end_row(dn_model *model, dn_context *context, dn_key key);

#endif
