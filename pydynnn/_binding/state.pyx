# A saved state: named arrays that pass between the core and Python without a copy.

cimport numpy as cnp
from libc.stdlib cimport free

from pydynnn._binding.base cimport DN_CORRUPT, check, initialise
from pydynnn._binding.c_model cimport *
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels
from pydynnn._binding.lock cimport DN_EXCLUSIVE
from pydynnn._binding.model cimport Model

import numpy as np

cdef extern from "model/model.h" nogil:
    ctypedef struct dn_model_snapshot:
        pass
    void dn_model_begin_saving(dn_model *, cbool with_waiting, dn_model_snapshot *, dn_state *)
    void dn_model_end_saving(dn_model_snapshot *, dn_state *)
    void dn_model_load(dn_model *, dn_state *)

initialise()

cdef dict DTYPES = {
    DN_U8: np.dtype("<u1"),
    DN_U32: np.dtype("<u4"),
    DN_U64: np.dtype("<u8"),
    DN_F32: np.dtype("<f4"),
    DN_F64: np.dtype("<f8"),
}
cdef dict TYPES = {dtype: kind for kind, dtype in DTYPES.items()}


cdef class Block:
    """Memory that an array took over from the core."""

    cdef void *memory

    def __dealloc__(self):
        free(self.memory)


cdef class State:
    """`State()` is filled by serialising into `&state`, and then gives its `arrays()`.

    `State(arrays)` is read by the same calls, and then checked by `finish()`.
    """

    def __cinit__(self, dict arrays=None):
        if arrays is None:
            return
        self.state.loading = True
        self.lent = []
        for path, values in arrays.items():
            array = np.ascontiguousarray(values)
            self.lent.append(array)
            name = path.encode()
            if b"\0" in name or not dn_state_offer(
                &self.state, name, TYPES[array.dtype], cnp.PyArray_DATA(array), array.nbytes
            ):
                if self.state.status != DN_CORRUPT:
                    check(self.state.status)
                raise ValueError(f"it has too many arrays, or one with a bad name: {path[:80]!r}")

    def __dealloc__(self):
        dn_state_release(&self.state)

    cdef dict arrays(self):
        if self.state.status == DN_CORRUPT:
            raise ValueError(
                f"the model cannot be saved: its {self.state.failed_at.decode()!r} would not load"
            )
        check(self.state.status)
        cdef char path[DN_STATE_PATH]
        cdef dn_state_entry entry
        cdef cnp.npy_intp length
        cdef Block block
        arrays = {}
        for index in range(self.state.count):
            entry = self.state.entries[index]
            if entry.type == DN_NO_ARRAY:
                continue
            dtype = DTYPES[entry.type]
            length = entry.used // dtype.itemsize
            if length:
                block = Block()
                block.memory = dn_state_take(&self.state, index)
                array = cnp.PyArray_SimpleNewFromData(1, &length, dtype.num, block.memory)
                cnp.set_array_base(array, block)
            else:
                array = np.empty(0, dtype)
            dn_state_path(&self.state, index, path)
            arrays[path.decode()] = array
        return arrays

    cdef int finish(self) except -1:
        if not dn_state_finish(&self.state) and self.state.status == DN_CORRUPT:
            place = self.state.failed_at.decode(errors="replace")
            raise ValueError(f"its state is cut short or inconsistent, at {place!r}")
        return check(self.state.status)


def snapshot(Model model not None, bint waiting=True):
    """Give the encoder, the labels and the core's named arrays, all from one moment."""
    cdef State saved = State()
    cdef dn_model_snapshot waiting_rows
    model.enter()
    encoder, labels = model.encoder, model.labels
    with nogil:
        dn_model_begin_saving(model.core, waiting, &waiting_rows, &saved.state)
    model.end(DN_EXCLUSIVE, hand_over=True)
    with nogil:
        dn_model_end_saving(&waiting_rows, &saved.state)
    return encoder, labels, saved.arrays()


def restore(
    Model model not None, Encoder encoder not None, Labels labels not None, dict arrays not None,
    tuple untrained,
):
    """Fill a model that was just made, and that no other thread can see. Arrays that are
    missing under the paths in `untrained` keep the values of an untrained model."""
    cdef int slot
    first = [0] if model.regresses else model.first_labels and model.first_labels.values
    if labels.values and first and labels.values[:None if model.regresses else 1] != first:
        raise ValueError("its labels do not fit its parameters")
    model.text_parts = encoder.text_parts()
    cdef dn_context *context = model.begin(True, &slot)
    try:
        model.grow(context, encoder, labels)
    finally:
        model.end(slot)
    if untrained:
        blank = snapshot(model)[2]
        arrays = {path: blank[path] for path in blank if path.startswith(untrained)} | arrays
    cdef State saved = State(arrays)
    with nogil:
        dn_model_load(model.core, &saved.state)
    saved.finish()


def adopt(Model model not None, Model other not None):
    """Trade states with a model of the same parameters that no other thread can see."""
    model.enter()
    model.core, other.core = other.core, model.core
    model.last_row.context = NULL
    model.encoder, other.encoder = other.encoder, model.encoder
    model.labels, other.labels = other.labels, model.labels
    model._early_labels, other._early_labels = other._early_labels, model._early_labels
    model.leave()
