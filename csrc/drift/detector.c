#include "drift/detector.h"

#include <string.h>

extern const dn_detector_kind dn_adwin, dn_ddm, dn_eddm;
static const dn_detector_kind *const KINDS[] = {&dn_adwin, &dn_ddm, &dn_eddm};

const dn_detector_kind *dn_detector_kind_named(const char *name) {
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        if (strcmp(KINDS[i]->name, name) == 0) return KINDS[i];
    return NULL;
}

dn_signal dn_detector_update(dn_detector *detector, double value) {
    dn_signal signal = detector->kind->update(detector->state, detector->settings, value);
    if (signal == DN_RISE || signal == DN_FALL) dn_detector_reset(detector);
    return signal;
}

void dn_detector_reset(dn_detector *detector) {
    memset(detector->state, 0, detector->kind->state_size);
}

void dn_detector_serialise(dn_detector *detector, dn_state *saved) {
    dn_state_enter(saved, "detector");
    detector->kind->serialise(detector->state, saved);
    dn_state_leave(saved);
}
