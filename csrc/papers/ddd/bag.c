#include "papers/ddd/bag.h"

#include <math.h>
#include <string.h>

/* The most times that a member trains on one row, which bounds the work on a heavy row. At a mean
 * of 1, one draw in 100,000 reaches it. */
enum { MOST_REPEATS = 8 };

static size_t first_size(size_t features) {
    return (1 + features) * DN_BAG_HIDDEN * DN_BAG_MEMBERS;
}

static size_t second_size(size_t classes) {
    return classes * (1 + DN_BAG_HIDDEN) * DN_BAG_MEMBERS;
}

double dn_bag_bytes(size_t features, size_t classes) {
    return 4.0 * (double)(first_size(features) + second_size(classes) + classes * DN_BAG_MEMBERS);
}

dn_bag dn_bag_create(dn_arena *arena, size_t features, size_t classes) {
    return (dn_bag){features, classes, DN_NEW(arena, float, first_size(features)),
                    DN_NEW(arena, float, second_size(classes))};
}

void dn_bag_serialise(dn_bag *bag, dn_state *state) {
    dn_state_floats(state, "first_layer", bag->first, first_size(bag->features));
    dn_state_floats(state, "second_layer", bag->second, second_size(bag->classes));
}

static void draw(float *weights, size_t from, size_t to, float range, dn_random *random) {
    for (size_t i = from; i < to; i++)
        weights[i] = range * (2 * dn_random_uniform(random) - 1);
}

void dn_bag_fill(dn_bag *bag, const dn_bag *narrower, dn_random *random) {
    size_t first_kept = 0, second_kept = 0;
    if (narrower) {
        first_kept = first_size(narrower->features);
        second_kept = second_size(narrower->classes);
        memcpy(bag->first, narrower->first, first_kept * sizeof *bag->first);
        memcpy(bag->second, narrower->second, second_kept * sizeof *bag->second);
    }
    draw(bag->first, first_kept, first_size(bag->features), sqrtf(3 / (1 + (float)bag->features)),
         random);
    draw(bag->second, second_kept, second_size(bag->classes), 0.1f, random);
}

uint32_t dn_bag_vote(const dn_bag *bag, const float *x, double weight, float *outputs,
                     double *scores) {
    dn_bag_kernels_active()->predict(bag, x, outputs);
    uint32_t likeliest = 0;
    float most = 0;
    for (uint32_t label = 0; label < bag->classes; label++) {
        float sum = 0;
        for (size_t member = 0; member < DN_BAG_MEMBERS; member++)
            sum += outputs[label * DN_BAG_MEMBERS + member];
        scores[label] += weight * sum / DN_BAG_MEMBERS;
        if (sum > most) {
            most = sum;
            likeliest = label;
        }
    }
    return likeliest;
}

void dn_bag_learn(dn_bag *bag, const float *x, uint32_t label, float lambda, dn_random *random) {
    float repeats[DN_BAG_MEMBERS], uniform[DN_BAG_MEMBERS];
    for (size_t member = 0; member < DN_BAG_MEMBERS; member++) {
        repeats[member] = 0;
        uniform[member] = dn_random_uniform(random);
    }
    /* Inversion: k is the number of cumulative probabilities that a uniform draw reaches. */
    double chance = exp(-(double)lambda), at_most = chance;
    for (int k = 1; k <= MOST_REPEATS; k++) {
        for (size_t member = 0; member < DN_BAG_MEMBERS; member++)
            repeats[member] += uniform[member] >= (float)at_most;
        chance *= lambda / (double)k;
        at_most += chance;
    }
    dn_bag_kernels_active()->train(bag, x, label, repeats);
}
