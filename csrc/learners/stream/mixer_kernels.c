/* All in floats; a class's opinions are two quads. */
#include "learners/stream/mixer.h"
#include "learners/stream/quad.h"

#define STEP 0.003f
#define EARLY_BOOST 1000.0f /* the step is 1 + this / (100 + updates) times as long */
#define ENERGY_UPDATES 200.0f
#define LEAST_ENERGY 1e-3f
#define CENTRING 0.5f /* who is heard changes faster than how sure the vote is */
#define MOST_WEIGHT 20.0f

static void form_opinions(float *opinions, size_t classes) {
    const float per_floor = (float)classes / DN_MIXER_FLOOR_TIMES_CLASSES;
    for (float *at = opinions; at < opinions + classes * DN_MIXER_SEATS; at += 4)
        quad_store(at, quad_log(1.0f + per_floor * quad_load(at)));
}

static void mix(dn_mixer *mixer, const float *opinions, size_t classes) {
    const quad low = quad_load(mixer->trust), high = quad_load(mixer->trust + 4);
    float *const probabilities = mixer->probabilities;
    float largest = -1e30f, total = 0.0f;
    for (size_t c = 0; c < classes; c++, opinions += DN_MIXER_SEATS) {
        float logit = quad_sum(low * quad_load(opinions) + high * quad_load(opinions + 4));
        largest = logit > largest ? logit : largest;
        probabilities[c] = logit;
    }
    for (size_t c = 0; c < classes; c++)
        total += probabilities[c] = quad_exp(quad_splat(probabilities[c] - largest))[0];
    for (size_t c = 0; c < classes; c++)
        probabilities[c] *= 1.0f / total;
}

/* No trust is negative: a member that is reliably wrong, as a short memory is when labels take
 * turns, must not be read backwards. */
DN_INLINE void nudge(float *trust, quad change) {
    quad raised = quad_max(quad_load(trust) + change, (quad){0});
    quad_store(trust, -quad_max(-raised, quad_splat(-DN_MIXER_MOST_TRUST)));
}

static void learn(dn_mixer *mixer, const float *opinions, size_t classes, uint32_t label,
                  float weight, float updates) {
    quad low = quad_load(opinions + label * DN_MIXER_SEATS);
    quad high = quad_load(opinions + label * DN_MIXER_SEATS + 4);
    for (size_t c = 0; c < classes; c++, opinions += DN_MIXER_SEATS) {
        low -= mixer->probabilities[c] * quad_load(opinions);
        high -= mixer->probabilities[c] * quad_load(opinions + 4);
    }
    const quad low_taken = quad_load(mixer->taken), high_taken = quad_load(mixer->taken + 4);
    const float per_member = 1.0f / quad_sum(low_taken + high_taken);
    float common = CENTRING * per_member * quad_sum(low_taken * low + high_taken * high);
    weight = weight < MOST_WEIGHT ? weight : MOST_WEIGHT;
    low = weight * low_taken * (low - common);
    high = weight * high_taken * (high - common);

    float energy = LEAST_ENERGY + per_member * quad_sum(low * low + high * high);
    float rate = 1.0f / (updates < ENERGY_UPDATES ? updates + 1.0f : ENERGY_UPDATES);
    mixer->gradient_energy += rate * (energy - mixer->gradient_energy);
    float step =
        STEP * (1.0f + EARLY_BOOST / (100.0f + updates)) / __builtin_sqrtf(mixer->gradient_energy);
    nudge(mixer->trust, step * low);
    nudge(mixer->trust + 4, step * high);
}

DN_DEFINE_KERNELS(dn_mixer_kernels) = {.form_opinions = form_opinions, .mix = mix, .learn = learn};
