# Drift detectors. Threads that share one take turns, also where there is no GIL.

cimport cython

from pydynnn._binding.base cimport dn_alloc, dn_free, initialise
from pydynnn._binding.papers cimport (
    DN_CALM, DN_FALL, DN_RISE, DN_WARNING, detector_of, dn_detector, dn_detector_reset,
    dn_detector_serialise, dn_detector_update, dn_signal
)
from pydynnn._binding.state cimport State

initialise()

cdef extern from "model/row.h":
    double DN_RAW_LIMIT


cdef class Detector:
    cdef dn_detector detector
    cdef dn_signal signal

    def __cinit__(self, owner not None):
        self.detector = detector_of(owner)
        self.detector.state = dn_alloc(1, self.detector.kind.state_size)
        if self.detector.state == NULL:
            raise MemoryError()

    def __dealloc__(self):
        dn_free(self.detector.state)

    cdef int require_valid(self, double value) except -1:
        if self.detector.kind.binary and value != 0 and value != 1:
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
        return object.__sizeof__(self) + self.detector.kind.state_size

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
