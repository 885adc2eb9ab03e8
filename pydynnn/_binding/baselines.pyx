# The one baseline that NumPy cannot vectorise.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np


@cython.boundscheck(True)
def running_majority(
    const uint32_t[::1] truth, const int64_t[::1] known, const uint32_t[::1] labels,
    const double[::1] weights, double[::1] counts, int32_t leader,
):
    """Add `labels` to `counts`, of which the first `known[i]` come before row i.

    Gives each row's commonest class so far, the share so far of its class in `truth`, and the
    commonest class at the end. A tie keeps the leader.
    """
    cdef Py_ssize_t row, rows = len(truth), taken = 0
    cdef int32_t[::1] leaders = np.empty(rows, np.int32)
    cdef double[::1] shares = np.empty(rows)
    cdef double total = np.sum(counts)
    for row in range(rows + 1):
        while taken < (known[row] if row < rows else len(labels)):
            counts[labels[taken]] += weights[taken]
            total += weights[taken]
            if leader < 0 or counts[labels[taken]] > counts[leader]:
                leader = <int32_t>labels[taken]
            taken += 1
        if row < rows:
            leaders[row], shares[row] = leader, counts[truth[row]] / total if total else 0
    return np.asarray(leaders), np.asarray(shares), leader
