# Looking over a whole batch before any of it is learned, so that a refusal changes nothing.

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy, memset

from pydynnn._binding.base cimport check, doubles, initialise
from pydynnn._binding.c_model cimport *
from pydynnn._binding.chunks cimport Chunk
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels
from pydynnn._binding.model cimport Model
from pydynnn._binding.records cimport Reader, open_reader, read_row

import numpy as np

from pydynnn._inputs import as_targets, plain_items

initialise()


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
    cdef Labels labels = model.starting_labels()
    cdef dn_admission admission = model.core.admission
    model.leave()

    admission.ids.enabled = False  # new ids are no cause to refuse a row
    memset(&encoded, 0, sizeof(encoded))
    try:
        while start < rows:
            chunk.read(start)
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

    if y is not None and model.regresses:
        labels = labels.extended([0][:len(as_targets(y))])
    elif y is not None:
        labels = labels.extended(plain_items(y))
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
        chunk.read(start)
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
