#include "pool/dense/nets.h"

#include <math.h>
#include <string.h>

#define FIRST_OUTPUT_WEIGHT 0.4f
#define FIRST_BIAS 0.4f
#define WEIGHT_LIMIT 1e9f /* far beyond any trained weight; no sum of such overflows */

void dn_net_move(dn_net *net, dn_shape shape, const dn_pool_settings *settings,
                 dn_storage *storage) {
    const size_t per_feature = DN_NET_VIEWS * DN_NET_UNITS, per_label = DN_NET_LAGS * DN_NET_UNITS;
    const dn_shape room = storage->room;
    net->task = settings->task;
    DN_MOVE(storage, net->from_features, room.features * per_feature, shape.features * per_feature);
    if (settings->latest_labels)
        DN_MOVE(storage, net->from_labels, room.classes * per_label, shape.classes * per_label);
    DN_KEEP(storage, net->bias, DN_NET_UNITS);
    DN_MOVE(storage, net->to_classes, room.classes * DN_NET_UNITS, shape.classes * DN_NET_UNITS);
}

void dn_net_pass_make(dn_net_pass *pass, dn_storage *storage) {
    DN_TAKE(storage, pass->hidden, DN_NET_GROUP * DN_NET_UNITS);
    DN_TAKE(storage, pass->outputs, storage->room.classes * DN_NET_GROUP);
}

/* Fills rows `first` to `end` of a layer. Each has its own generator, so it does not matter in how
 * many steps a network grew. */
static void draw(float *layer, size_t first, size_t end, uint64_t seed, float limit) {
    for (size_t row = first; row < end; row++) {
        dn_random random = dn_random_seeded(dn_scramble(seed) + row);
        for (size_t unit = 0; unit < DN_NET_UNITS - 1; unit++)
            layer[row * DN_NET_UNITS + unit] = limit * (2.0f * dn_random_uniform(&random) - 1.0f);
    }
}

void dn_net_grow(dn_net *net, dn_shape before, dn_shape after, uint64_t seed) {
    size_t inputs = after.features * DN_NET_VIEWS;
    if (!before.features && inputs)
        draw(net->from_features, 0, inputs, seed, sqrtf(3.0f / (float)inputs));
    if (!before.classes) {
        draw(net->bias, 0, 1, seed + 1, FIRST_BIAS);
        net->bias[DN_NET_UNITS - 1] = 1.0f;
    }
    draw(net->to_classes, before.classes, after.classes, seed + 2, FIRST_OUTPUT_WEIGHT);
    if (net->from_labels)
        draw(net->from_labels, before.classes * DN_NET_LAGS, after.classes * DN_NET_LAGS, seed + 3,
             FIRST_BIAS);
}

void dn_net_copy(dn_net *net, dn_shape shape, const dn_net *source) {
    for (int i = 0; i < DN_NET_LAYERS; i++) {
        dn_net_layer layer = dn_net_layer_of(net, shape, i);
        if (layer.count)
            memcpy(layer.weights, dn_net_layer_of(source, shape, i).weights,
                   layer.count * sizeof(float));
    }
}

void dn_net_serialise(dn_net *net, dn_shape shape, dn_state *state) {
    static const char *const names[DN_NET_LAYERS] = {"from_features", "from_labels", "bias",
                                                     "to_classes"};
    for (int i = 0; i < DN_NET_LAYERS; i++) {
        dn_net_layer layer = dn_net_layer_of(net, shape, i);
        dn_state_within(state, names[i], layer.weights, layer.count, -WEIGHT_LIMIT, WEIGHT_LIMIT);
    }
}
