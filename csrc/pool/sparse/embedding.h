/* The sparse member's model of interactions, for its kernel file only.
 *
 * The embeddings of the row's frequent terms are summed. That sum, with the dense inputs, feeds one
 * layer of leaky rectifiers. Beside them stand the sums of the products of every two embeddings, as
 * in a factorisation machine (Rendle, 2010). Each embedding, each input and the readout takes
 * AdaGrad steps of its own, with a slow forgetting so that they never stop. */
#ifndef DN_EVENTS_EMBEDDING_H
#define DN_EVENTS_EMBEDDING_H

#include "pool/sparse/maths.h"
#include "pool/sparse/sparse.h"

#define LEAK 0.05f
#define CONSTANT_INPUT 1.0f
#define PRODUCT_SCALE 0.5f
#define FIRST_EMBEDDING 0.1f /* the most that a coordinate starts from 0 */
#define EMBEDDING_RATE 0.3f
#define INPUT_RATE 0.4f
#define READOUT_RATE 0.1f
#define LEAST_EMBEDDING_ENERGY 0.3f
#define FORGETTING 1e-4f
#define SUM_LIMIT 100.0f
#define COUNT_SCALE 0.14f /* per doubling */
#define SHRINKAGE 5.0f    /* rows of no effect that each mean starts with */

enum { VECS = DN_EMBEDDING / DN_LANES };
typedef struct layer {
    vec part[VECS];
} layer;

DN_INLINE layer layer_load(const float *from) {
    layer loaded;
    DN_EACH(v, VECS) loaded.part[v] = vec_load(from + v * DN_LANES);
    return loaded;
}

DN_INLINE void layer_store(float *to, layer values) {
    DN_EACH(v, VECS) vec_store(to + v * DN_LANES, values.part[v]);
}

DN_INLINE void layer_add(layer *sum, float factor, layer values) {
    DN_EACH(v, VECS) sum->part[v] += factor * values.part[v];
}

DN_INLINE vec layer_dot(layer a, layer b) {
    vec sum = {0};
    DN_EACH(v, VECS) sum += a.part[v] * b.part[v];
    return sum;
}

DN_INLINE void descend(float *weights, float step, layer direction) {
    DN_EACH(v, VECS) {
        vec moved = vec_load(weights + v * DN_LANES) + step * direction.part[v];
        vec_store(weights + v * DN_LANES, vec_clamp(moved, -DN_WEIGHT_LIMIT, DN_WEIGHT_LIMIT));
    }
}

/* Adds a squared gradient to an energy, and gives the step. */
DN_INLINE float adagrad(float *energy, float square, float least, float rate) {
    *energy += dn_at_most(square, 1e6f) + FORGETTING * (least - *energy);
    return rate / __builtin_sqrtf(*energy);
}

/* Exact at powers of two, and straight between them. */
DN_INLINE float rough_log2(float value) {
    return (float)(((iquad)quad_splat(value))[0] - 0x3F800000) * 0x1p-23f;
}

DN_INLINE size_t mean_count(const dn_sparse *self, size_t count) {
    return dn_min(count, DN_MOST_MEANS - self->first);
}

DN_INLINE void write_statistics(const dn_sparse *self, const dn_row *row, const dn_terms *terms,
                                size_t count) {
    for (const dn_term *term = terms->block; term < terms->block + terms->count; term++) {
        if (!term->has_statistics || !term->slot) continue;
        float *statistics = dn_sparse_statistics(&self->member, row, dn_source_field(term->source));
        statistics[DN_STATISTIC_COUNT] = COUNT_SCALE * rough_log2(1.0f + term->slot->count);
        for (size_t i = 0; i < mean_count(self, count); i++)
            statistics[DN_STATISTIC_MEANS + self->first + i] = term->slot->means[i];
    }
}

DN_INLINE void learn_statistics(const dn_sparse *self, dn_slot *slot, size_t count,
                                const float *surprises) {
    const float rate = 1.0f / (slot->count + SHRINKAGE);
    for (size_t i = 0; i < mean_count(self, count); i++)
        slot->means[i] += rate * (surprises[i] - slot->means[i]);
}

/* Until `network_finish`, the products hold the sums of the squares. */
DN_INLINE void network_add_block(dn_sparse_workspace *work) {
    const dn_terms *terms = &work->terms;
    layer sums = {0}, squares = {0};
    if (!terms->is_first) sums = layer_load(work->sums), squares = layer_load(work->products);
    for (const dn_term *term = terms->block; term < terms->block + terms->count; term++) {
        if (!term->embedding) continue;
        DN_EACH(v, VECS) {
            const vec value = term->embedded * vec_load(term->embedding + v * DN_LANES);
            sums.part[v] += value;
            squares.part[v] += value * value;
        }
    }
    layer_store(work->sums, sums);
    layer_store(work->products, squares);
}

/* Adds an input to `values`, or else steps its weights along them. */
DN_INLINE void visit_input(dn_input *input, float x, layer *values, bool learning, float square) {
    if (learning)
        descend(input->weights, x * adagrad(&input->energy, square * x * x, 1.0f, INPUT_RATE),
                *values);
    else
        layer_add(values, x, layer_load(input->weights));
}

DN_INLINE void visit_inputs(dn_sparse *self, const dn_row *row, size_t count, layer *values,
                            bool learning, float square) {
    visit_input(&self->bias, CONSTANT_INPUT, values, learning, square);
    for (size_t i = 0; i < self->column_count; i++)
        visit_input(&self->columns[i], row->scaled[i], values, learning, square);
    if (!dn_pool_uses(self->member.pool, DN_POOL_STATISTICS)) return;
    for (size_t f = 0; f <= self->field_count; f++) {
        const bool is_field = f < self->field_count;
        const float *statistics =
            dn_sparse_statistics(&self->member, row, is_field ? f : DN_NO_FIELD);
        if (statistics[DN_STATISTIC_COUNT] == 0.0f) continue;
        dn_input *inputs = (is_field ? self->fields + f : &self->whole_row)->of;
        visit_input(inputs, dn_clamp(statistics[0], 0.0f, DN_WEIGHT_LIMIT), values, learning,
                    square);
        for (size_t i = 0; i < mean_count(self, count); i++) {
            const size_t at = DN_STATISTIC_MEANS + self->first + i;
            const float mean = dn_clamp(statistics[at], -DN_WEIGHT_LIMIT, DN_WEIGHT_LIMIT);
            visit_input(inputs + at, mean, values, learning, square);
        }
    }
}

DN_INLINE void network_finish(const dn_sparse *self, const dn_row *row, size_t count,
                              dn_sparse_workspace *work) {
    layer sums = layer_load(work->sums), products = layer_load(work->products), units = {0};
    visit_inputs((dn_sparse *)self, row, count, &units, false, 0.0f);
    DN_EACH(v, VECS) {
        const vec product = PRODUCT_SCALE * (sums.part[v] * sums.part[v] - products.part[v]);
        const vec unit = vec_clamp(units.part[v] + sums.part[v], -SUM_LIMIT, SUM_LIMIT);
        products.part[v] = vec_clamp(product, -SUM_LIMIT, SUM_LIMIT);
        units.part[v] = vec_max(unit, LEAK * unit);
        sums.part[v] = vec_clamp(sums.part[v], -SUM_LIMIT, SUM_LIMIT);
    }
    layer_store(work->sums, sums);
    layer_store(work->products, products);
    layer_store(work->units, units);
    for (size_t i = 0; i < count; i++) {
        const dn_readout *readout = &self->readouts[self->first + i];
        const float score = vec_sum(layer_dot(layer_load(readout->units), units) +
                                    layer_dot(layer_load(readout->products), products));
        work->outputs[i].network = dn_clamp(score, -DN_SCORE_LIMIT, DN_SCORE_LIMIT);
    }
}

/* What each embedding needs for its step. */
typedef struct deltas {
    layer shared, products; /* its direction is shared - products * its own contribution */
    float square;           /* of the units' deltas */
} deltas;

/* Steps the readout and the inputs' weights, from the outputs' residuals. The inputs' gradient is
 * multiplied by a factor, which may be 0. */
DN_INLINE deltas network_learn(dn_sparse *self, const dn_row *row, size_t count,
                               const dn_sparse_workspace *work, float input_factor) {
    const layer units = layer_load(work->units), products = layer_load(work->products);
    float residuals = 0.0f;
    for (size_t i = 0; i < count; i++)
        residuals += work->outputs[i].residual * work->outputs[i].residual;
    const float size = vec_sum(layer_dot(units, units) + layer_dot(products, products));
    const float step =
        adagrad(&self->readout_energy, residuals * size / DN_EMBEDDING, 1.0f, READOUT_RATE);
    deltas made = {0};
    for (size_t i = 0; i < count; i++) {
        dn_readout *readout = &self->readouts[self->first + i];
        const float residual = work->outputs[i].residual;
        layer_add(&made.shared, residual, layer_load(readout->units));
        layer_add(&made.products, 2.0f * PRODUCT_SCALE * residual, layer_load(readout->products));
        descend(readout->units, step * residual, units);
        descend(readout->products, step * residual, products);
    }
    DN_EACH(v, VECS)
    made.shared.part[v] *= vec_select(units.part[v] > 0.0f, vec_splat(1.0f), vec_splat(LEAK));
    made.square = vec_sum(layer_dot(made.shared, made.shared));
    layer direction = {0};
    layer_add(&direction, input_factor, made.shared);
    if (input_factor)
        visit_inputs(self, row, count, &direction, true, input_factor * input_factor * made.square);
    DN_EACH(v, VECS)
    made.shared.part[v] += made.products.part[v] * vec_load(work->sums + v * DN_LANES);
    return made;
}

DN_INLINE void network_learn_term(const dn_term *term, const deltas *from) {
    const float x = term->embedded;
    layer direction = from->shared;
    DN_EACH(v, VECS)
    direction.part[v] -= from->products.part[v] * x * vec_load(term->embedding + v * DN_LANES);
    const float step =
        adagrad(&term->slot->energy, from->square * x * x, LEAST_EMBEDDING_ENERGY, EMBEDDING_RATE);
    descend(term->embedding, x * step, direction);
}

/* Gives a term an embedding, if the table can spare one: sixteen values from two draws. */
DN_INLINE void start_embedding(dn_sparse *self, dn_slot *slot, uint32_t now) {
    float *embedding = dn_table_embed(&self->table, slot, now);
    if (!embedding) return;
    slot->energy = LEAST_EMBEDDING_ENERGY;
    const uint64_t bits[2] = {dn_random_bits(&self->random), dn_random_bits(&self->random)};
    int8_t bytes[DN_EMBEDDING];
    memcpy(bytes, bits, sizeof bytes);
    for (size_t i = 0; i < DN_EMBEDDING; i++)
        embedding[i] = (float)bytes[i] * (FIRST_EMBEDDING / 128);
}

#endif
