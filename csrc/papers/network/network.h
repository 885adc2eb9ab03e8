/* A feedforward network with one hidden layer of logistic units. Its outputs are logistic too, or
 * for regression there is one, which is linear.
 *
 * Its weights are one flat vector that the caller owns: an (inputs + 1) x hidden matrix, then a
 * (hidden + 1) x outputs matrix, both row by row and with the biases in the last row. */
#ifndef DN_NETWORK_H
#define DN_NETWORK_H

#include <stdbool.h>

#include "base/memory.h"

/* Trainers that could run away stop their weights here. */
#define DN_MAX_NETWORK_WEIGHT 1e6f

typedef struct dn_network {
    size_t inputs, hidden, outputs;
    bool linear;
} dn_network;

/* Two classes share one output, the probability of class 1. More classes have an output each. */
static inline dn_network dn_network_for(size_t inputs, size_t hidden, size_t classes) {
    return (dn_network){inputs, hidden, classes > 2 ? classes : 1, false};
}

static inline dn_network dn_network_for_regression(size_t inputs, size_t hidden) {
    return (dn_network){inputs, hidden, 1, true};
}

/* A sigmoid's slope is at most 1/4, so a linear output curves the error 16 times as much. Learning
 * rates are multiplied by this, and the same ones then serve both. */
static inline double dn_network_rate_factor(const dn_network *network) {
    return network->linear ? 1.0 / 16 : 1.0;
}

/* Where the second matrix starts. */
static inline size_t dn_network_split(const dn_network *network) {
    return (network->inputs + 1) * network->hidden;
}

static inline size_t dn_network_size(const dn_network *network) {
    return dn_network_split(network) + (network->hidden + 1) * network->outputs;
}

/* Floats of scratch space for one row: its scaled inputs, the hidden units, and the outputs. */
static inline size_t dn_network_scratch(const dn_network *network) {
    return dn_padded(network->inputs) + network->hidden + dn_max(network->outputs, 2);
}

/* Both take a row's inputs from the start of `scratch`, and return a place within it. */
float *dn_network_outputs(const dn_network *network, const float *weights, float *scratch);
/* Gives max(2, outputs) positive numbers that sum to 1. */
float *dn_network_probabilities(const dn_network *network, const float *weights, float *scratch);

/* Lowers each output's bias by log(outputs). Call it on the random weights of a wider network
 * before dn_network_widen, so that a new output starts below the trained ones. */
void dn_network_mute(const dn_network *network, float *weights);

/* Copies each weight to its place in a network with at least as many inputs and outputs. The
 * weights that are new there keep what `widened` held. */
void dn_network_widen(const dn_network *network, const dn_network *wider, const float *weights,
                      float *widened);

#endif
