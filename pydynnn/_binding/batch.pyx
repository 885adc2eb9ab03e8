# Many rows and labels through a model. Runs of ordinary calls go without the GIL, and the lock is
# let go between runs. A call that needs more, such as a new column or class, is made singly.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, isnan
from libc.string cimport memcpy

from pydynnn._binding.base cimport initialise
from pydynnn._binding.c_model cimport *
from pydynnn._binding.chunks cimport Chunk
from pydynnn._binding.labels cimport MOST_CLASSES, Labels, as_key
from pydynnn._binding.model cimport (
    DN_LEARN, DN_OBSERVE, DN_PREDICT, DN_REVEAL, NEW_CLASS, Call, Model, end_call, is_ordinary,
    new_call, predict_into,
)

import numpy as np

from pydynnn._binding.calls import checked_coverage, checked_levels
from pydynnn._inputs import plain_items

initialise()

cdef Py_ssize_t MOST_STEPS = 1024  # in one run
cdef tuple REFUSALS = (ValueError, TypeError, OverflowError)


# One event of a batch, which is a row or a late label.
cdef struct Step:
    Call call
    Py_ssize_t event, row


cdef class Batch:
    """Makes the calls that a subclass describes, and keeps their answers by row.

    A classifier's are `predictions` (class numbers, or -1) and `scores` (by class number), and
    `labels` is its table after the last call. A regressor's are `values`, `bounds` and `quantiles`.
    """

    cdef Model model
    cdef Chunk chunk
    cdef Call usual  # what all calls have in common
    cdef Step *steps  # those described and not yet made
    cdef list pending  # their labels
    cdef Py_ssize_t row  # the next to be described
    cdef double absent  # the score of a class that was not yet known
    cdef double[MOST_CLASSES] probabilities
    cdef readonly cnp.ndarray predictions, scores, values, bounds, quantiles
    cdef readonly Labels labels
    cdef readonly dict errors  # why events were refused; if None, a refusal is raised

    cdef object describe(self, Py_ssize_t event, Call *call):
        """Complete an event's call and give its label, or None. A row raises `row` by 1."""
        raise NotImplementedError

    cdef run(self, Py_ssize_t events, bint with_scores, watch=None):
        cdef Py_ssize_t event, rows = self.chunk.count if self.usual.answers else 0
        cdef bint regresses = self.model.regresses
        cdef bytearray memory = bytearray(min(events, MOST_STEPS) * sizeof(Step))
        cdef Step *step
        self.steps, self.pending = <Step *><char *>memory, []
        self.predictions = np.empty(0 if regresses else rows, np.int32)
        self.values = np.empty(rows if regresses else 0)
        self.predictions.fill(-1)
        self.values.fill(NAN)
        self.bounds = np.empty((rows, 2 if self.usual.coverage else 0))
        self.quantiles = np.empty((rows, self.usual.level_count))
        self.scores = np.empty((rows, 0))
        self.usual.probabilities = self.probabilities if with_scores and not regresses else NULL
        self.follow_classes(0)
        cdef Py_ssize_t pause = -1 if watch is None else watch(0)
        for event in range(events):
            step = self.steps + len(self.pending)
            step.call = self.usual
            step.event, step.row = event, self.row
            try:
                label = self.describe(event, &step.call)
                if step.call.action != DN_REVEAL and step.row >= self.chunk.start + self.chunk.rows:
                    self.flush()  # the pending rows lie in the chunk
                    self.steps[0], step = step[0], self.steps
                    self.chunk.read(step.row)
            except REFUSALS as error:
                self.refuse(event, error)
                continue
            step.call.target.label = self.number_of(label)
            step.call.quantiles = <double *>cnp.PyArray_GETPTR1(self.quantiles, step.row)
            self.pending.append(label)
            if len(self.pending) == MOST_STEPS or self.row == pause:
                self.flush()
                pause = watch(self.row) if self.row == pause else pause
        self.flush()
        if self.scores.shape[1] > len(self.labels.values):
            self.scores = self.scores[:, :len(self.labels.values)].copy()

    cdef refuse(self, Py_ssize_t event, error):
        if self.errors is None:
            raise error
        self.errors[event] = str(error)

    cdef uint32_t number_of(self, label) except? 1_000_000:
        if label is None:
            return 0
        try:
            return <uint32_t>self.labels.find(label)
        except TypeError:  # which the single call raises again, in its turn
            return NEW_CLASS

    cdef follow_classes(self, Py_ssize_t first):
        """If the model's classes have changed, make room and renumber the steps from `first`."""
        labels = self.model._tables()[1]
        if labels is self.labels:
            return
        self.labels = labels
        for index in range(first, len(self.pending)):
            self.steps[index].call.target.label = self.number_of(self.pending[index])
        cdef Py_ssize_t width = self.scores.shape[1], classes = len(labels.values)
        if self.usual.probabilities != NULL and width < classes:
            wider = np.full((len(self.scores), max(classes, 2 * width)), self.absent)
            wider[:self.row, :width] = self.scores[:self.row]
            self.scores = wider

    cdef flush(self):
        """Make the pending calls."""
        cdef Py_ssize_t done = 0
        while (done := self.run_ordinary(done)) < len(self.pending):
            self.run_singly(done)
            done += 1
        self.pending.clear()
        PyErr_CheckSignals()

    cdef Py_ssize_t run_ordinary(self, Py_ssize_t index) except -1:
        """Make calls from `index` for as long as they are ordinary, and give the next one's."""
        cdef Py_ssize_t count = len(self.pending)
        cdef int slot
        if index == count:
            return index
        cdef dn_context *context = self.model.begin(self.usual.action != DN_PREDICT, &slot)
        cdef bint any_early = len(self.model._early_labels)
        if self.model.labels is self.labels:
            with nogil:
                while index < count and self.try_step(context, self.steps + index, any_early):
                    index += 1
        self.model.end(slot, hand_over=True)
        return index

    @cython.final
    cdef bint try_step(self, dn_context *context, Step *step, bint any_early) noexcept nogil:
        """Make a call, unless it may be refused, draw a warning or need the model to grow."""
        cdef dn_model *core = self.model.core
        cdef Call *call = &step.call
        if call.action != DN_PREDICT and not is_ordinary(core, call, any_early):
            return False
        if call.action == DN_REVEAL:
            dn_model_reveal(core, context, call.key, call.target, call.time)
            return True
        if call.action == DN_OBSERVE:
            dn_model_prefetch(core, call.key)
        if dn_model_encode(core, context, &self.chunk.records[step.row - self.chunk.start]):
            return False
        if context.encoded.problem or (context.encoded.novel and call.action != DN_PREDICT):
            return False
        predict_into(core, context, call)
        if end_call(core, context, call):
            return False
        self.keep_answer(step)
        return True

    cdef run_singly(self, Py_ssize_t index):
        cdef Step *step = self.steps + index
        label = self.pending[index]
        try:
            if step.call.action == DN_REVEAL:
                self.model.run_reveal(step.call.key, label, step.call.target, step.call.time)
            else:
                self.model.run(self.chunk.row(step.row), label, &step.call)
        except REFUSALS as error:
            step.call.answers = False
            self.refuse(step.event, error)
        self.follow_classes(index + 1)
        self.keep_answer(step)

    @cython.final
    cdef void keep_answer(self, const Step *step) noexcept nogil:
        cdef const Call *call = &step.call
        if not call.answers or call.action == DN_REVEAL:
            return
        cdef size_t row = step.row, width = cnp.PyArray_DIM(self.scores, 1)
        cdef size_t score_bytes = min(call.outputs, width) * sizeof(double)
        if not self.model.regresses:
            (<int32_t *>cnp.PyArray_DATA(self.predictions))[row] = call.label
            memcpy(cnp.PyArray_GETPTR1(self.scores, row), self.probabilities, score_bytes)
            return
        (<double *>cnp.PyArray_DATA(self.values))[row] = call.value
        if call.coverage:
            memcpy(cnp.PyArray_GETPTR1(self.bounds, row), call.bounds, sizeof(call.bounds))


cdef per_item(values, dtype, Py_ssize_t count):
    if values is not None and np.shape(values) != (count,):
        raise ValueError(f"{count:,} values are needed, not an array of shape {np.shape(values)}")
    return None if values is None else np.require(values, dtype, "A")


@cython.final
cdef class BatchRun(Batch):
    """One pass of a Table through a model.

    With `y`, each row is learned. With `reveals`, which is (before, keys, y, times), it is observed
    under the key `first_key + row`, and reveal i is made just before row `before[i]`. `times` are
    the rows' own, in seconds. Answers are kept with `predict`, a `coverage` or `levels`, and
    `scores` with `probabilities`. `watch` is called with the count of rows done, first with 0, and
    gives the count at which to call it again.
    """

    cdef object y  # an iterator
    cdef const float[:] weights
    cdef const double[:] times, reveal_times
    cdef const int64_t[:] before
    cdef const uint64_t[:] keys
    cdef uint64_t first_key
    cdef Py_ssize_t reveal, reveals

    def __init__(
        self, Model model not None, table, y=None, weights=None, *, bint predict=False,
        bint probabilities=False, uint64_t first_key=0, coverage=None, times=None, reveals=None,
        levels=None, watch=None,
    ):
        cdef Py_ssize_t labelled = table.rows
        self.model, self.chunk, self.first_key = model, Chunk(table, model.text_parts), first_key
        self.usual = new_call(DN_PREDICT if y is None else DN_LEARN)
        self.usual.answers = predict or coverage is not None or levels is not None
        if reveals is not None:
            before, keys, y, reveal_times = reveals
            self.usual.action, self.reveals, labelled = DN_OBSERVE, len(before), len(before)
            self.before = per_item(before, np.int64, labelled)
            self.keys = per_item(keys, np.uint64, labelled)
            self.reveal_times = per_item(reveal_times, np.float64, labelled)
        self.y = None if y is None else plain_items(per_item(y, None, labelled))
        self.weights = per_item(weights, np.float32, labelled)
        self.times = per_item(times, np.float64, table.rows)
        self.usual.coverage = 0 if coverage is None else checked_coverage(coverage)
        cdef cnp.ndarray checked = np.array([] if levels is None else checked_levels(levels), float)
        self.usual.levels, self.usual.level_count = <double *>checked.data, len(checked)
        self.run(table.rows + self.reveals, probabilities, watch)

    cdef object describe(self, Py_ssize_t event, Call *call):
        cdef Py_ssize_t index = self.reveal
        if index < self.reveals and self.before[index] <= self.row:
            self.reveal += 1
            call.action, call.key = DN_REVEAL, dn_key(DN_BATCH_KEYS, self.keys[index])
            call.time.seconds = NAN if self.reveal_times is None else self.reveal_times[index]
        elif (index := self.row) < self.chunk.count:
            self.row += 1
            call.key = dn_key(DN_BATCH_KEYS, self.first_key + index)
            call.time.seconds = NAN if self.times is None else self.times[index]
            if call.action != DN_LEARN:
                return None
        else:
            raise ValueError("a reveal comes after the last row, or they are not sorted")
        cdef double weight = 1.0 if self.weights is None else self.weights[index]
        return self.model.checked_label(next(self.y), weight, &call.target)


@cython.final
cdef class EventRun(Batch):
    """Event i reveals `labels[i]`, or if that is None, observes the next row of `rows` as a dict.

    `times` is a `Seconds` or None. A refused event is skipped. NaN stands where no answer is.
    """

    cdef list keys, given_labels
    cdef const double[:] times

    def __init__(self, Model model not None, rows, list keys not None, list labels not None, times):
        if len(keys) != len(labels) or sum([label is None for label in labels]) != rows.rows:
            raise ValueError("the events' columns differ in length")
        self.model, self.chunk = model, Chunk(rows, model.text_parts, as_dicts=True)
        self.keys, self.given_labels, self.errors, self.absent = keys, labels, {}, NAN
        self.usual = new_call(DN_OBSERVE)
        self.times = per_item(times and times.values, np.float64, len(labels))
        if times is not None:
            self.usual.time.zone = <dn_zone><int>("number", "naive", "zoned").index(times.kind)
        self.run(len(labels), True)
        self.errors = dict(sorted(self.errors.items()))

    cdef object describe(self, Py_ssize_t event, Call *call):
        label = self.given_labels[event]
        self.row += label is None
        call.key = as_key(self.keys[event])
        if self.times is not None:
            call.time.seconds = self.times[event]
            if isnan(call.time.seconds):
                raise ValueError("time is missing")
        if label is None:
            return None
        call.action = DN_REVEAL
        return self.model.checked_label(label, 1.0, &call.target)
