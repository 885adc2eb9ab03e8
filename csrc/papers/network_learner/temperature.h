/* Temperature scaling. A network fitted to a short window is overconfident on the rows that follow,
 * so its probabilities are raised to a power, which keeps their order. The power is fitted by
 * online Newton steps to the log loss of each row, before the network trains on it. */
#ifndef DN_TEMPERATURE_H
#define DN_TEMPERATURE_H

#include "base/state.h"

typedef struct dn_temperature {
    double power;
    double curvature; /* the recent mean of the loss's second derivative */
    double weight;    /* of the rows remembered */
} dn_temperature;

#define DN_UNCALIBRATED ((dn_temperature){.power = 1.0, .curvature = 1.0})

/* Probabilities are positive. The scores are in proportion to the calibrated ones, and at most 1.
 */
void dn_temperature_apply(const dn_temperature *calibration, const float *probabilities,
                          size_t classes, double *scores);
void dn_temperature_update(dn_temperature *calibration, const float *probabilities, size_t classes,
                           uint32_t label, float weight);
void dn_temperature_serialise(dn_temperature *calibration, dn_state *state);

#endif
