/* The pool's networks: one layer of leaky rectifiers and an output layer, trained a row at a time.
 *
 * Hidden units lie along the vector lanes. The forward pass runs four networks at once, on one
 * row or on four, so that they share the horizontal sums and the softmax. */
#ifndef DN_POOL_NETS_H
#define DN_POOL_NETS_H

#include "base/random.h"
#include "pool/pool.h"
#include "pool/storage.h"
#include "simd/isa.h"

enum {
    DN_NET_UNITS = 32, /* the last is always 1, and gives each class its bias */
    DN_NET_VIEWS = 2,  /* inputs per feature: its value and its deviation */
    DN_NET_LAGS = 2,   /* latest labels that can be inputs */
    DN_NET_GROUP = 4,
};

typedef struct dn_net {
    dn_task task;
    float *from_features; /* [feature][view][unit] */
    float *from_labels;   /* [class][lag][unit]; NULL unless the latest labels are inputs */
    float *bias;          /* [unit] */
    float *to_classes;    /* [class][unit] */
} dn_net;

/* A row's target and the other values that training needs beside its inputs. */
typedef struct dn_net_tag {
    uint32_t latest[DN_NET_LAGS]; /* 1 + each of the latest labels, or 0 for none */
    dn_outcome outcome;
    float weight; /* relative to the mean weight */
    float energy; /* the sum of the squares of the inputs */
} dn_net_tag;

typedef struct dn_net_row {
    const float *inputs; /* [feature][view] */
    const dn_net_tag *tag;
} dn_net_row;

/* A group's forward pass. */
typedef struct dn_net_pass {
    float *hidden;  /* [network][unit] */
    float *outputs; /* [class][network] */
} dn_net_pass;

void dn_net_move(dn_net *net, dn_shape shape, const dn_pool_settings *settings,
                 dn_storage *storage);
void dn_net_pass_make(dn_net_pass *pass, dn_storage *storage);
/* Draws the weights that are new in `after`. Inputs that appear later start with zero weights,
 * so that they change no prediction. */
void dn_net_grow(dn_net *net, dn_shape before, dn_shape after, uint64_t seed);
void dn_net_copy(dn_net *net, dn_shape shape, const dn_net *source);
void dn_net_serialise(dn_net *net, dn_shape shape, dn_state *state);

typedef struct dn_net_kernels {
    /* Runs the first `count` of a group, on one row each. The others' results mean nothing. */
    void (*forward)(const dn_net *nets, size_t count, dn_shape shape, const dn_net_row *rows,
                    dn_net_pass *pass);
    /* One step down the loss for each, from its forward pass on the same row. One that
     * gave its row a likelihood above `settled` takes none. */
    void (*descend)(dn_net *nets, size_t count, dn_shape shape, const dn_net_row *rows,
                    const dn_net_pass *pass, const float *rates, float settled);
    /* net = keep * net + take * source, but for the constant unit. */
    void (*blend)(dn_net *net, dn_shape shape, float keep, const dn_net *source, float take);
} dn_net_kernels;
DN_DECLARE_KERNELS(dn_net_kernels)

/* A network as a list of arrays, for what treats all weights alike. */
enum { DN_NET_LAYERS = 4 };
typedef struct dn_net_layer {
    float *weights;
    size_t count;
} dn_net_layer;

static inline dn_net_layer dn_net_layer_of(const dn_net *net, dn_shape shape, int index) {
    const dn_net_layer layers[DN_NET_LAYERS] = {
        {net->from_features, shape.features * DN_NET_VIEWS * DN_NET_UNITS},
        {net->from_labels, net->from_labels ? shape.classes * DN_NET_LAGS * DN_NET_UNITS : 0},
        {net->bias, DN_NET_UNITS},
        {net->to_classes, shape.classes * DN_NET_UNITS},
    };
    return layers[index];
}

#endif
