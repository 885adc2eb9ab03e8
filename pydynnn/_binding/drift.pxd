from pydynnn._binding.base cimport cbool, dn_status
from pydynnn._binding.state cimport dn_state

cdef extern from "drift/detector.h" nogil:
    enum: DN_MAX_DETECTOR_SETTINGS
    ctypedef enum dn_signal:
        DN_CALM, DN_WARNING, DN_RISE, DN_FALL
    ctypedef struct dn_detector_setting:
        const char *name
        double standard, low, high
        cbool whole
    ctypedef struct dn_detector_kind:
        const char *name
        cbool binary
        size_t state_size
        dn_detector_setting settings[DN_MAX_DETECTOR_SETTINGS]
    ctypedef struct dn_detector_config:
        const dn_detector_kind *kind
        double settings[DN_MAX_DETECTOR_SETTINGS]
    ctypedef struct dn_detector:
        dn_detector_config config
    const dn_detector_kind **dn_detector_kinds
    dn_status dn_detector_init(dn_detector *detector, const dn_detector_config *config)
    void dn_detector_release(dn_detector *detector)
    dn_signal dn_detector_update(dn_detector *detector, double value)
    void dn_detector_reset(dn_detector *detector)
    void dn_detector_serialise(dn_detector *detector, dn_state *archive)


cdef dn_detector_config detector_config(str name, dict settings) except *
