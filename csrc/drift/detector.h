/* Drift detectors: each watches a series, such as a model's errors, and starts afresh after it has
 * reported a change.
 *
 * A new one is a file that defines a dn_detector_kind, listed in detector.c. */
#ifndef DN_DETECTOR_H
#define DN_DETECTOR_H

#include "base/state.h"

#define DN_MAX_DETECTOR_SETTINGS 4

typedef enum dn_signal { DN_CALM, DN_WARNING, DN_RISE, DN_FALL } dn_signal;

typedef struct dn_detector_kind {
    const char *name;
    bool binary;       /* it takes only 0 and 1; others take any value within DN_RAW_LIMIT */
    size_t state_size; /* all zeros is the fresh state */
    dn_signal (*update)(void *state, const double *settings, double value);
    void (*serialise)(void *state, dn_state *saved);
} dn_detector_kind;

typedef struct dn_detector {
    const dn_detector_kind *kind;
    double settings[DN_MAX_DETECTOR_SETTINGS]; /* in the Python class's order, which checks them */
    void *state;                               /* `state_size` bytes that the owner allocates */
} dn_detector;

/* NULL for an unknown name. */
const dn_detector_kind *dn_detector_kind_named(const char *name);

dn_signal dn_detector_update(dn_detector *detector, double value);
void dn_detector_reset(dn_detector *detector);
void dn_detector_serialise(dn_detector *detector, dn_state *saved);

#endif
