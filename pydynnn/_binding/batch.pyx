# Many rows through a model. Chunks run in C without the GIL, and the lock is let go between them. A
# row or a label that needs more, such as a new column or class, takes the way of a single one.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from pydynnn._binding.base cimport check, dn_status, doubles, floats_of, initialise
from pydynnn._binding.chunks cimport MOST_CHUNK_ROWS, Chunk
from pydynnn._binding.encoder cimport (
    Encoder, dn_admission, dn_admission_update, dn_encode, dn_encoded, dn_encoded_release
)
from pydynnn._binding.labels cimport Labels, dn_key
from pydynnn._binding.model cimport (
    DN_BATCH_KEYS,
    DN_LEARN,
    DN_OBSERVE,
    DN_PREDICT,
    MOST_CLASSES,
    Call,
    Model,
    dn_action,
    dn_batch,
    dn_batch_is_at_reveal,
    dn_batch_run,
    dn_context,
    dn_model_encode,
    dn_model_measure,
    dn_screen_apply,
    dn_target,
    new_call,
)
from pydynnn._binding.records cimport (
    DN_PLAIN_SECONDS, Reader, dn_record, dn_record_buffer_release, dn_time, open_reader, read_row
)

import numpy as np

from pydynnn._binding.calls import checked_coverage, checked_levels
from pydynnn._inputs import as_targets

initialise()

cdef Py_ssize_t MOST_CHUNK_REVEALS = 1024


cdef Encoder plan_row(
    Encoder encoder, bint is_copy, dn_admission *admission, x, int text_parts, dn_encoded *encoded
):
    """Do for a row what `Model.run` would, to the encoder alone."""
    cdef Reader reader
    cdef dn_record record
    cdef list notes = []
    open_reader(&reader, text_parts)
    try:
        read_row(&reader, x, &record, notes)
        check(dn_encode(&encoder.schema, admission, &record, encoded))
        while encoded.problem:
            encoder.complain(&record, notes, encoded)
            check(dn_encode(&encoder.schema, admission, &record, encoded))
        if encoded.novel:
            encoder = encoder if is_copy else encoder.copy()
            encoder.extend(&record, notes, encoded)
            check(dn_encode(&encoder.schema, admission, &record, encoded))
        return encoder
    finally:
        dn_record_buffer_release(&reader.buffer)


def plan_batch(Model model not None, table, y):
    """Check every row and label, and give the encoder and labels that the model would grow to."""
    cdef Chunk chunk = Chunk(table, model.text_parts)
    cdef Py_ssize_t row, start = 0, rows = table.rows
    cdef dn_encoded encoded
    model.enter()
    cdef Encoder own = model.encoder, encoder = own
    cdef Labels labels = model.labels
    cdef dn_admission admission = model.core.admission
    model.leave()

    admission.ids.enabled = False  # new ids are no cause to refuse a row
    memset(&encoded, 0, sizeof(encoded))
    try:
        while start < rows:
            chunk.read(start, MOST_CHUNK_ROWS)
            for row in range(chunk.rows):
                check(dn_encode(&encoder.schema, &admission, &chunk.records[row], &encoded))
                if encoded.problem or encoded.novel:
                    x = table.row(start + row)
                    encoder = plan_row(
                        encoder, encoder is not own, &admission, x, model.text_parts, &encoded
                    )
                dn_admission_update(&admission, &encoder.schema, encoded.keys, encoded.raw)
            start += chunk.rows
            if isinstance(chunk.data, np.ndarray) and (
                encoder.schema.is_plain or encoder.schema.takes_tokens
            ):
                break  # the other rows are like these
            PyErr_CheckSignals()
    finally:
        dn_encoded_release(&encoded)

    if model.first_labels is not None and not labels.values:
        labels = model.first_labels
    if y is not None and model.regresses:
        labels = labels.extended([0][:len(as_targets(y))])
    for row in range(0, 0 if y is None or model.regresses else len(y), 1 << 16):
        labels = labels.extended(y[row:row + (1 << 16)].tolist())
    model.enter()
    try:
        if labels is not model.labels or not model.sheds_features():
            model.require_room(encoder, labels)
    finally:
        model.leave()
    return encoder, labels


def encode_for_fit(Model model not None, table, cnp.ndarray y not None):
    """Grow a new model, which no other thread can see, to a whole data set and scale it to that.

    Gives the raw rows (float64, NaN for missing), and the class numbers (uint32) or the targets.
    """
    cdef Encoder encoder
    cdef Labels labels
    encoder, labels = plan_batch(model, table, y)
    cdef Chunk chunk = Chunk(table, model.text_parts)
    cdef size_t row, start = 0, rows = table.rows, width = encoder.schema.columns
    cdef cnp.ndarray raw = np.empty((rows, width))
    cdef double *first = doubles(raw)
    cdef int slot
    cdef dn_context *context = model.begin(True, &slot)
    try:
        model.grow(context, encoder, labels)
    finally:
        model.end(slot)
    while start < rows:
        chunk.read(start, MOST_CHUNK_ROWS)
        for row in range(<size_t>chunk.rows):
            check(dn_model_encode(model.core, context, &chunk.records[row]))
            memcpy(first + (start + row) * width, context.encoded.raw, width * sizeof(double))
        start += chunk.rows
    # The scaler follows drift, so it must not meet sorted rows in their order.
    for row in np.argsort(np.arange(rows) * 0.6180339887498949 % 1).tolist():
        check(dn_model_measure(model.core, context, first + row * width))
    # Only now, so that an error code is known as such in the first rows too.
    for row in range(rows):
        dn_screen_apply(&model.core.screen, width, first + row * width, first + row * width)
    return raw, as_targets(y) if model.regresses else labels.numbered(y.tolist())


cdef cnp.ndarray per_item(values, dtype, Py_ssize_t count):
    if values is None:
        return None
    values = np.require(values, dtype, "CA")
    if values.shape != (count,):
        raise ValueError(f"{count:,} values are needed, not an array of shape {values.shape}")
    return values


cdef inline const double *doubles_from(cnp.ndarray values, Py_ssize_t start) noexcept:
    return NULL if values is None else doubles(values) + start


@cython.final
cdef class BatchRun:
    """One pass of a Table through a model.

    With `y`, each row is learned. With `reveals`, which is (before, keys, y, times), it is observed
    under the key `first_key + row`, and reveal i is made just before row `before[i]`. `times` are
    the rows' own, in seconds.

    With `predict`, a classifier's results are `predictions` (class numbers, or -1) and, with
    `probabilities`, `scores` (by class number); `labels` is its table after the last row. A
    regressor's are `values` and, with a `coverage`, `bounds`; with `levels`, `quantiles`.
    """

    cdef Model model
    cdef Chunk chunk
    cdef dn_action action
    cdef cnp.ndarray y, weights, times, before, keys, reveal_times, levels
    cdef uint64_t first_key
    cdef double coverage
    cdef Py_ssize_t row, reveal
    cdef readonly cnp.ndarray predictions, scores, values, bounds, quantiles
    cdef readonly Labels labels

    def __init__(
        self, Model model not None, table, y=None, weights=None, *, bint predict=False,
        bint probabilities=False, uint64_t first_key=0, coverage=None, times=None, reveals=None,
        levels=None,
    ):
        cdef Py_ssize_t rows = table.rows, labelled = rows
        self.model, self.first_key = model, first_key
        self.chunk = Chunk(table, model.text_parts)
        self.action = DN_PREDICT if y is None else DN_LEARN
        if reveals is not None:
            before, keys, y, reveal_times = reveals
            self.action, labelled = DN_OBSERVE, len(before)
            self.before = per_item(before, np.int64, labelled)
            self.keys = per_item(keys, np.uint64, labelled)
            self.reveal_times = per_item(reveal_times, np.float64, labelled)
        if y is not None:
            self.y = per_item(as_targets(y) if model.regresses else y, None, labelled)
        self.weights = per_item(weights, np.float32, labelled)
        self.times = per_item(times, np.float64, rows)
        if model.regresses:
            self.values = np.empty(rows) if predict else None
            if coverage is not None:
                self.coverage, self.bounds = checked_coverage(coverage), np.empty((rows, 2))
            if levels is not None:
                self.levels = np.array(checked_levels(levels), np.float64)
                self.quantiles = np.empty((rows, len(self.levels)))
        else:
            self.predictions = np.empty(rows, np.int32) if predict else None
            self.scores = np.zeros((rows, 0)) if probabilities else None

        self.labels = model._tables()[1]
        while self.row < rows or (self.before is not None and self.reveal < labelled):
            if self.row == self.chunk.start + self.chunk.rows:
                self.chunk.read(self.row, MOST_CHUNK_ROWS)
            self.run_chunk(rows)
            PyErr_CheckSignals()
        if self.scores is not None:
            self.widen_scores(len(self.labels.values))
            self.scores = np.ascontiguousarray(self.scores[:, :len(self.labels.values)])

    cdef widen_scores(self, Py_ssize_t classes):
        cdef Py_ssize_t width = cnp.PyArray_DIM(self.scores, 1)
        if width < classes:
            wider = np.zeros((len(self.scores), max(classes, 2 * width)))
            wider[:self.row, :width] = self.scores[:self.row]
            self.scores = wider

    cdef cnp.ndarray describe(self, dn_batch *job, Py_ssize_t rows):
        """Fill a job with what is left of the chunk. Gives an array that it points into."""
        cdef Py_ssize_t row = self.row, first = row, stop = self.chunk.start + self.chunk.rows
        cdef Py_ssize_t last = stop
        cdef cnp.ndarray numbers = None
        memset(job, 0, sizeof(dn_batch))
        if self.action == DN_OBSERVE:
            first = self.reveal
            last = len(self.y) if stop == rows else self.before.searchsorted(stop, "right")
            if last > first + MOST_CHUNK_REVEALS:
                last = first + MOST_CHUNK_REVEALS
                stop = max(row, min(stop, self.before[last]))
            job.reveals, job.first_row = max(0, last - first), row
            job.before = <const int64_t *>cnp.PyArray_DATA(self.before) + first
            job.keys = <const uint64_t *>cnp.PyArray_DATA(self.keys) + first
            job.reveal_times = doubles_from(self.reveal_times, first)
        job.action, job.rows, job.first_key = self.action, stop - row, self.first_key + row
        job.records = &self.chunk.records[row - self.chunk.start]
        job.times = doubles_from(self.times, row)
        if self.y is not None and self.model.regresses:
            job.targets.values = doubles_from(self.y, first)
        elif self.y is not None:
            numbers = self.labels.numbered(self.y[first:last].tolist())
            job.targets.classes = <const uint32_t *>cnp.PyArray_DATA(numbers)
        if self.weights is not None:
            job.targets.weights = floats_of(self.weights) + first

        if self.predictions is not None:
            job.classes = <int32_t *>cnp.PyArray_DATA(self.predictions) + row
        if self.scores is not None:
            self.widen_scores(len(self.labels.values))
            job.stride = cnp.PyArray_DIM(self.scores, 1)
            job.probabilities = doubles(self.scores) + row * job.stride
        job.values = <double *>doubles_from(self.values, row)
        job.bounds, job.coverage = <double *>doubles_from(self.bounds, 2 * row), self.coverage
        if self.levels is not None:
            job.levels, job.level_count = doubles(self.levels), len(self.levels)
            job.quantiles = doubles(self.quantiles) + row * job.level_count
        return numbers

    cdef run_chunk(self, Py_ssize_t rows):
        cdef Model model = self.model
        cdef dn_batch job
        cdef dn_status status
        cdef int slot
        cdef Labels numbering = self.labels
        _numbers = self.describe(&job, rows)
        cdef dn_context *context = model.begin(self.action != DN_PREDICT, &slot)
        try:
            self.labels = model.labels
            if self.labels is not numbering:  # the classes have changed since: describe it anew
                return
            with nogil:
                status = dn_batch_run(model.core, context, &job)
        finally:
            model.end(slot, hand_over=True)
        check(status)
        self.row += job.row
        self.reveal += job.reveal
        if dn_batch_is_at_reveal(&job):
            self.run_reveal()
        elif job.row < job.rows:
            self.run_row()
        elif not job.rows and not job.reveal:
            raise ValueError("a reveal comes after the last row, or they are not sorted")
        else:
            return
        self.labels = model._tables()[1]

    cdef object label_at(self, Py_ssize_t index, dn_target *target):
        weight = 1.0 if self.weights is None else floats_of(self.weights)[index]
        return self.model.checked_label(self.y[index], weight, target)

    cdef run_reveal(self):
        cdef dn_target target
        cdef double seconds = NAN if self.reveal_times is None else self.reveal_times[self.reveal]
        label = self.label_at(self.reveal, &target)
        cdef dn_key key = dn_key(DN_BATCH_KEYS, self.keys[self.reveal])
        self.model.run_reveal(key, label, target, dn_time(seconds, DN_PLAIN_SECONDS))
        self.reveal += 1

    cdef run_row(self):
        cdef double[MOST_CLASSES] probabilities
        cdef Py_ssize_t row = self.row
        cdef Call call = new_call(self.action)
        call.answers, call.coverage, call.probabilities = True, self.coverage, probabilities
        if self.levels is not None:
            call.levels, call.level_count = doubles(self.levels), len(self.levels)
            call.quantiles = doubles(self.quantiles) + row * call.level_count
        call.key = dn_key(DN_BATCH_KEYS, self.first_key + row)
        call.time = dn_time(NAN if self.times is None else self.times[row], DN_PLAIN_SECONDS)
        label = self.label_at(row, &call.target) if self.action == DN_LEARN else None
        self.model.run(self.chunk.table.row(row), label, &call)
        if self.predictions is not None:
            self.predictions[row] = call.label
        if self.scores is not None:
            self.widen_scores(call.outputs)
            for i in range(call.outputs):
                doubles(self.scores)[row * cnp.PyArray_DIM(self.scores, 1) + i] = probabilities[i]
        if self.values is not None:
            self.values[row] = call.value
        if self.bounds is not None:
            self.bounds[row] = call.bounds[0], call.bounds[1]
        self.row += 1
