/* A row's way through the sparse member. `count` is the number of outputs in use: it is passed
 * along so that the usual case of one compiles to code of its own. */
#include "pool/sparse/embedding.h"
#include "pool/sparse/linear.h"

#define SHARE_ROWS 1000.0f
#define REPEAT_ROWS 256.0f
#define ALARM 10.0f
#define TOLERANCE 1.3f  /* squared errors may be this many times the expected ones, */
#define ALLOWANCE 0.03f /* and this much more */
#define NOISE_ROWS 500.0f
#define LEAST_NOISE 1e-3f
#define MOST_NETWORK_WEIGHT 20.0f

DN_INLINE void go_forward(const dn_sparse *self, const dn_row *row, size_t count, bool is_new,
                          dn_sparse_workspace *work) {
    dn_terms *terms = &work->terms;
    memset(work->outputs, 0, count * sizeof *work->outputs);
    for (bool first = true; first || !terms->is_last; first = false) {
        dn_terms_list(terms, self, row, first);
        linear_add_block(self, terms, count, work->outputs);
        network_add_block(work);
        if (is_new) write_statistics(self, terms, count);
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
        float *columns = dn_columns(member, row) + c * dn_class_stride(member);
        columns[DN_SPARSE_LINEAR] = quad_sum(parts);
        columns[DN_SPARSE_NETWORK] = heard * network;
        for (size_t i = 0; i < member->corrections; i++)
            columns[DN_SPARSE_FASTER_SCALES + i] = parts[i + 1];
    }
}

static void prepare(const dn_part *member, const dn_pass *pass, void *workspace) {
    const dn_sparse *self = (const dn_sparse *)member;
    ((dn_sparse_workspace *)workspace)->terms.pass = pass;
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

/* These two write how each output is to move, and how the outcome differs from the usual one. They
 * return how far the squared error passed what the model itself expected. */
DN_INLINE float plan_for_class(dn_sparse *self, const dn_update *update, size_t count,
                               dn_sparse_output *outputs, float *surprises) {
    const size_t label = update->outcome.label;
    float linear[DN_MOST_OUTPUTS], network[DN_MOST_OUTPUTS];
    if (!count) __builtin_unreachable();
    for (size_t i = 0; i < count; i++) {
        linear[i] = quad_sum(linear_parts(&outputs[i], DN_CLASSIFY));
        network[i] = outputs[i].network;
    }
    to_probabilities(linear, count);
    to_probabilities(network, count);
    float excess = 0.0f;
    const float rate = 1.0f / at_most((float)self->member.pool->updates + 3.0f, SHARE_ROWS);
    for (size_t i = 0; i < count; i++) {
        const size_t output = self->first + i;
        const float truth =
            output == (i < DN_OWN_OUTPUTS ? label % DN_OWN_OUTPUTS : high_output(label));
        const float curvature =
            at_least(linear[i] * (1.0f - linear[i]), LEAST_CURVATURE * (1.0f / (float)count));
        linear_plan(&outputs[i], update->weight * (truth - linear[i]), update->weight * curvature);
        outputs[i].residual = at_most(update->weight, MOST_NETWORK_WEIGHT) * (truth - network[i]);
        excess +=
            (truth - linear[i]) * (truth - linear[i]) - TOLERANCE * linear[i] * (1.0f - linear[i]);
        if (output >= DN_MOST_MEANS) continue;
        const float share = self->shares[output];
        surprises[i] = (truth - share) / __builtin_sqrtf(share * (1.0f - share) + 0.02f);
        self->shares[output] = clamp(share + rate * (truth - share), 1e-6f, 1.0f);
    }
    return count > 1 ? 0.5f * excess : excess;
}

DN_INLINE float plan_for_number(dn_sparse *self, const dn_update *update, dn_sparse_output *output,
                                float *surprise) {
    const float linear = quad_sum(linear_parts(output, DN_REGRESS));
    const float error = dn_loss_residual(DN_REGRESS, update->outcome, 0, linear);
    const float rate = 1.0f / at_most((float)self->member.pool->updates + 2.0f, NOISE_ROWS);
    self->noise = at_least(self->noise + rate * (error * error - self->noise), LEAST_NOISE);
    const float precision = update->weight / self->noise;
    linear_plan(output, precision * error, precision);
    output->residual = at_most(update->weight, MOST_NETWORK_WEIGHT) *
                       dn_loss_residual(DN_REGRESS, update->outcome, 0, output->network);
    *surprise = dn_loss_residual(DN_REGRESS, update->outcome, 0, 0.0f);
    return at_most(error * error / self->noise, 10.0f) / 16.0f - 0.15f;
}

/* A cumulative sum of errors that the model did not expect. New terms alone raise no alarm, since
 * it knows that it is unsure of them. */
DN_INLINE void watch_for_drift(dn_sparse *self, float excess) {
    self->evidence = at_least(self->evidence + excess - ALLOWANCE, 0.0f);
    if (self->evidence <= ALARM) return;
    self->evidence = 0.0f;
    self->drifted_at = self->member.pool->updates + 1;
}

/* What is the same for every term of one update. */
typedef struct step {
    deltas deltas;
    float surprises[DN_MOST_MEANS];
    const dn_sparse_output *outputs;
    uint32_t now;
} step;

DN_INLINE quad learn_term(const dn_sparse *self, const dn_term *term, size_t count,
                          const step *step) {
    dn_slot *slot = term->slot;
    const quad gradient = linear_learn_term(self, term, count, step->outputs);
    if (term->embedded != 0.0f) network_learn_term(term, &step->deltas);
    slot->count = at_most(slot->count + 1.0f, DN_COUNT_LIMIT);
    slot->stamp = step->now;
    if (term->statistics) learn_statistics(self, slot, count, step->surprises);
    return gradient;
}

/* New terms come last, since each may take the slot of another. */
DN_INLINE void learn_block(dn_sparse *self, dn_terms *terms, size_t count, const step *step) {
    const bool learns_scales = dn_pool_uses(self->member.pool, DN_POOL_LEARNED_PRIORS);
    dn_term *const end = terms->block + terms->count;
    dn_term *unknown = terms->block; /* they gather at the front */
    quad gradient = {0};
    if (terms->count && end[-1].group == &self->constant.groups[DN_GROUP_WHOLE_ROW])
        self->repeats += ((end[-1].slot ? 1.0f : 1e-6f) - self->repeats) * (1.0f / REPEAT_ROWS);
    for (dn_term *term = terms->block; term < end; term++) {
        if (term->slot)
            gradient += learn_term(self, term, count, step);
        else
            *unknown++ = *term;
        if (term + 1 < end && term[1].group == term->group) continue;
        if (learns_scales) linear_learn_scale(term->group, gradient);
        gradient = (quad){0};
    }
    for (dn_term *term = terms->block; term < unknown; term++) {
        dn_slot *slot = term->slot = dn_table_enter(&self->table, term->hash, step->now);
        if (!slot || slot->count) continue;
        slot->energy = LEAST_EMBEDDING_ENERGY;
        learn_term(self, term, count, step);
        if (term->embedded != 0.0f) start_embedding(slot, &self->random);
    }
}

DN_INLINE void learn_for(dn_sparse *self, const dn_pass *pass, const dn_update *update,
                         size_t count, dn_sparse_workspace *work) {
    if (!pass->fresh) go_forward(self, pass->row, count, pass->compacted, work);
    step step = {.outputs = work->outputs, .now = (uint32_t)self->member.pool->updates};
    const float excess = self->member.pool->settings.task == DN_CLASSIFY
                             ? plan_for_class(self, update, count, work->outputs, step.surprises)
                             : plan_for_number(self, update, work->outputs, step.surprises);
    step.deltas = network_learn(self, pass->row, count, work);

    dn_terms *terms = &work->terms;
    if (!terms->is_first) dn_terms_list(terms, self, pass->row, true);
    for (;;) {
        learn_block(self, terms, count, &step);
        if (terms->is_last) break;
        dn_terms_list(terms, self, pass->row, false);
    }
    watch_for_drift(self, excess);
}

static void learn(dn_part *member, const dn_pass *pass, const dn_update *update, void *workspace) {
    dn_sparse *self = (dn_sparse *)member;
    ((dn_sparse_workspace *)workspace)->terms.pass = pass;
    if (self->end - self->first == 1)
        learn_for(self, pass, update, 1, workspace);
    else
        learn_for(self, pass, update, self->end - self->first, workspace);
}

DN_DEFINE_KERNELS(dn_sparse_kernels) = {.prepare = prepare, .learn = learn};
