#include "papers/network/network.h"

#include <math.h>
#include <string.h>

/* Added to every output. The squared error hardly tells 1e-3 from 0, so training does not calibrate
 * smaller outputs. */
#define LEAST_OUTPUT 1e-3f

static void layer(const float *weights, const float *in, size_t inputs, size_t units, bool linear,
                  float *restrict out) {
    memcpy(out, weights + inputs * units, units * sizeof *out);
    for (size_t i = 0; i < inputs; i++)
        for (size_t unit = 0; unit < units; unit++)
            out[unit] += weights[i * units + unit] * in[i];
    for (size_t unit = 0; !linear && unit < units; unit++) {
        float sum = out[unit] > -30.0f ? out[unit] : -30.0f; /* NaN too */
        out[unit] = 1.0f / (1.0f + expf(sum < 30.0f ? -sum : -30.0f));
    }
}

float *dn_network_outputs(const dn_network *network, const float *weights, float *scratch) {
    float *hidden = scratch + dn_padded(network->inputs), *outputs = hidden + network->hidden;
    layer(weights, scratch, network->inputs, network->hidden, false, hidden);
    layer(weights + dn_network_split(network), hidden, network->hidden, network->outputs,
          network->linear, outputs);
    return outputs;
}

float *dn_network_probabilities(const dn_network *network, const float *weights, float *scratch) {
    size_t classes = network->outputs;
    float *probabilities = dn_network_outputs(network, weights, scratch);
    if (classes == 1) {
        classes = 2;
        probabilities[1] = probabilities[0];
        probabilities[0] = 1.0f - probabilities[1];
    }
    float total = 0.0f;
    for (size_t k = 0; k < classes; k++)
        total += probabilities[k] += LEAST_OUTPUT;
    for (size_t k = 0; k < classes; k++)
        probabilities[k] /= total;
    return probabilities;
}

void dn_network_mute(const dn_network *network, float *weights) {
    float *biases = weights + dn_network_size(network) - network->outputs;
    float log_odds = logf((float)network->outputs);
    for (size_t k = 0; k < network->outputs; k++)
        biases[k] -= log_odds;
}

void dn_network_widen(const dn_network *network, const dn_network *wider, const float *weights,
                      float *widened) {
    size_t hidden = network->hidden, kept = network->inputs * hidden;
    memcpy(widened, weights, kept * sizeof *weights);
    memcpy(widened + wider->inputs * hidden, weights + kept, hidden * sizeof *weights);
    for (size_t j = 0; j <= hidden; j++) {
        const float *from = weights + dn_network_split(network) + j * network->outputs;
        float *to = widened + dn_network_split(wider) + j * wider->outputs;
        if (network->outputs == 1 && wider->outputs > 1) {
            to[0] = -from[0]; /* sigmoid(-z) = 1 - sigmoid(z) */
            to[1] = from[0];
        } else {
            memcpy(to, from, network->outputs * sizeof *from);
        }
    }
}
