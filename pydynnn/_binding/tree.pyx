# One decision tree, for the diversity study, the tests and the benchmarks.

cimport cython
cimport numpy as cnp

from pydynnn._binding.base cimport check, initialise

import numpy as np

initialise()


cdef class TreeFitter:
    """Scratch space for batches of one shape. Threads that share it take turns."""

    cdef dn_fitter *fitter
    cdef tuple shape

    def __cinit__(self, size_t rows, size_t features, size_t classes):
        if rows == 0:
            raise ValueError("a tree needs at least one row")
        check(dn_fitter_create(rows, features, classes, &self.fitter))
        self.shape = rows, features, classes

    def __dealloc__(self):
        dn_fitter_destroy(self.fitter)


cdef class Tree:
    """A tree fitted to rows whose labels are numbered below `classes`."""

    cdef dn_tree tree
    cdef size_t features, classes

    def __cinit__(self, X, y, size_t classes, *, weights=None, size_t depth=2**31,
                  size_t leaf_rows=1, uint64_t seed=0, TreeFitter fitter=None):
        cdef const double[:, ::1] rows = np.ascontiguousarray(X, np.float64)
        cdef size_t count = rows.shape[0]
        cdef const uint32_t[::1] labels = np.array(y, np.uint32)
        cdef const float[::1] row_weights = (
            np.ones(count, np.float32) if weights is None else np.array(weights, np.float32)
        )
        if not 0 < rows.shape[0] == labels.shape[0] == row_weights.shape[0] or not leaf_rows:
            raise ValueError("a tree needs at least one row, and a label and a weight for each")
        for row in range(count):
            if labels[row] >= classes or not row_weights[row] > 0:
                raise ValueError(f"labels must be below {classes}, and weights positive")

        self.features, self.classes = rows.shape[1], classes
        cdef dn_examples batch = dn_examples(
            count, self.features, classes, self.features, &rows[0, 0], &labels[0], &row_weights[0]
        )
        cdef dn_tree_limits limits = dn_tree_limits(depth, leaf_rows)
        cdef dn_random random = dn_random_seeded(seed)
        if fitter is None:
            fitter = TreeFitter(count, self.features, classes)
        if fitter.shape != (count, self.features, classes):
            raise ValueError(f"the fitter is for the shape {fitter.shape}")
        check(dn_tree_init(&self.tree, count))
        with cython.critical_section(fitter):
            dn_tree_fit(fitter.fitter, &batch, limits, &random, &self.tree)

    def __dealloc__(self):
        dn_tree_release(&self.tree)

    @property
    def node_count(self):
        return self.tree.node_count

    def predict_proba(self, const double[:, ::1] X not None):
        if <size_t>X.shape[1] != self.features:
            raise ValueError(f"the tree takes {self.features} features, not {X.shape[1]}")
        cdef size_t row, count = X.shape[0]
        cdef cnp.ndarray leaves = np.empty(count, np.uint32)
        cdef cnp.ndarray probabilities = np.zeros((count, self.classes))
        cdef uint32_t *leaf = <uint32_t *>cnp.PyArray_DATA(leaves)
        cdef double *scores = <double *>cnp.PyArray_DATA(probabilities)
        with nogil:
            dn_tree_leaves(&self.tree, &X[0, 0], count, self.features, leaf)
            for row in range(count):
                dn_tree_add_shares(&self.tree, leaf[row], scores + row * self.classes)
        return probabilities
