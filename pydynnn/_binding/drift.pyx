# Drift detectors. Threads that share one take turns, also where there is no GIL.

cimport cython

from pydynnn._binding.base cimport check, initialise
from pydynnn._binding.state cimport State

initialise()

cdef extern from "model/row.h":
    double DN_RAW_LIMIT


def detector_kinds():
    """Give each kind's settings by name, as (default, lowest, highest)."""
    kinds = {}
    cdef dn_detector_setting setting
    while dn_detector_kinds[len(kinds)] != NULL:
        settings = {}
        for i in range(DN_MAX_DETECTOR_SETTINGS):
            setting = dn_detector_kinds[len(kinds)].settings[i]
            if setting.name != NULL:
                values = setting.standard, setting.low, setting.high
                number = int if setting.whole else float
                settings[setting.name.decode()] = tuple(map(number, values))
        kinds[dn_detector_kinds[len(kinds)].name.decode()] = settings
    return kinds


cdef dn_detector_config detector_config(str name, dict settings) except *:
    cdef dn_detector_config config
    kinds = detector_kinds()
    config.kind = dn_detector_kinds[<size_t>list(kinds).index(name)]
    values = [settings[setting] for setting in kinds[name]]
    config.settings = values + [0] * (DN_MAX_DETECTOR_SETTINGS - len(values))
    return config


cdef class Detector:
    cdef dn_detector detector
    cdef dn_signal signal

    def __cinit__(self, str name, dict settings):
        cdef dn_detector_config config = detector_config(name, settings)
        check(dn_detector_init(&self.detector, &config))

    def __dealloc__(self):
        dn_detector_release(&self.detector)

    cdef int require_valid(self, double value) except -1:
        if self.detector.config.kind.binary and value != 0 and value != 1:
            raise ValueError(f"this detector takes 1 for an error and 0 for none, not {value}")
        if not -DN_RAW_LIMIT <= value <= DN_RAW_LIMIT:
            raise ValueError(f"a value must be within {DN_RAW_LIMIT:g} of 0, not {value}")
        return 0

    cdef bint take(self, double value) noexcept:
        self.signal = dn_detector_update(&self.detector, value)
        return self.signal >= DN_RISE

    def update(self, double value):
        self.require_valid(value)
        with cython.critical_section(self):
            return self.take(value)

    def update_many(self, const double[::1] values not None):
        cdef Py_ssize_t i
        for i in range(values.shape[0]):
            self.require_valid(values[i])
        with cython.critical_section(self):
            return [i for i in range(values.shape[0]) if self.take(values[i])]

    def reset(self):
        with cython.critical_section(self):
            dn_detector_reset(&self.detector)
            self.signal = DN_CALM

    def __sizeof__(self):
        return object.__sizeof__(self) + self.detector.config.kind.state_size

    @property
    def drift(self):
        return self.signal >= DN_RISE

    @property
    def warning(self):
        return self.signal == DN_WARNING

    def save(self):
        cdef State saved = State()
        with cython.critical_section(self):
            dn_detector_serialise(&self.detector, &saved.state)
            signal = self.signal
        return saved.arrays(), signal

    def load(self, dict arrays not None, int signal):
        if not DN_CALM <= signal <= DN_FALL:
            raise ValueError(f"{signal} is not a detector's signal")
        cdef State saved = State(arrays)
        with cython.critical_section(self):
            dn_detector_serialise(&self.detector, &saved.state)
            self.signal = <dn_signal>signal
        saved.finish()
