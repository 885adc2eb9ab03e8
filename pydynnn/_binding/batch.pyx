# Many rows through a model. Stretches that need no growth run in C without the GIL; a row that
# brings a new column or class takes the single-row steps. The lock is let go between stretches.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from pydynnn._binding.base cimport check, dn_status, doubles, initialise
from pydynnn._binding.encoder cimport Encoder, encodable
from pydynnn._binding.labels cimport Labels, dn_key
from pydynnn._binding.model cimport DN_BATCH_KEYS, Model, dn_batch, dn_batch_run, dn_model_measure

import numpy as np

initialise()

cdef Py_ssize_t MOST_STRETCH_ROWS = 1024
cdef Py_ssize_t MOST_STRETCH_VALUES = 1 << 17


cdef inline Py_ssize_t stretch_rows(Encoder encoder, Labels labels) noexcept:
    cdef Py_ssize_t values = encoder.width() + len(labels.values) + 1
    return min(MOST_STRETCH_ROWS, MOST_STRETCH_VALUES // values + 1)


def plan_batch(Model model not None, batch, cnp.ndarray y):
    """Check every row and label, and give the encoder and labels that the model would grow to."""
    cdef Encoder own, encoder
    cdef Labels labels
    cdef Py_ssize_t row = 0, stop, rows = len(batch.rows)
    own, labels = model._tables()
    encoder = own
    while row < rows:
        stop = min(rows, row + stretch_rows(encoder, labels))
        row += len(encoder.encode_rows(batch, row, stop, True))
        if row < stop:
            encoder = own.copy() if encoder is own else encoder
            x = encodable(batch.row(row))
            encoder.extend(x)
            row += 1
        PyErr_CheckSignals()
    for row in range(0, 0 if y is None else len(y), 1 << 16):
        labels = labels.extended(y[row:row + (1 << 16)].tolist())
    model.enter()
    try:
        model.require_room(encoder, labels)
    finally:
        model.leave()
    return encoder, labels


def encode_for_fit(Model model not None, batch, cnp.ndarray y not None):
    """Grow a new model, which no other thread can see, to a whole data set and scale it to that.

    Gives the raw rows (float64, NaN for missing) and the class numbers (uint32).
    """
    cdef Encoder encoder
    cdef Labels labels
    encoder, labels = plan_batch(model, batch, y)
    model.grow(encoder, labels)
    cdef cnp.ndarray raw = encoder.encode_rows(batch, 0, len(batch.rows), False).copy()
    cdef double *first = doubles(raw)
    cdef Py_ssize_t turn, row, rows = len(raw), width = encoder.width()
    # The scaler follows drift, so it must not meet sorted rows in their order.
    cdef const Py_ssize_t[::1] scattered = np.argsort(np.arange(rows) * 0.6180339887498949 % 1)
    with nogil:
        for turn in range(rows):
            row = scattered[turn]
            dn_model_measure(model.core, first + row * width)
            memcpy(first + row * width, model.core.row.raw, width * sizeof(double))
    return raw, labels.numbered(y.tolist())


@cython.final
cdef class BatchRun:
    """One pass of a Batch through a model. See dn_batch for `y`, `delay` and `first_key`.

    With `predict`, the results are `predictions` (class numbers, or -1) and, with `probabilities`,
    `scores` (by class number). `labels` is the model's table after the last row.
    """

    cdef Model model
    cdef object batch
    cdef cnp.ndarray y, weights
    cdef uint64_t delay, first_key
    cdef readonly cnp.ndarray predictions, scores
    cdef readonly Labels labels

    def __init__(
        self,
        Model model not None,
        batch,
        cnp.ndarray y=None,
        cnp.ndarray weights=None,
        *,
        bint predict=False,
        bint probabilities=False,
        uint64_t delay=0,
        uint64_t first_key=0,
    ):
        cdef Py_ssize_t row = 0, rows = len(batch.rows)
        self.model, self.batch, self.y, self.weights = model, batch, y, weights
        self.delay, self.first_key = delay, first_key
        self.labels = model._tables()[1]
        self.predictions = np.empty(rows, np.int32) if predict else None
        self.scores = np.zeros((rows, 0)) if probabilities else None
        while row < rows:
            model.enter(for_long=True)
            try:
                row += self.run_stretch(row, rows, self.changes_model()) or self.run_novel(row)
                self.labels = model.labels
            finally:
                model.leave()
            PyErr_CheckSignals()
        if probabilities:
            self.widen_scores(len(self.labels.values))

    cdef inline bint changes_model(self) noexcept:
        return self.y is not None or self.delay

    cdef widen_scores(self, Py_ssize_t classes):
        if cnp.PyArray_DIM(self.scores, 1) < classes:
            wider = np.zeros((len(self.scores), classes))
            wider[:, :cnp.PyArray_DIM(self.scores, 1)] = self.scores
            self.scores = wider

    cdef Py_ssize_t run_stretch(self, Py_ssize_t start, Py_ssize_t stop, bint learn) except -1:
        """Run rows from `start` until one would make the model grow, and give their count."""
        cdef Model model = self.model
        cdef cnp.ndarray raw, labels, weights
        cdef dn_batch job = dn_batch(0, NULL, NULL, NULL, 0, self.first_key + start, NULL, NULL)
        cdef dn_status status
        stop = min(stop, start + stretch_rows(model.encoder, model.labels))
        if learn:
            job.delay = self.delay
        if learn and self.y is not None:
            labels = model.labels.numbered(self.y[start:stop].tolist())
            job.labels = <const uint32_t *>cnp.PyArray_DATA(labels)
            stop = start + len(labels)
        raw = model.encoder.encode_rows(self.batch, start, stop, learn)
        job.raw, job.rows = doubles(raw), len(raw)
        if self.weights is not None:
            weights = np.ascontiguousarray(self.weights[start:stop], np.float32)
            job.weights = <const float *>cnp.PyArray_DATA(weights)
        if self.predictions is not None:
            job.predictions = <int32_t *>cnp.PyArray_DATA(self.predictions) + start
        if self.scores is not None:
            scores = np.empty((job.rows, len(model.labels.values)))
            job.probabilities = doubles(scores)
        with nogil:
            status = dn_batch_run(model.core, &job)
        check(status)
        if self.scores is not None:
            self.widen_scores(scores.shape[1])
            self.scores[start:start + len(scores), :scores.shape[1]] = scores
        return job.rows

    cdef Py_ssize_t run_novel(self, Py_ssize_t row) except -1:
        cdef float weight = 1.0 if self.weights is None else self.weights[row]
        cdef dn_key key = dn_key(DN_BATCH_KEYS, self.first_key + row)
        if self.predictions is not None:
            self.run_stretch(row, row + 1, False)
        x = encodable(self.batch.row(row))
        if not self.delay:
            self.model.learn(x, self.y[row], weight)
            return 1
        self.model.keep(x, key)
        if self.y is not None:
            key.low -= self.delay
            self.model.learn_kept(key, self.y[row], weight)
        return 1


def reveal_batch(Model model not None, uint64_t first_key, labels):
    """Give the rows that a delayed BatchRun left waiting their labels."""
    cdef dn_key key = dn_key(DN_BATCH_KEYS, first_key)
    for y in labels:
        model.enter()
        try:
            model.learn_kept(key, y, 1.0)
        finally:
            model.leave()
        key.low += 1
        PyErr_CheckSignals()
