/* Drift detectors: each watches a series, such as a model's errors, and starts afresh after it has
 * reported a change.
 *
 * A new one is a file that defines `const dn_detector_kind dn_NAME`, and NAME in the list below.
 * Python takes its name, settings, defaults and limits from that definition. */
#ifndef DN_DETECTOR_H
#define DN_DETECTOR_H

#include "base/state.h"

#define DN_EACH_DETECTOR(apply) apply(adwin) apply(ddm) apply(eddm)

#define DN_MAX_DETECTOR_SETTINGS 4

typedef enum dn_signal { DN_CALM, DN_WARNING, DN_RISE, DN_FALL } dn_signal;

typedef struct dn_detector_setting {
    const char *name; /* NULL after the last */
    double standard, low, high;
    bool whole;
} dn_detector_setting;

typedef struct dn_detector_kind {
    const char *name;
    bool binary; /* it takes only 0 and 1; others take any value within DN_RAW_LIMIT */
    dn_detector_setting settings[DN_MAX_DETECTOR_SETTINGS];
    size_t state_size; /* all zeros is the fresh state */
    dn_signal (*update)(void *state, const double *settings, double value);
    void (*serialise)(void *state, dn_state *saved);
} dn_detector_kind;

/* A kind, and a value within its limits for each of its settings. */
typedef struct dn_detector_config {
    const dn_detector_kind *kind;
    double settings[DN_MAX_DETECTOR_SETTINGS];
} dn_detector_config;

typedef struct dn_detector {
    dn_detector_config config;
    void *state;
} dn_detector;

#define DN_DECLARE_DETECTOR(name) extern const dn_detector_kind dn_##name;
DN_EACH_DETECTOR(DN_DECLARE_DETECTOR)

/* Ends with NULL. */
extern const dn_detector_kind *const dn_detector_kinds[];

/* A zeroed dn_detector may be released. */
dn_status dn_detector_init(dn_detector *detector, const dn_detector_config *config);
void dn_detector_release(dn_detector *detector);

dn_signal dn_detector_update(dn_detector *detector, double value);
void dn_detector_reset(dn_detector *detector);
void dn_detector_serialise(dn_detector *detector, dn_state *saved);

#endif
