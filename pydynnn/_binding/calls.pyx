# The calls for one row whose answers differ between classifiers and regressors.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint32_t

from pydynnn._binding.labels cimport Labels, as_key
from pydynnn._binding.model cimport DN_OBSERVE, DN_PREDICT, MOST_CLASSES, Call, Model, new_call
from pydynnn._binding.records cimport as_time


cdef inline Call observing(key, time) except *:
    cdef Call call = new_call(DN_OBSERVE)
    call.key = as_key(key)
    if time is not None:
        call.time = as_time(time)
    return call


cpdef double checked_coverage(double coverage) except -1:
    if not 0.0 < coverage < 1.0:
        raise ValueError(f"coverage must be between 0 and 1, not {coverage}")
    return coverage


cpdef list checked_levels(levels):
    if isinstance(levels, (str, bytes)) or not hasattr(levels, "__iter__"):
        raise TypeError(f"levels must be a list such as [0.1, 0.5, 0.9], not {levels!r}")
    cdef list found = [<double>level for level in levels]
    for level in found:
        if not 0.0 < level < 1.0:
            raise ValueError(f"a quantile's level must be between 0 and 1, not {level}")
    return found


cdef dict run_for_probabilities(Model model, x, Call *call):
    cdef double[MOST_CLASSES] probabilities
    call.probabilities = probabilities
    cdef Labels labels = model.run(x, None, call)
    cdef const uint32_t *order = labels.sorted_numbers()
    return {labels.values[order[rank]]: probabilities[order[rank]] for rank in range(call.outputs)}


cdef class ClassifierCalls(Model):
    def predict_one(self, x):
        """Give the likeliest label for a row. Predicting changes nothing.

        Parameters
        ----------
        x : dict, sequence or 1-D array

        Returns
        -------
        label, or None before any label was seen
        """
        cdef Call call = new_call(DN_PREDICT)
        return self.run(x, None, &call)

    def predict_proba_one(self, x):
        """Give ``{label: probability}`` for a row, in the order of `classes_`."""
        cdef Call call = new_call(DN_PREDICT)
        return run_for_probabilities(self, x, &call)

    def observe(self, x, key, *, time=None):
        """Predict a row now, and keep it until `reveal` gives its label.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        key : int or str
            It may be used again. A second delivery of the same row and time is ignored.
        time : datetime, numpy.datetime64 or seconds, optional
            When the row came. The model's clock follows these times.

        Returns
        -------
        label
            What `predict_one` would give.
        """
        cdef Call call = observing(key, time)
        return self.run(x, None, &call)

    def observe_proba(self, x, key, *, time=None):
        """Do as `observe`, but give ``{label: probability}``."""
        cdef Call call = observing(key, time)
        return run_for_probabilities(self, x, &call)


cdef class RegressorCalls(Model):
    def predict_one(self, x):
        """Predict a row's target. Predicting changes nothing.

        Parameters
        ----------
        x : dict, sequence or 1-D array

        Returns
        -------
        float
            0.0 before any target was seen.
        """
        cdef Call call = new_call(DN_PREDICT)
        self.run(x, None, &call)
        return call.value

    def predict_interval_one(self, x, coverage=0.9):
        """Give an interval for a row's target.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        coverage : float
            The share of targets that such intervals should hold, between 0 and 1.

        Returns
        -------
        (low, high)
            Infinite until enough targets were seen.
        """
        cdef Call call = new_call(DN_PREDICT)
        call.coverage = checked_coverage(coverage)
        self.run(x, None, &call)
        return call.bounds[0], call.bounds[1]

    def predict_quantiles_one(self, x, levels):
        """Give quantiles of a row's target. A higher level never gives a lower value.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        levels : sequence of float
            For each quantile, the share of targets that should lie below it, between 0 and 1.

        Returns
        -------
        list of float
            In the order of `levels`. All but the median are infinite while too little is known.
        """
        cdef list checked = checked_levels(levels)
        cdef Py_ssize_t i, count = len(checked)
        cdef double *numbers = <double *>PyMem_Malloc(2 * count * sizeof(double))
        if numbers == NULL:
            raise MemoryError()
        cdef Call call = new_call(DN_PREDICT)
        call.levels, call.quantiles, call.level_count = numbers, numbers + count, count
        try:
            for i in range(count):
                numbers[i] = checked[i]
            self.run(x, None, &call)
            return [call.quantiles[i] for i in range(count)]
        finally:
            PyMem_Free(numbers)

    def observe(self, x, key, *, time=None):
        """Predict a row now, and keep it until `reveal` gives its target.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        key : int or str
            It may be used again. A second delivery of the same row and time is ignored.
        time : datetime, numpy.datetime64 or seconds, optional
            When the row came. The model's clock follows these times.

        Returns
        -------
        float
            What `predict_one` would give.
        """
        cdef Call call = observing(key, time)
        self.run(x, None, &call)
        return call.value

    def observe_interval(self, x, key, coverage=0.9, *, time=None):
        """Do as `observe`, but give ``(value, low, high)``; see `predict_interval_one`."""
        cdef Call call = observing(key, time)
        call.coverage = checked_coverage(coverage)
        self.run(x, None, &call)
        return call.value, call.bounds[0], call.bounds[1]
