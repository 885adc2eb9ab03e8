# The public calls for one row or one label.

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset

from pydynnn._binding.c_model cimport *
from pydynnn._binding.labels cimport MOST_CLASSES, Labels, as_key
from pydynnn._binding.last_row cimport DN_HAS_GIL, is_kept
from pydynnn._binding.model cimport DN_LEARN, DN_OBSERVE, DN_PREDICT, Call, Model, new_call
from pydynnn._binding.records cimport hash_name
from pydynnn._binding.values cimport SHARED_INDICATOR, as_time, set_scalar

cdef size_t ROWS_PER_HOLD = 4096  # that `advance` deals with before it lets other threads in


cdef inline int observing(Call *call, key, time) except -1:
    call[0] = new_call(DN_OBSERVE)
    call.key = as_key(key)
    call.time = as_time(time)
    return 0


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


cdef class SharedCalls(Model):
    """Those of every model, a ranker included."""

    def learn_one(self, x, y, *, double weight=1.0):
        """Learn that a row has a label.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        y : int, str or bool; for a regressor, a number
        weight : float
            How many ordinary rows this one counts for.
        """
        cdef Call call = new_call(DN_LEARN)
        label = self.checked_label(y, weight, &call.target)
        if DN_HAS_GIL:
            self.last_row.wanted = True
            if is_kept(&self.last_row, x) and self.learn_last_row(label, call.target):
                return
        self.run(x, label, &call)

    def reveal(self, key, y, *, double weight=1.0, time=None):
        """Give the row that waits under a key its label.

        Parameters
        ----------
        key : int or str
            As given to `observe`.
        y, weight
            As in `learn_one`.
        time : datetime, numpy.datetime64 or seconds, optional
            When the label came. It tells a repeated or stale label from a new one, and does not
            move the model's clock.

        Returns
        -------
        bool
            Whether a waiting row took the label, as its first or as a correction. If not,
            ``counters["unknown"]`` rises, and the label is kept a while in case its row is late.
        """
        cdef dn_target target
        label = self.checked_label(y, weight, &target)
        return self.run_reveal(as_key(key), label, target, as_time(time))

    def advance(self, time):
        """Set the clock while no rows come, and learn or time out every row that is then due.

        The time is trusted. Other threads may use the model meanwhile.

        Parameters
        ----------
        time : datetime, numpy.datetime64 or seconds
        """
        if time is None:
            raise TypeError("time must be a datetime, a numpy.datetime64 or seconds, not None")
        cdef dn_time moment = as_time(time)
        cdef dn_context *context
        cdef bint more_is_due = True
        cdef int slot
        while more_is_due:
            context = self.begin(True, &slot)
            try:
                self.check_time(moment, False)
                with nogil:
                    more_is_due = dn_model_advance(self.core, context, moment, ROWS_PER_HOLD)
            finally:
                self.end(slot, hand_over=True)
            PyErr_CheckSignals()

    def discard(self, key):
        """Drop a waiting row that will have no outcome, as when a payment was blocked.

        Call it soon: under a default label, a row is learned long before its time-out.

        Parameters
        ----------
        key : int or str

        Returns
        -------
        bool
            Whether a row waited under the key.
        """
        cdef dn_key packed = as_key(key)
        self.enter()
        cdef bint waited = dn_model_discard(self.core, packed)
        self.leave()
        return waited

    def forget(self, feature, value):
        """Erase what the model stores under one value of a feature, such as a user's id.

        That is the value's own weights, its history, and every waiting row that has it. What its
        rows taught the weights that all rows share cannot be taken back. The call reads all
        waiting rows, and other threads wait for it.

        Parameters
        ----------
        feature : str or int
            The feature's name, or its position in rows without names.
        value : str or int

        Returns
        -------
        int
            How many waiting rows were dropped.
        """
        cdef dn_cell cell
        cdef int64_t rows
        cdef int slot
        memset(&cell, 0, sizeof(cell))
        if not set_scalar(&cell, value, SHARED_INDICATOR, NULL):
            raise TypeError(f"a value of {feature!r} must be one id, not {type(value).__name__}")
        cell.name = hash_name(feature)
        cdef dn_context *context = self.begin(True, &slot)
        with nogil:
            rows = dn_model_forget(self.core, context, &cell)
        self.end(slot, hand_over=True)
        if rows < 0:
            raise ValueError(f"the model has no feature {feature!r}")
        return rows


cdef class RowCalls(Model):
    """Those of classifiers and regressors."""

    def predict_one(self, x):
        """Give a row's likeliest label, or a regressor's number. Predicting changes nothing.

        Parameters
        ----------
        x : dict, sequence or 1-D array

        Returns
        -------
        label or float
            Before any label was seen, a classifier gives None and a regressor 0.0.
        """
        cdef Call call = new_call(DN_PREDICT)
        return self.run(x, None, &call)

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
        label or float
            What `predict_one` would give.
        """
        cdef Call call
        observing(&call, key, time)
        return self.run(x, None, &call)


cdef class ClassifierCalls(RowCalls):
    def predict_proba_one(self, x):
        """Give ``{label: probability}`` for a row, in the order of `classes_`."""
        cdef Call call = new_call(DN_PREDICT)
        return run_for_probabilities(self, x, &call)

    def observe_proba(self, x, key, *, time=None):
        """Do as `observe`, but give ``{label: probability}``."""
        cdef Call call
        observing(&call, key, time)
        return run_for_probabilities(self, x, &call)


cdef class RegressorCalls(RowCalls):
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

    def observe_interval(self, x, key, coverage=0.9, *, time=None):
        """Do as `observe`, but give ``(value, low, high)``; see `predict_interval_one`."""
        cdef Call call
        observing(&call, key, time)
        call.coverage = checked_coverage(coverage)
        self.run(x, None, &call)
        return call.value, call.bounds[0], call.bounds[1]
