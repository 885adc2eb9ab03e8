/* A row's way through the sparse member. `count` is the number of outputs in use: it is passed
 * along so that the usual case of one compiles to code of its own. */
#include "pool/sparse/embedding.h"
#include "pool/sparse/linear.h"

#define SHARE_ROWS 1000.0f
#define REPEAT_ROWS 256.0f
#define RARE_REPEATS 0.02f
/* A term earns an embedding at this count, and at one more for each so many that were given out. */
#define FREQUENT 3.0f
#define EMBEDDINGS_PER_COUNT 16384.0f
#define ALARM 10.0f
#define TOLERANCE 1.3f  /* squared errors may be this many times the expected ones, */
#define ALLOWANCE 0.03f /* and this much more */
#define NOISE_ROWS 500.0f
#define LEAST_NOISE 1e-3f
#define MOST_NETWORK_WEIGHT 20.0f

/* See `draw_factors`. A residual below the first bar is sampled for the weights of the row's own
 * terms, and one below the second for those that all rows share. A rare class lowers both. */
#define OWN_BAR 0.1f
#define SHARED_BAR 1.0f
#define LEAST_CHANCE (1.0f / 32)
#define NUMBER_RESIDUAL 0.5f /* what any of a regressor's counts as */

enum { SAMPLED_ROWS = 16 };
/* The bars rise from 0 to their full height between these counts of labels. */
enum { SAMPLING_FROM = 2048, FULL_SAMPLING_FROM = 16384 };

/* A rare class is learned from its own few labels, so effects must last for as many of those as
 * they would if it were a tenth of the rows. The root is ten times the share of that class. */
DN_INLINE float pace_of(const dn_sparse *self) {
    if (self->member.pool->settings.task != DN_CLASSIFY) return 1.0f;
    return dn_clamp(__builtin_sqrtf(self->member.pool->doubt_unit / DN_RARE_UNIT), 0.005f, 1.0f);
}

DN_INLINE linear_model linear_of(const dn_sparse *self) {
    const uint64_t updates = self->member.pool->updates, since = updates - self->drifted_at;
    return (linear_model){&self->table, self->priors, (uint32_t)updates,
                          since < UINT32_MAX ? (uint32_t)since : UINT32_MAX, pace_of(self)};
}

/* Whether the whole row gets a term. A row of one value has that term already. Where rows hardly
 * ever repeat, a term for each would flood the table, so only a sample is kept to notice a change.
 */
DN_INLINE bool has_row_term(const dn_sparse *self, const dn_terms *terms) {
    return terms->row_values > 1 && dn_pool_uses(self->member.pool, DN_POOL_ROW_TERM) &&
           (self->repeats > RARE_REPEATS || terms->row_hash % SAMPLED_ROWS == 0);
}

DN_INLINE void start_pass(const dn_sparse *self, dn_sparse_workspace *work) {
    const dn_pool_base *pool = self->member.pool;
    work->terms.columns = dn_pool_uses(pool, DN_POOL_NUMBER_TERMS) ? self->column_count : 0;
    work->terms.time_columns = pool->learner.time_columns;
}

/* Lists the row's first or next block with the terms that this model adds, and finds the slots. */
static void list_block(const dn_sparse *self, const dn_row *row, bool first,
                       dn_sparse_workspace *work) {
    dn_terms *terms = &work->terms;
    dn_terms_list(terms, row, first);
    if (first) dn_pairs_add_terms(&self->pairs, terms, &work->places);
    if (terms->is_last && has_row_term(self, terms))
        terms->block[terms->count++] = dn_term_of_row(terms, row);
    dn_terms_find(terms->block, terms->count, &self->table);
}

DN_INLINE void go_forward(const dn_sparse *self, const dn_row *row, size_t count,
                          bool lacks_statistics, dn_sparse_workspace *work) {
    dn_terms *terms = &work->terms;
    memset(work->outputs, 0, count * sizeof *work->outputs);
    for (bool first = true; first || !terms->is_last; first = false) {
        list_block(self, row, first, work);
        linear_add(linear_of(self), terms->block, terms->count, count, work->outputs);
        network_add_block(work);
        if (lacks_statistics) write_statistics(self, row, terms, count);
    }
    network_finish(self, row, count, work);
}

/* The output of a class's high digit. Digit 0 has none, as it has a score of 0. */
DN_INLINE size_t high_output(size_t class) {
    return DN_OWN_OUTPUTS - 1 + class / DN_OWN_OUTPUTS;
}

DN_INLINE void prepare_for(const dn_sparse *self, const dn_row *row, size_t count,
                           dn_sparse_workspace *work) {
    const dn_part *member = &self->member;
    const dn_pool_base *pool = member->pool;
    go_forward(self, row, count, true, work);

    const float heard = dn_pool_uses(pool, DN_POOL_EMBEDDINGS);
    for (size_t c = self->first; c < pool->shape.classes; c++) {
        const dn_sparse_output *output = &work->outputs[c % DN_OWN_OUTPUTS - self->first];
        quad parts = linear_parts(output, pool->settings.task);
        float network = output->network;
        if (c >= DN_OWN_OUTPUTS) {
            parts += linear_parts(&work->outputs[high_output(c)], DN_CLASSIFY);
            network += work->outputs[high_output(c)].network;
        }
        /* The row lies `lag` labels ahead of those learned, and effects fade meanwhile. */
        if (pool->lag) parts /= 1.0f + DRIFT_RATES * (pace_of(self) * pool->lag);
        float *columns = dn_columns(member, row) + c * dn_class_stride(member);
        columns[DN_SPARSE_LINEAR] = quad_sum(parts);
        columns[DN_SPARSE_NETWORK] = heard * network;
        for (size_t i = 0; i < member->corrections; i++)
            columns[DN_SPARSE_FASTER_SCALES + i] = parts[i + 1];
    }
}

static void prepare(const dn_part *member, const dn_pass *pass, void *workspace) {
    const dn_sparse *self = (const dn_sparse *)member;
    start_pass(self, workspace);
    if (self->end - self->first == 1)
        prepare_for(self, pass->row, 1, workspace);
    else
        prepare_for(self, pass->row, self->end - self->first, workspace);
}

/* Turns the outputs' scores into probabilities, digit by digit. */
DN_INLINE void to_probabilities(float *scores, size_t count) {
    if (count == 1) {
        scores[0] = logistic(scores[0]);
        return;
    }
    if (count > DN_OWN_OUTPUTS) {
        scores[count] = 0.0f;
        softmax(scores + DN_OWN_OUTPUTS, count + 1 - DN_OWN_OUTPUTS);
    }
    softmax(scores, dn_min(count, DN_OWN_OUTPUTS));
}

/* What is the same for every term of one update. */
typedef struct step {
    float own, shared; /* see `draw_factors` */
    deltas deltas;
    float surprises[DN_MOST_MEANS]; /* how the outcome differs from the usual one */
    float residual; /* the linear model's, for the trials of pairs; one sum for all outputs */
} step;

/* A mature model learns a row with a chance that follows its residual, and the row then also weighs
 * for those passed over, which keeps the gradient unbiased. Weights that all rows share need fewer
 * rows than those of single terms. Sets `own` to the factor on the row's weight, and `shared` to a
 * further factor for the shared weights. Either is 0 if the row is passed over. */
DN_INLINE void draw_factors(dn_sparse *self, float residual, step *step) {
    const uint64_t updates = self->member.pool->updates;
    step->own = step->shared = 1.0f;
    if (updates <= SAMPLING_FROM) return;
    const float height = pace_of(self) * dn_at_most((float)(int64_t)(updates - SAMPLING_FROM) /
                                                        (FULL_SAMPLING_FROM - SAMPLING_FROM),
                                                    1.0f);
    const float own = dn_clamp(residual / (OWN_BAR * height), LEAST_CHANCE, 1.0f);
    const float shared = dn_clamp(residual / (SHARED_BAR * height), LEAST_CHANCE, 1.0f);
    const float draw = dn_random_uniform(&self->random);
    step->own = draw < own ? 1.0f / own : 0.0f;
    step->shared = draw < shared ? own / shared : 0.0f;
}

/* The probability that an output should have given. */
DN_INLINE float truth_of(const dn_sparse *self, size_t i, size_t label) {
    return self->first + i == (i < DN_OWN_OUTPUTS ? label % DN_OWN_OUTPUTS : high_output(label));
}

/* These two write how each output is to move, and fill in the step but for its deltas. They return
 * how far the squared error passed what the model itself expected. */
DN_INLINE float plan_for_class(dn_sparse *self, const dn_update *update, size_t count,
                               dn_sparse_output *outputs, step *step) {
    const size_t label = update->outcome.label;
    float linear[DN_MOST_OUTPUTS], network[DN_MOST_OUTPUTS];
    if (!count) __builtin_unreachable();
    for (size_t i = 0; i < count; i++) {
        linear[i] = quad_sum(linear_parts(&outputs[i], DN_CLASSIFY));
        network[i] = outputs[i].network;
    }
    to_probabilities(linear, count);
    to_probabilities(network, count);
    float excess = 0.0f, largest = 0.0f;
    for (size_t i = 0; i < count; i++) {
        const float truth = truth_of(self, i, label);
        largest = dn_at_least(largest, __builtin_fabsf(truth - linear[i]));
        largest = dn_at_least(largest, __builtin_fabsf(truth - network[i]));
    }
    draw_factors(self, largest, step);
    const float weight = step->own * update->weight;
    const float rate = 1.0f / dn_at_most((float)self->member.pool->updates + 3.0f, SHARE_ROWS);
    for (size_t i = 0; i < count; i++) {
        const size_t output = self->first + i;
        const float truth = truth_of(self, i, label);
        const float curvature =
            dn_at_least(linear[i] * (1.0f - linear[i]), LEAST_CURVATURE * (1.0f / (float)count));
        linear_plan(&outputs[i], weight * (truth - linear[i]), weight * curvature);
        outputs[i].residual =
            step->own * dn_at_most(update->weight, MOST_NETWORK_WEIGHT) * (truth - network[i]);
        excess +=
            (truth - linear[i]) * (truth - linear[i]) - TOLERANCE * linear[i] * (1.0f - linear[i]);
        step->residual += (i % 2 ? -weight : weight) * (truth - linear[i]);
        if (output >= DN_MOST_MEANS) continue;
        const float share = self->shares[output];
        step->surprises[i] = (truth - share) / __builtin_sqrtf(share * (1.0f - share) + 0.02f);
        self->shares[output] = dn_clamp(share + rate * (truth - share), 1e-6f, 1.0f);
    }
    return count > 1 ? 0.5f * excess : excess;
}

DN_INLINE float plan_for_number(dn_sparse *self, const dn_update *update, dn_sparse_output *output,
                                step *step) {
    const float linear = quad_sum(linear_parts(output, DN_REGRESS));
    const float error = dn_loss_residual(DN_REGRESS, update->outcome, 0, linear);
    const float rate = 1.0f / dn_at_most((float)self->member.pool->updates + 2.0f, NOISE_ROWS);
    self->noise = dn_at_least(self->noise + rate * (error * error - self->noise), LEAST_NOISE);
    draw_factors(self, NUMBER_RESIDUAL, step);
    const float precision = update->weight / self->noise;
    linear_plan(output, precision * error, precision);
    output->residual = dn_at_most(update->weight, MOST_NETWORK_WEIGHT) *
                       dn_loss_residual(DN_REGRESS, update->outcome, 0, output->network);
    step->residual = 0.5f * update->weight * error / __builtin_sqrtf(self->noise);
    step->surprises[0] = dn_loss_residual(DN_REGRESS, update->outcome, 0, 0.0f);
    return dn_at_most(error * error / self->noise, 10.0f) / 16.0f - 0.15f;
}

/* A cumulative sum of errors that the model did not expect. New terms alone raise no alarm, since
 * it knows that it is unsure of them. */
DN_INLINE void watch_for_drift(dn_sparse *self, float excess) {
    self->evidence = dn_at_least(self->evidence + excess - ALLOWANCE, 0.0f);
    if (self->evidence <= ALARM) return;
    self->evidence = 0.0f;
    self->drifted_at = self->member.pool->updates + 1;
}

/* New embeddings and new terms come last, since each may take the place of another. */
DN_INLINE void learn_block(dn_sparse *self, dn_sparse_workspace *work, size_t count,
                           const step *step) {
    const linear_model model = linear_of(self);
    dn_term *const first = work->terms.block, *const end = first + work->terms.count;
    if (first < end && end[-1].source == DN_SOURCE_WHOLE_ROW)
        self->repeats += ((end[-1].slot ? 1.0f : 1e-6f) - self->repeats) * (1.0f / REPEAT_ROWS);
    if (step->own)
        linear_learn(model, first, work->terms.count, count, work->outputs, step->shared);
    const float frequent =
        FREQUENT + (float)(int)((float)self->table.embeddings.count / EMBEDDINGS_PER_COUNT);
    bool lacks_embedding = false, lacks_slot = false;
    for (const dn_term *term = first; term < end; term++) {
        lacks_slot |= !term->slot;
        if (!term->slot) continue;
        if (!step->own) count_use(term->slot);
        if (term->has_statistics) learn_statistics(self, term->slot, count, step->surprises);
        if (!term->embedding)
            lacks_embedding |= term->embedded != 0.0f && term->slot->count >= frequent;
        else if (step->own)
            network_learn_term(term, &step->deltas);
    }
    for (const dn_term *term = first; lacks_embedding && term < end; term++)
        if (term->slot && !term->slot->embedding && term->embedded != 0.0f &&
            term->slot->count >= frequent)
            start_embedding(self, term->slot, model.now);
    for (dn_term *term = first; lacks_slot && term < end; term++)
        if (!term->slot && (step->own || term->has_statistics) &&
            linear_learn_new(model, term, count, work->outputs) && term->has_statistics)
            learn_statistics(self, term->slot, count, step->surprises);
}

DN_INLINE void learn_for(dn_sparse *self, const dn_pass *pass, const dn_update *update,
                         size_t count, dn_sparse_workspace *work) {
    const dn_pool_base *pool = self->member.pool;
    const dn_row *row = pass->row;
    /* The statistics of a compacted row are read again. They still lack its own label. */
    if (!pass->fresh) go_forward(self, row, count, pass->compacted, work);
    step step = {0};
    const float excess = pool->settings.task == DN_CLASSIFY
                             ? plan_for_class(self, update, count, work->outputs, &step)
                             : plan_for_number(self, update, work->outputs, &step);
    if (step.own) step.deltas = network_learn(self, row, count, work, step.shared);

    if (!work->terms.is_first) list_block(self, row, true, work);
    learn_block(self, work, count, &step);
    dn_pairs_learn(&self->pairs, &work->terms, &work->places, step.shared * step.residual,
                   pool->updates, self->priors, &self->random);
    while (!work->terms.is_last) {
        list_block(self, row, false, work);
        learn_block(self, work, count, &step);
    }
    watch_for_drift(self, excess);
}

static void learn(dn_part *member, const dn_pass *pass, const dn_update *update, void *workspace) {
    dn_sparse *self = (dn_sparse *)member;
    start_pass(self, workspace);
    if (self->end - self->first == 1)
        learn_for(self, pass, update, 1, workspace);
    else
        learn_for(self, pass, update, self->end - self->first, workspace);
}

DN_DEFINE_KERNELS(dn_sparse_kernels) = {.prepare = prepare, .learn = learn};
