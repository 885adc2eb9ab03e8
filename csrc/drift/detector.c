#include "drift/detector.h"

#include <string.h>

#include "base/memory.h"

#define ADDRESS_OF(name) &dn_##name,
const dn_detector_kind *const dn_detector_kinds[] = {DN_EACH_DETECTOR(ADDRESS_OF) NULL};

dn_status dn_detector_init(dn_detector *detector, const dn_detector_config *config) {
    *detector = (dn_detector){*config, dn_alloc(1, config->kind->state_size)};
    return detector->state ? DN_OK : DN_NO_MEMORY;
}

void dn_detector_release(dn_detector *detector) {
    dn_free(detector->state);
}

dn_signal dn_detector_update(dn_detector *detector, double value) {
    dn_signal signal =
        detector->config.kind->update(detector->state, detector->config.settings, value);
    if (signal == DN_RISE || signal == DN_FALL) dn_detector_reset(detector);
    return signal;
}

void dn_detector_reset(dn_detector *detector) {
    memset(detector->state, 0, detector->config.kind->state_size);
}

void dn_detector_serialise(dn_detector *detector, dn_state *saved) {
    dn_state_enter(saved, "detector");
    detector->config.kind->serialise(detector->state, saved);
    dn_state_leave(saved);
}
