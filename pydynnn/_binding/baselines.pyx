# The one step of the baselines that NumPy cannot vectorise.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np


def running_majority(const uint32_t[::1] labels, int64_t[::1] counts, int32_t leader):
    """Count each label in turn, and give the commonest after each. A tie keeps the leader."""
    cdef int32_t[::1] leaders = np.empty(len(labels), np.int32)
    cdef Py_ssize_t row
    with cython.boundscheck(True):
        for row in range(len(labels)):
            counts[labels[row]] += 1
            if leader < 0 or counts[labels[row]] > counts[leader]:
                leader = <int32_t>labels[row]
            leaders[row] = leader
    return np.asarray(leaders)
