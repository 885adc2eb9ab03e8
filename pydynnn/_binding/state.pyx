# A saved state: named arrays that pass between the core and Python without a copy.

cimport numpy as cnp
from libc.stdlib cimport free

from pydynnn._binding.base cimport DN_CORRUPT, check, initialise

import numpy as np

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
