/* A network fitted to a short window is too sure of the rows that follow it. Raising its
 * probabilities to a power mends that, and keeps their order. The power follows the log loss on
 * each row before that row is trained on, by Newton steps with a fading memory. */
#ifndef DN_CALIBRATION_H
#define DN_CALIBRATION_H

#include "base/state.h"

typedef struct dn_calibration {
    double power;
    double curvature; /* the recent mean of the loss's second derivative */
    double weight;    /* of the rows remembered */
} dn_calibration;

#define DN_UNCALIBRATED ((dn_calibration){.power = 1.0, .curvature = 1.0})

/* Probabilities are positive. The scores are in proportion to the calibrated ones, and at most 1.
 */
void dn_calibration_apply(const dn_calibration *calibration, const float *probabilities,
                          size_t classes, double *scores);
void dn_calibration_update(dn_calibration *calibration, const float *probabilities, size_t classes,
                           uint32_t label, float weight);
void dn_calibration_serialise(dn_calibration *calibration, dn_state *state);

#endif
