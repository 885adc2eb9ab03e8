/* What becomes of an observed row: it waits, may hear a label, is learned in its turn, and leaves.
 *
 * A row leaves at its time-out, or without one when it is learned. Until then a second label
 * corrects the first. It is scored once, with its final label and the answer that it got. */
#include <string.h>

#include "base/memory.h"
#include "model/model.h"
#include "model/ordering.h"
#include "row/hash.h"

/* The most rows that a call with a row or a label learns or times out. */
enum { DUE_PER_CALL = 16 };

/* A label's time may be this many seconds before its row's, since two machines' clocks differ,
 * unless the key has been used before. The first is for a label that also came first. */
#define EARLY_LABEL_SKEW 60.0
#define LABEL_SKEW 86400.0

static void restore(dn_model *model, dn_context *context, const dn_store_entry *row, bool whole) {
    dn_waiting_restore(&model->waiting, row, whole, context);
    context->row.delay = model->seen - row->number;
    model->changes++;
}

/* The row's label, or else the default, with the weight that the caller gave it. */
static dn_target target_of(const dn_model *model, const dn_store_entry *row) {
    if (!(row->flags & DN_REPORTED)) return (dn_target){model->silence->default_value, 0, 1.0f};
    if (model->learner->task == DN_REGRESS) return (dn_target){row->outcome, 0, row->weight};
    return (dn_target){0.0, (uint32_t)row->outcome, row->weight};
}

static dn_target sampled_target_of(const dn_model *model, const dn_store_entry *row) {
    dn_target target = target_of(model, row);
    target.weight = fminf(target.weight * dn_entry_multiplicity(row), DN_MAX_WEIGHT);
    return target;
}

/* In the units of model->delays. */
static double delay_of(const dn_model *model, const dn_store_entry *row) {
    return model->silence ? dn_clock_age(&model->clock, row) : (double)(model->seen - row->number);
}

/* Learning and leaving. */

/* These two need the row in the context. */
static void learn_row(dn_model *model, dn_context *context, dn_store_entry *row) {
    const dn_target target = sampled_target_of(model, row);
    row->flags |= DN_LEARNED;
    if (model->silence) {
        /* The age at which a row is learned is normally just past the end of a bin. */
        const size_t bin = dn_delay_bin(&model->delays, 0.99 * delay_of(model, row));
        dn_silence_learn(model->silence, &model->delays, context, bin, dn_entry_multiplicity(row),
                         target.label != 0);
    } else {
        dn_model_score(model, context, target);
    }
    dn_model_teach(model, context, target, false);
}

static void learn_and_release(dn_model *model, dn_context *context, dn_store_entry *row) {
    learn_row(model, context, row);
    if (!model->clock.timeout) dn_waiting_finish(&model->waiting, row);
}

static bool has_turn(const dn_model *model, const dn_store_entry *row) {
    if (dn_delays_are_unknown(&model->delays)) return row->flags & DN_REPORTED;
    return delay_of(model, row) >= dn_delays_turn(&model->delays);
}

/* Without a default label, a row whose turn passes in silence is learned when its label comes. */
static void take_turn(dn_model *model, dn_context *context, dn_store_entry *row) {
    dn_waiting_pass(&model->waiting);
    if (row->flags & DN_LEARNED || !(model->silence || row->flags & DN_REPORTED)) return;
    restore(model, context, row, true);
    learn_and_release(model, context, row);
}

static bool has_timed_out(const dn_model *model, const dn_store_entry *row) {
    return model->clock.timeout && dn_clock_age(&model->clock, row) >= model->clock.timeout;
}

/* A row that expires under a default label is dropped whatever it has heard, since keeping only the
 * reported ones would bias the learner. */
static void leave(dn_model *model, dn_context *context, dn_store_entry *row) {
    const bool timed_out = has_timed_out(model, row), is_reported = row->flags & DN_REPORTED;
    const bool has_label = model->silence ? timed_out : is_reported;
    model->counts.timed_out += timed_out && !is_reported;
    model->counts.expired += !has_label && !(row->flags & DN_LEARNED);
    if (has_label && (model->silence || !(row->flags & DN_LEARNED))) {
        restore(model, context, row, row->delay_bin || !(row->flags & DN_LEARNED));
        const dn_target target = sampled_target_of(model, row);
        if (model->silence) dn_model_score(model, context, target);
        if (model->silence && row->delay_bin)
            dn_silence_time_out(model->silence, &context->row, context->shape.features,
                                row->delay_bin, dn_entry_multiplicity(row));
        if (!(row->flags & DN_LEARNED)) learn_row(model, context, row);
    }
    dn_waiting_finish(&model->waiting, row);
}

static bool must_leave(const dn_model *model, const dn_store_entry *row) {
    return has_timed_out(model, row) || model->seen - row->number > model->most_age ||
           dn_clock_strands(&model->clock, row);
}

/* Gives whether more may be due. */
static bool do_due_work(dn_model *model, dn_context *context, size_t most_rows) {
    for (; most_rows; most_rows--) {
        dn_store_entry *row = model->waiting.next_in_turn;
        if (row && has_turn(model, row))
            take_turn(model, context, row);
        else if (model->waiting.rows && must_leave(model, row = dn_waiting_oldest(&model->waiting)))
            leave(model, context, row);
        else
            return false;
    }
    return true;
}

/* A surge is news, so the estimates go by the newest row's time as far as that is plausible. */
static void update_estimates(dn_model *model) {
    const dn_clock *clock = &model->clock;
    const double lead = clock->latest - clock->now;
    const double now = lead > 0.0 && lead < 2.0 * model->delays.wait ? clock->latest : clock->now;
    if (model->silence)
        dn_silence_update(model->silence, &model->delays, model->learner, now, model->learned);
    else
        dn_ordering_update(&model->delays, model->seen);
}

static void set_arrival(dn_model *model, const dn_clock_row *timed, double arrival) {
    dn_store_entry *row = dn_waiting_find_recent(&model->waiting, timed->key, timed->number);
    if (row) row->arrival = arrival;
}

void dn_model_end_row(dn_model *model, dn_context *context, dn_key key) {
    double arrival;
    const dn_clock_row *moved =
        dn_clock_tick(&model->clock, context->time, key, model->seen, &arrival);
    if (moved) set_arrival(model, moved, arrival);
    model->learner->now = dn_clock_recent_time(&model->clock);
    if (model->waiting.rows) do_due_work(model, context, DUE_PER_CALL);
    if (model->silence) update_estimates(model);
}

bool dn_model_advance(dn_model *model, dn_context *context, dn_time time, size_t most_rows) {
    dn_clock *clock = &model->clock;
    /* No later rows may come to correct a wrong time among the newest, so this time must. */
    for (const dn_clock_row *row = clock->rows; row < clock->rows + DN_CLOCK_ROWS; row++)
        if (row->number > clock->confirmed && row->time - time.seconds > clock->timeout)
            set_arrival(model, row, time.seconds);
    dn_clock_set(clock, time, model->seen);
    model->learner->now = dn_clock_recent_time(&model->clock);
    model->changes++;
    const bool more_is_due = do_due_work(model, context, most_rows);
    if (!more_is_due) update_estimates(model);
    return more_is_due;
}

/* Labels. */

static bool is_before_row(const dn_model *model, double time, const dn_store_entry *row,
                          double skew) {
    if (row->flags & DN_REUSED) skew = 0.0;
    if (model->clock.timeout) skew = fmin(skew, model->clock.timeout);
    return !isnan(row->time) && time < fmin(row->time, row->arrival) - skew;
}

/* Whether a label belongs to a waiting row: it is neither for an earlier row of that key, nor past
 * the time-out, nor older than a label that the row already has. */
static bool is_for_row(const dn_model *model, const dn_store_entry *row, double time) {
    if (!dn_is_row(row) || is_before_row(model, time, row, LABEL_SKEW)) return false;
    if (row->flags & DN_REPORTED && (float)(time - row->time) < row->reported_after) return false;
    const double age =
        isnan(time) ? dn_clock_age(&model->clock, row) : time - fmax(row->time, row->arrival);
    return !model->clock.timeout || age <= model->clock.timeout;
}

bool dn_model_awaits(const dn_model *model, dn_key key, dn_time time) {
    return is_for_row(model, dn_waiting_find(&model->waiting, key), time.seconds);
}

/* The group of model->delays that a label counts in, and by how much. The context holds the row. */
static size_t group_of(const dn_model *model, const dn_context *context, double outcome,
                       float *amount) {
    *amount = 1.0f;
    if (model->learner->task == DN_CLASSIFY) return (size_t)outcome;
    const double excess =
        outcome - (model->silence ? model->silence->default_value : dn_model_value(context));
    if (model->silence) *amount = dn_delays_limit(&model->delays, fabs(excess));
    return excess > 0.0 ? DN_ABOVE : DN_BELOW;
}

/* Under a default label, only the labels that change what a row would be learned as are counted.
 * The clock stands still while no rows come, so a label's own time may show a longer delay. */
static void count_delay(dn_model *model, const dn_context *context, dn_store_entry *row,
                        double outcome, double time) {
    const double delay = fmax(delay_of(model, row), model->silence ? time - row->arrival : 0.0);
    const size_t bin = dn_delay_bin(&model->delays, delay);
    const float rows = dn_entry_multiplicity(row);
    float amount;
    if (row->flags & DN_REPORTED) {
        const size_t group = group_of(model, context, row->outcome, &amount);
        dn_delays_correct(&model->delays, bin, rows, group, amount);
    } else if (model->silence && outcome == model->silence->default_value) {
        return;
    }
    const size_t group = group_of(model, context, outcome, &amount);
    dn_delays_add(&model->delays, delay, rows, group, amount);
    if (model->silence && group)
        dn_silence_report(model->silence, &model->delays, row->arrival, delay, rows);
    row->delay_bin = (uint8_t)dn_max(bin, 1);
}

static void take_label(dn_model *model, dn_context *context, dn_store_entry *row, double outcome,
                       float weight, double time) {
    dn_learner *learner = model->learner;
    restore(model, context, row, true);
    count_delay(model, context, row, outcome, time);
    model->counts.corrected += row->flags & DN_REPORTED;
    dn_waiting_report(&model->waiting, row, context->row.delay);
    row->outcome = outcome;
    row->weight = weight;
    row->reported_after = (float)(time - row->time);
    if (learner->methods->report && weight > 0.0f)
        learner->methods->report(learner, &context->row, target_of(model, row));
    if ((row->flags & (DN_PASSED | DN_LEARNED)) == DN_PASSED) {
        /* While rows are held, one whose turn passed before that began is held too. */
        const dn_delays *delays = &model->delays;
        const double halted = delays->is_halted ? (double)(model->seen - delays->faded_at) : 0.0;
        if (delay_of(model, row) < delays->hold + halted)
            dn_waiting_recall(&model->waiting, row);
        else
            learn_and_release(model, context, row);
    }
    update_estimates(model);
}

/* Keeps a label whose row may be yet to come. If the key was used before, the label must show by
 * its time that it is not one more delivery for that use. */
static void keep_early_label(dn_model *model, const dn_store_entry *earlier, dn_store_entry label) {
    if (earlier && earlier->flags & DN_EARLY) {
        if (label.time < earlier->time) return;
        label.flags |= earlier->flags & DN_REUSED;
    } else if (earlier) {
        const float after = (float)(label.time - earlier->time);
        if (dn_is_row(earlier) || !(after > 0.0f) || after <= earlier->reported_after) return;
        label.flags |= DN_REUSED;
    }
    dn_waiting_note(&model->waiting, label);
}

bool dn_model_reveal(dn_model *model, dn_context *context, dn_key key, dn_target target,
                     dn_time time) {
    const bool classifies = model->learner->task == DN_CLASSIFY;
    const double outcome = classifies ? (int32_t)target.label : target.value;
    dn_store_entry *row = dn_waiting_find(&model->waiting, key);
    const bool has_row = is_for_row(model, row, time.seconds);
    const bool is_repeat = has_row && row->flags & DN_REPORTED && row->outcome == outcome;
    const bool is_taken = has_row && !is_repeat;
    if (is_repeat)
        row->reported_after = fmaxf(row->reported_after, (float)(time.seconds - row->time));
    model->counts.unknown += !is_taken;
    if (is_taken)
        take_label(model, context, row, outcome, target.weight, time.seconds);
    else
        keep_early_label(model, row,
                         (dn_store_entry){.key = key,
                                          .number = model->seen,
                                          .time = time.seconds,
                                          .outcome = outcome,
                                          .weight = target.weight,
                                          .flags = DN_EARLY | DN_REPORTED});
    /* Under a default label nothing falls due here, and the next call may bring another report. */
    if (!model->silence) do_due_work(model, context, DUE_PER_CALL);
    return is_taken;
}

/* The label that is kept for a row of this key and time, or NULL. */
static const dn_store_entry *early_label(const dn_model *model, const dn_store_entry *note,
                                         double time) {
    if (!note || !(note->flags & DN_EARLY)) return NULL;
    const dn_store_entry row = {.time = time, .arrival = time, .flags = note->flags};
    return is_before_row(model, note->time, &row, EARLY_LABEL_SKEW) ? NULL : note;
}

static int32_t class_of(const dn_model *model, const dn_store_entry *note) {
    if (model->learner->task == DN_REGRESS) return model->learner->classes ? 0 : -1;
    return (int32_t)note->outcome;
}

int32_t dn_model_early_class(const dn_model *model, dn_key key, dn_time time) {
    const dn_store_entry *note = dn_waiting_find(&model->waiting, key);
    return early_label(model, note, time.seconds) ? class_of(model, note) : 0;
}

void dn_model_set_early_class(dn_model *model, dn_key key, uint32_t label) {
    if (model->learner->task == DN_CLASSIFY) dn_waiting_find(&model->waiting, key)->outcome = label;
}

/* Rows. */

/* It leaves out missing values, so that it stays the same as the model gains columns. */
static uint32_t fingerprint_of(const dn_encoded *row, size_t features) {
    uint64_t sum = 0, bits;
    for (size_t i = 0; i < features; i++) {
        memcpy(&bits, &row->raw[i], sizeof bits);
        if (!isnan(row->raw[i])) sum += (bits ^ bits >> 32) * (DN_HASH_MULTIPLIER + 2 * i);
    }
    for (size_t i = 0; i < row->token_count; i++)
        sum += row->tokens[i].hash;
    return (uint32_t)dn_scramble(sum);
}

static bool is_duplicate(const dn_model *model, const dn_store_entry *earlier,
                         const dn_store_entry *row) {
    if (!earlier) return false;
    const bool is_same = !(earlier->flags & DN_EARLY) && earlier->fingerprint == row->fingerprint;
    if (isnan(row->time))
        return is_same && isnan(earlier->time) && dn_is_row(earlier) &&
               !(earlier->flags & DN_REPORTED);
    return (is_same && earlier->time == row->time) || dn_waiting_had_earlier(&model->waiting, row);
}

/* A silent row whose key is used again can hear no label, so it goes. But under a default label it
 * stays, unless the new row has the same time and so is an amended copy: dropping the silent rows
 * and keeping the reported ones would bias the learner. */
static bool is_replaced(const dn_model *model, const dn_store_entry *earlier,
                        const dn_store_entry *row) {
    if (!dn_is_row(earlier) || earlier->flags & (DN_REPORTED | DN_LEARNED)) return false;
    return !model->silence || earlier->time == row->time;
}

dn_status dn_model_observe(dn_model *model, dn_context *context, dn_key key) {
    dn_waiting *waiting = &model->waiting;
    const dn_clock *clock = &model->clock;
    const double time = context->time.seconds,
                 present = isnan(clock->now) ? clock->latest : clock->now;
    dn_store_entry *earlier = dn_waiting_find(waiting, key);
    const dn_store_entry before = earlier ? *earlier : (dn_store_entry){.flags = DN_EARLY};
    const dn_store_entry header = {
        .key = key,
        .number = model->seen + 1,
        .time = time,
        .arrival = isnan(time) ? present : time,
        .reported_after = NAN,
        .fingerprint = fingerprint_of(&context->presented, model->learner->features),
        .flags = before.flags & DN_EARLY ? before.flags & DN_REUSED : DN_REUSED,
    };
    if (is_duplicate(model, earlier, &header)) {
        model->counts.duplicates++;
        return DN_OK;
    }
    const bool meets_label = early_label(model, earlier, time) && class_of(model, earlier) >= 0;
    dn_store_entry *row = dn_waiting_add(waiting, &header, context);
    if (!row) return DN_NO_MEMORY;
    if (model->silence) dn_silence_observe(model->silence, model->learner, context);
    dn_model_pass_row(model, context);
    if (is_replaced(model, earlier, &header)) {
        model->counts.replaced++;
        dn_waiting_finish(waiting, earlier);
    }
    if (meets_label && is_for_row(model, row, before.time)) {
        model->counts.early++;
        take_label(model, context, row, before.outcome, before.weight, before.time);
    }
    if (isnan(time) && clock->timeout) model->clock.untimed_rows++;
    dn_model_end_row(model, context, key);
    dn_waiting_tidy(waiting, model->seen);
    return DN_OK;
}

bool dn_model_discard(dn_model *model, dn_key key) {
    dn_store_entry *row = dn_waiting_find(&model->waiting, key);
    if (!dn_is_row(row)) return false;
    model->counts.discarded++;
    dn_waiting_finish(&model->waiting, row);
    return true;
}
