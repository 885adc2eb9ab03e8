/* Making, growing and saving the sparse member. */
#include "pool/sparse/sparse.h"

#include <math.h>

#define FIRST_WEIGHT 0.3f /* the most that a weight of the network starts from 0 */
#define SMALL_BUDGET 2e6  /* below this many bytes, few pairs are on trial at once */

/* Classes past this many would need a third digit. */
enum { MOST_CLASSES = DN_OWN_OUTPUTS * (DN_MOST_OUTPUTS - DN_OWN_OUTPUTS - 4) };

/* A regressor's dense members get the mean target of the row's category in this many fields. */
enum { MOST_CATEGORY_MEANS = 16 };

static size_t first_output(const dn_part *member, size_t classes) {
    return member->pool->settings.task == DN_CLASSIFY && classes <= 2;
}

static size_t outputs_end(const dn_part *member, size_t classes) {
    if (classes <= 2) return first_output(member, classes) + 1;
    return classes <= DN_OWN_OUTPUTS ? classes : DN_OWN_OUTPUTS + (classes - 1) / DN_OWN_OUTPUTS;
}

/* More outputs mean copying the table, so its room comes in steps. */
static size_t outputs_room(const dn_part *member, size_t classes) {
    const size_t end = outputs_end(member, classes), step = end <= 16 ? 4 : 16;
    return classes <= 2 ? end : (end + step - 1) / step * step;
}

static bool init(dn_part *member) {
    dn_sparse *self = (dn_sparse *)member;
    const bool has_classes = member->pool->settings.task == DN_CLASSIFY;
    member->row_floats = member->field_floats = DN_STATISTICS;
    member->corrections = has_classes ? DN_TIME_SCALES - 1 : 0;
    member->columns = DN_SPARSE_FASTER_SCALES + member->corrections;
    member->output = DN_LOGIT;
    member->is_baseline = has_classes;
    member->viewed_inputs = member->most_inputs = has_classes ? 0 : MOST_CATEGORY_MEANS;
    const double budget = member->pool->settings.max_bytes;
    self->pairs.trial_count = budget && budget < SMALL_BUDGET ? 2 : DN_MOST_TRIALS;
    if (!dn_pool_uses(member->pool, DN_POOL_PAIRS)) self->pairs.trial_count = 0;
    self->readout_energy = self->noise = self->repeats = 1.0f;
    for (size_t i = 0; i < DN_MOST_MEANS; i++)
        self->shares[i] = 0.5f;
    return true;
}

static bool is_needed(const dn_part *member, dn_shape shape) {
    (void)member;
    return shape.fields;
}

static size_t count_inputs(const dn_part *member, dn_shape shape) {
    return dn_min(shape.fields, member->most_inputs);
}

static size_t source_count(const dn_sparse *self) {
    return self->end ? dn_source_count(self->field_count, self->column_count) : 0;
}

static void move(dn_part *member, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_sparse *self = (dn_sparse *)member;
    const dn_shape room = storage->room;
    DN_MOVE(storage, self->priors, dn_source_count(room.fields, room.features), source_count(self));
    DN_MOVE(storage, self->pairs.trials, self->pairs.trial_count,
            self->end ? self->pairs.trial_count : 0);
    DN_MOVE(storage, self->fields, room.fields, self->field_count);
    DN_MOVE(storage, self->columns, dn_min(room.features, DN_SPARSE_COLUMNS), self->column_count);
    DN_MOVE(storage, self->readouts, outputs_room(member, room.classes), self->end);
}

static void make_workspace(const dn_part *member, void *pointer, dn_storage *storage) {
    dn_sparse_workspace *workspace = pointer;
    DN_TAKE(storage, workspace->terms.block, dn_terms_room(storage->room.features));
    DN_TAKE(storage, workspace->outputs, outputs_room(member, storage->room.classes));
}

static void draw(float *weights, dn_random *random) {
    for (size_t i = 0; i < DN_EMBEDDING; i++)
        weights[i] = FIRST_WEIGHT * (2.0f * dn_random_uniform(random) - 1.0f);
}

static void start(dn_sparse *self, dn_input *inputs, size_t input_count) {
    for (size_t i = 0; i < input_count; i++) {
        draw(inputs[i].weights, &self->random);
        inputs[i].energy = 1.0f;
    }
}

static double table_budget(const dn_part *member, double budget) {
    return fmin(budget, member->pool->settings.max_bytes ? 0.98 * DN_MAX_MODEL_BYTES
                                                         : DN_TABLE_DEFAULT_BYTES);
}

static double table_bytes(const dn_part *member, dn_shape shape, double budget) {
    if (shape.classes > MOST_CLASSES) return 2 * DN_MAX_MODEL_BYTES;
    return dn_table_budgeted(first_output(member, shape.classes),
                             outputs_room(member, shape.classes), table_budget(member, budget));
}

static void grow(dn_part *member, dn_shape before, dn_shape after) {
    (void)before;
    dn_sparse *self = (dn_sparse *)member;
    const size_t sources = source_count(self);
    if (!self->end) { /* not in `init`, since the seed may have been loaded after that */
        self->random = dn_random_seeded(~member->pool->settings.seed);
        start(self, self->whole_row.of, DN_STATISTICS);
        start(self, &self->bias, 1);
    }
    for (; self->field_count < after.fields; self->field_count++)
        start(self, self->fields[self->field_count].of, DN_STATISTICS);
    const size_t columns = dn_min(member->pool->row_columns, DN_SPARSE_COLUMNS);
    for (; self->column_count < columns; self->column_count++)
        start(self, &self->columns[self->column_count], 1);
    for (size_t i = sources; i < dn_source_count(after.fields, columns); i++)
        self->priors[i] = DN_FIRST_PRIOR;
    for (; self->end < outputs_end(member, after.classes); self->end++) {
        draw(self->readouts[self->end].units, &self->random);
        draw(self->readouts[self->end].products, &self->random);
    }
    self->first = first_output(member, after.classes);
    dn_table_reshape(&self->table, self->first, outputs_room(member, after.classes),
                     table_budget(member, member->table_budget));
}

static double held_bytes(const dn_part *member) {
    return dn_table_bytes(&((const dn_sparse *)member)->table);
}

static bool holds(const dn_part *member, uint64_t hash) {
    return dn_table_find(&((const dn_sparse *)member)->table, hash);
}

static void release(dn_part *member) {
    dn_table_release(&((dn_sparse *)member)->table);
}

static void forget(dn_part *member, uint64_t hash) {
    dn_table_forget(&((dn_sparse *)member)->table, hash);
}

static void predict(const dn_part *member, const dn_pass *pass, void *workspace) {
    dn_sparse_kernels_active()->prepare(member, pass, workspace);
    for (size_t field = 0; field < member->inputs; field++)
        dn_set_input(member, pass->row, field,
                     dn_sparse_statistics(member, pass->row, field)[DN_STATISTIC_MEANS]);
}

static bool learn(dn_part *member, const dn_pass *pass, const dn_update *update, void *workspace) {
    dn_sparse_kernels_active()->learn(member, pass, update, workspace);
    return ((const dn_sparse *)member)->drifted_at == member->pool->updates + 1;
}

static void serialise_weights(const char *name, float *weights, dn_state *state) {
    dn_state_within(state, name, weights, DN_EMBEDDING, -DN_WEIGHT_LIMIT, DN_WEIGHT_LIMIT);
}

static void serialise_inputs(dn_input *inputs, size_t input_count, dn_state *state) {
    for (dn_input *input = inputs; input < inputs + input_count; input++) {
        serialise_weights("input_weights", input->weights, state);
        dn_state_within(state, "input_energies", &input->energy, 1, 0.5f, DN_ENERGY_LIMIT);
    }
}

static void serialise(dn_part *member, dn_state *state) {
    dn_sparse *self = (dn_sparse *)member;
    dn_state_capacity(state, "embedding", DN_EMBEDDING);
    dn_state_capacity(state, "time_scales", DN_TIME_SCALES);
    dn_state_capacity(state, "outputs", self->end);
    dn_state_u64(state, "random", &self->random.state);
    dn_priors_serialise(self->priors, source_count(self), state);
    dn_state_enter(state, "pairs");
    dn_pairs_serialise(&self->pairs, source_count(self), state);
    dn_state_leave(state);
    serialise_inputs(&self->bias, 1, state);
    serialise_inputs(self->columns, self->column_count, state);
    serialise_inputs(self->whole_row.of, DN_STATISTICS, state);
    for (size_t i = 0; i < self->field_count; i++)
        serialise_inputs(self->fields[i].of, DN_STATISTICS, state);
    for (dn_readout *at = self->readouts; at < self->readouts + self->end; at++) {
        serialise_weights("unit_readouts", at->units, state);
        serialise_weights("product_readouts", at->products, state);
    }
    dn_state_within(state, "readout_energy", &self->readout_energy, 1, 0.5f, DN_ENERGY_LIMIT);
    dn_state_within(state, "repeats", &self->repeats, 1, 0.0f, 1.0f);
    dn_state_within(state, "evidence", &self->evidence, 1, 0.0f, 1e3f);
    dn_state_u64(state, "drifted_at", &self->drifted_at);
    dn_state_require(state, self->drifted_at <= member->pool->updates);
    dn_state_within(state, "shares", self->shares, DN_MOST_MEANS, 0.0f, 1.0f);
    dn_state_within(state, "noise", &self->noise, 1, 0.0f, 2 * DN_HUBER_BEND * DN_HUBER_BEND);
    dn_state_enter(state, "table");
    dn_table_serialise(&self->table, self->end, state);
    dn_state_leave(state);
}

static const dn_table_calls table_calls = {
    .share = 1.0,
    .most_bytes = table_bytes,
    .held_bytes = held_bytes,
    .holds = holds,
    .forget = forget,
    .release = release,
};

const dn_member_kind dn_sparse_model = {
    .part = {.name = "sparse",
             .tasks = DN_ALL_TASKS,
             .size = sizeof(dn_sparse),
             .workspace_size = sizeof(dn_sparse_workspace),
             .init = init,
             .is_needed = is_needed,
             .count_inputs = count_inputs,
             .move = move,
             .grow = grow,
             .make_workspace = make_workspace,
             .serialise = serialise,
             .table = &table_calls},
    .predict = predict,
    .learn = learn,
};
