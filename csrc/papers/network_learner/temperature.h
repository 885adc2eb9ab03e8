/* Temperature scaling. A network fitted to a short window is overconfident on the rows that follow,
 * so its probabilities are raised to a power, which keeps their order. The power is fitted by
 * online Newton steps to the log loss of each row, before the network trains on it. */
#ifndef DN_TEMPERATURE_H
#define DN_TEMPERATURE_H

#include <math.h>

#include "base/state.h"

typedef struct dn_temperature {
    double power;
    double curvature; /* the recent mean of the loss's second derivative */
    double weight;    /* of the rows remembered */
} dn_temperature;

#define DN_UNCALIBRATED ((dn_temperature){.power = 1.0, .curvature = 1.0})

#define POWER_MEMORY 0.998   /* about 500 rows */
#define POWER_MOST_GAIN 0.02 /* no single row, however early or heavy, counts for more */
#define POWER_DAMPING 0.1    /* keeps steps short while the loss is flat */
#define LEAST_POWER 0.1
#define MOST_POWER 2.0

/* Probabilities are positive. The scores, at most 1, are proportional to the calibrated ones. */
static inline void dn_temperature_apply(const dn_temperature *calibration,
                                        const float *probabilities, size_t classes,
                                        double *scores) {
    float likeliest = 0.0f;
    for (size_t k = 0; k < classes; k++)
        likeliest = fmaxf(likeliest, probabilities[k]);
    for (size_t k = 0; k < classes; k++)
        scores[k] = pow((double)probabilities[k] / likeliest, calibration->power);
}

static inline void dn_temperature_update(dn_temperature *calibration, const float *probabilities,
                                         size_t classes, uint32_t label, float weight) {
    if (classes < 2) return;
    /* The loss's derivatives follow from the mean and variance of the logarithms. */
    double total = 0.0, mean = 0.0, mean_square = 0.0;
    for (size_t k = 0; k < classes; k++) {
        double logarithm = logf(probabilities[k]), score = exp(calibration->power * logarithm);
        total += score;
        mean += score * logarithm;
        mean_square += score * logarithm * logarithm;
    }
    mean /= total;
    double slope = mean - logf(probabilities[label]);
    double curvature = fmax(mean_square / total - mean * mean, 1e-9);

    calibration->weight = POWER_MEMORY * calibration->weight + weight;
    double gain = fmin(weight / calibration->weight, POWER_MOST_GAIN);
    calibration->curvature += gain * (curvature - calibration->curvature);
    double power = calibration->power - gain * slope / (calibration->curvature + POWER_DAMPING);
    calibration->power = fmin(fmax(power, LEAST_POWER), MOST_POWER);
}

static inline void dn_temperature_serialise(dn_temperature *calibration, dn_state *state) {
    dn_state_doubles(state, "power", &calibration->power, 1);
    dn_state_doubles(state, "curvature", &calibration->curvature, 1);
    dn_state_doubles(state, "weight", &calibration->weight, 1);
    dn_state_require(state, calibration->power >= LEAST_POWER && calibration->power <= MOST_POWER &&
                                calibration->curvature >= 0.0 && calibration->weight >= 0.0);
}

#endif
