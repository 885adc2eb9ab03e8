# A table of rows and labels through a model. Each event takes the same steps as a call of `observe`
# or `reveal`, with no Python object made for its row.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isnan
from libc.string cimport memcpy

from pydynnn._binding.base cimport check, doubles, initialise
from pydynnn._binding.chunks cimport MOST_CHUNK_ROWS, Chunk
from pydynnn._binding.labels cimport as_key
from pydynnn._binding.model cimport (
    DN_OBSERVE, MOST_CLASSES, Call, Model, dn_context, dn_model_encode, new_call
)
from pydynnn._binding.records cimport DN_RECORD_DICT, dn_record
from pydynnn._binding.values cimport dn_zone

import numpy as np

initialise()

cdef tuple REFUSALS = (ValueError, TypeError, OverflowError)


@cython.final
cdef class EventRun:
    """Event i reveals `labels[i]`, or if that is None, observes the next row of `rows`.

    `times` is a `Seconds` or None. Row r's answer is `answers[r]`, which is a class number or a
    regressor's value, and `scores[r]`, by class number. NaN stands where there is none.
    """

    cdef Model model
    cdef Chunk chunk
    cdef Py_ssize_t unread_until  # rows before this lie in a chunk that could not be read whole
    cdef readonly cnp.ndarray answers, scores
    cdef readonly dict errors

    def __init__(self, Model model not None, rows, list keys not None, list labels not None, times):
        cdef Py_ssize_t event, row = -1
        cdef double[MOST_CLASSES] probabilities
        cdef Call call
        cdef cnp.ndarray seconds = None
        cdef int zone = 0
        if times is not None:
            seconds = np.require(times.values, np.float64, "CA").reshape(len(labels))
            zone = ("number", "naive", "zoned").index(times.kind)
        if len(keys) != len(labels) or sum(label is None for label in labels) != rows.rows:
            raise ValueError("the events' columns differ in length")
        self.model, self.chunk, self.errors = model, Chunk(rows, model.text_parts), {}
        self.chunk.kind = DN_RECORD_DICT  # so that the order of the columns changes no answer
        self.answers, self.scores = np.full(rows.rows, np.nan), np.empty((rows.rows, 0))

        for event in range(len(labels)):
            label = labels[event]
            row += label is None
            call = new_call(DN_OBSERVE)
            try:
                call.key = as_key(keys[event])
                if seconds is not None:
                    call.time.seconds, call.time.zone = doubles(seconds)[event], <dn_zone>zone
                    if isnan(call.time.seconds):
                        raise ValueError("time is missing")
                if label is None:
                    call.probabilities = probabilities
                    self.observe(row, &call)
                    self.keep_answer(row, &call)
                else:
                    label = model.checked_label(label, 1.0, &call.target)
                    model.run_reveal(call.key, label, call.target, call.time)
            except REFUSALS as error:
                self.errors[event] = str(error)
            if event % MOST_CHUNK_ROWS == 0:
                with nogil:  # gives other threads a turn
                    pass
                PyErr_CheckSignals()

    cdef observe(self, Py_ssize_t row, Call *call):
        """A row that is refused or needs new columns takes the way of a single one."""
        cdef Model model = self.model
        cdef Chunk chunk = self.chunk
        cdef const dn_record *record
        cdef dn_context *context
        cdef int slot
        if row >= max(self.unread_until, chunk.start + chunk.rows):
            try:
                chunk.read(row, MOST_CHUNK_ROWS)
            except REFUSALS:
                self.unread_until = row + MOST_CHUNK_ROWS
        if row >= self.unread_until:
            record = &chunk.records[row - chunk.start]
            context = model.begin(True, &slot)
            try:
                check(dn_model_encode(model.core, context, record))
                if not context.encoded.problem and not context.encoded.novel:
                    return model.step(context, record, None, call, None)
            finally:
                model.end(slot)
        return model.run(dict(chunk.table.row(row)), None, call)

    cdef keep_answer(self, Py_ssize_t row, const Call *call):
        cdef size_t width = cnp.PyArray_DIM(self.scores, 1)
        if self.model.regresses:
            doubles(self.answers)[row] = call.value
        elif call.label >= 0:
            doubles(self.answers)[row] = call.label
            if width < call.outputs:
                more = max(call.outputs - width, width)
                self.scores = np.pad(self.scores, ((0, 0), (0, more)), constant_values=np.nan)
                width += more
            memcpy(
                doubles(self.scores) + row * width, call.probabilities,
                call.outputs * sizeof(double),
            )
