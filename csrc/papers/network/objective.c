#include "papers/network/objective.h"

#include <math.h>
#include <string.h>

/* A smaller error is rounding noise, and counts as 0. Later evaluations then stop at once, since
 * none can beat it. */
#define LEAST_VALUE 1e-12

dn_objective *dn_objective_create(dn_arena *arena, const dn_network *network, size_t capacity,
                                  double penalty) {
    size_t room = dn_objective_blocks(capacity) * DN_BLOCK;
    size_t scratch =
        dn_max(dn_objective_scratch(network), dn_descent_kernels_active()->scratch(network));
    dn_objective *made = DN_NEW(arena, dn_objective, 1);
    if (!made) return NULL;
    *made = (dn_objective){.network = *network, .penalty = penalty, .capacity = capacity};
    made->blocks = DN_NEW(arena, float, (network->inputs + 2) * room);
    made->order = DN_NEW(arena, uint32_t, capacity);
    made->scratch = DN_NEW(arena, float, scratch);
    made->column = DN_NEW(arena, float, room);
    made->ranks = DN_NEW(arena, uint32_t, capacity);
    return made;
}

void dn_objective_serialise(dn_objective *objective, dn_state *state) {
    dn_state_capacity(state, "block", DN_BLOCK);
    if (!dn_state_count(state, "rows", &objective->rows, objective->capacity)) return;
    size_t rows = objective->rows;
    dn_state_doubles(state, "penalty", &objective->penalty, 1);
    dn_state_doubles(state, "total_weight", &objective->total_weight, 1);
    dn_state_indices(state, "order", objective->order, rows, rows);
    for (size_t row = 0; row < rows; row += DN_BLOCK)
        for (size_t column = 0; column < objective->network.inputs + 2; column++)
            dn_state_floats(state, "columns", dn_objective_row(objective, row) + column * DN_BLOCK,
                            dn_min(DN_BLOCK, rows - row));
}

void dn_objective_clear(dn_objective *objective) {
    objective->rows = 0;
    objective->total_weight = 0.0;
}

void dn_objective_add(dn_objective *objective, const float *x, float target, float weight) {
    size_t row = objective->rows++, inputs = objective->network.inputs;
    float *cell = dn_objective_row(objective, row);
    if (row % DN_BLOCK == 0) memset(cell + (inputs + 1) * DN_BLOCK, 0, DN_BLOCK * sizeof *cell);
    for (size_t i = 0; i < inputs; i++)
        cell[i * DN_BLOCK] = x[i];
    cell[inputs * DN_BLOCK] = target;
    cell[(inputs + 1) * DN_BLOCK] = weight;
    objective->order[row] = (uint32_t)row;
    objective->total_weight += weight;
}

void dn_objective_copy(dn_objective *objective, const dn_objective *narrower) {
    size_t kept = narrower->network.inputs * DN_BLOCK, all = objective->network.inputs * DN_BLOCK;
    objective->rows = narrower->rows;
    objective->total_weight = narrower->total_weight;
    memcpy(objective->order, narrower->order, narrower->rows * sizeof *narrower->order);
    for (size_t row = 0; row < narrower->rows; row += DN_BLOCK) {
        const float *from = dn_objective_row(narrower, row);
        float *to = dn_objective_row(objective, row);
        memcpy(to, from, kept * sizeof *to);
        memset(to + kept, 0, (all - kept) * sizeof *to);
        memcpy(to + all, from + kept, 2 * DN_BLOCK * sizeof *to);
    }
}

double dn_penalty(double penalty, const float *weights, size_t count) {
    if (penalty == 0.0) return 0.0;
    return penalty * dn_objective_kernels_active()->sum_of_squares(weights, count);
}

double dn_objective_value(const dn_objective *objective, const float *weights, double bound,
                          float *scratch) {
    const dn_network *network = &objective->network;
    double value = dn_objective_kernels_active()->error(
        objective, weights, dn_penalty(objective->penalty, weights, dn_network_size(network)),
        1.0 / (objective->total_weight * (double)network->outputs), bound, scratch);
    if (value < LEAST_VALUE) value = 0.0;
    return value < bound ? value : INFINITY;
}

double dn_objective_error(const dn_objective *objective, const float *weights, float *scratch) {
    dn_objective unpenalised = *objective;
    unpenalised.penalty = 0.0;
    return dn_objective_value(&unpenalised, weights, INFINITY, scratch);
}

double dn_objective_target_variance(dn_objective *objective) {
    size_t inputs = objective->network.inputs, outputs = objective->network.outputs;
    float *means = memset(objective->scratch, 0, outputs * sizeof *means);
    double variance = 0.0;
    for (size_t row = 0; row < objective->rows; row++) {
        const float *cells = dn_objective_row(objective, row) + inputs * DN_BLOCK;
        float target = cells[0], weight = cells[DN_BLOCK];
        if (outputs == 1)
            means[0] += weight * target;
        else if (target >= 0.0f && target < (float)outputs) /* a loaded one may be anything */
            means[(size_t)target] += weight;
        variance += outputs == 1 ? weight * target * target : weight;
    }
    for (size_t k = 0; k < outputs; k++)
        variance -= (double)means[k] * means[k] / objective->total_weight;
    return fmax(variance, 0.0) / (objective->total_weight * (double)outputs);
}

/* Rows are counting-sorted by the exponent of their error. Grade 0 has the largest errors. */
enum { GRADES = 256 };

static size_t grade(float error) {
    uint32_t bits;
    memcpy(&bits, &error, sizeof bits);
    return (~bits >> 23) % GRADES;
}

void dn_objective_put_hardest_first(dn_objective *objective, const float *const *weights,
                                    size_t count) {
    size_t rows = objective->rows;
    if (rows <= DN_BLOCK) return;
    float *column = objective->column;
    memset(column, 0, dn_objective_blocks(rows) * DN_BLOCK * sizeof *column);
    for (size_t i = 0; i < count; i++)
        dn_objective_kernels_active()->add_row_errors(objective, weights[i], objective->scratch,
                                                      column);

    uint32_t next[GRADES + 1] = {0}, *ranks = objective->ranks;
    for (size_t row = 0; row < rows; row++)
        next[grade(column[row]) + 1]++;
    for (size_t i = 1; i < GRADES; i++)
        next[i] += next[i - 1];
    for (size_t row = 0; row < rows; row++)
        ranks[next[grade(column[row])]++] = (uint32_t)row;

    for (size_t at = 0; at < (objective->network.inputs + 2) * DN_BLOCK; at += DN_BLOCK) {
        for (size_t row = 0; row < rows; row += DN_BLOCK)
            memcpy(column + row, dn_objective_row(objective, row) + at, DN_BLOCK * sizeof *column);
        for (size_t row = 0; row < rows; row += DN_BLOCK) {
            float *cells = dn_objective_row(objective, row) + at;
            for (size_t i = 0, end = dn_min(DN_BLOCK, rows - row); i < end; i++)
                cells[i] = column[ranks[row + i]];
        }
    }
}
