# Yule's Q, the search for a diverse ensemble, and one decision tree for the diversity study.
# `pydynnn.diversity` checks the arguments of the first two.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from pydynnn._binding.base cimport check, check_signals, doubles, floats_of, initialise
from pydynnn._binding.papers cimport dn_arena, dn_arena_release, dn_arena_take, dn_examples

import numpy as np

initialise()

cdef extern from "papers/diversity/yule.h" nogil:
    size_t DN_YULE_MAX_ROWS
    size_t dn_yule_words(size_t models, size_t rows)
    ctypedef struct dn_yule_kernels:
        void (*q)(uint32_t *, const uint8_t *, size_t, size_t, float *) noexcept nogil
    const dn_yule_kernels *dn_yule_kernels_active()

cdef extern from "papers/diversity/search.h" nogil:
    ctypedef struct dn_search_settings:
        size_t memory, improvisations, descents
        float hmcr, par
    ctypedef struct dn_search_problem:
        const float *q
        const float *accuracy
        size_t models, size
        float sign, accuracy_weight
    ctypedef struct dn_search
    dn_search *dn_search_create(dn_arena *, const dn_search_settings *, size_t models, size_t size)
    const uint32_t *dn_search_run(dn_search *, const dn_search_problem *, uint64_t seed,
                                  int (*interrupted)() except -1 nogil) except NULL

cdef extern from "papers/tree/fit.h" nogil:
    ctypedef struct dn_random:
        pass
    ctypedef struct dn_tree:
        size_t node_count
    ctypedef struct dn_fitter
    ctypedef struct dn_tree_limits:
        size_t depth, leaf_rows
    dn_random dn_random_seeded(uint64_t seed)
    dn_tree dn_tree_create(dn_arena *, size_t most_rows)
    void dn_tree_leaves(const dn_tree *, const double *, size_t count, size_t stride, uint32_t *)
    void dn_tree_add_shares(const dn_tree *, uint32_t leaf, double *scores)
    dn_fitter *dn_fitter_create(dn_arena *, size_t rows, size_t features, size_t classes)
    void dn_tree_fit(dn_fitter *, const dn_examples *, dn_tree_limits, dn_random *, dn_tree *)

YULE_MAX_ROWS = DN_YULE_MAX_ROWS


cdef class Memory:
    """An arena that is released with this object."""

    cdef dn_arena arena

    def __dealloc__(self):
        dn_arena_release(&self.arena)


def yule_q(const uint8_t[:, ::1] correct not None):
    cdef size_t models = correct.shape[0], rows = correct.shape[1]
    q, scratch = np.empty((models, models), np.float32), Memory()
    cdef float *cells = floats_of(q)
    cdef void *packed = dn_arena_take(&scratch.arena, dn_yule_words(models, rows), sizeof(uint32_t))
    if packed == NULL:
        raise MemoryError("there is not enough memory to pack this many answers")
    with nogil:
        dn_yule_kernels_active().q(<uint32_t *>packed, &correct[0, 0], models, rows, cells)
    return q


def search_ensemble(const float[:, ::1] q not None, const float[::1] accuracy, size_t size,
                    float sign, float accuracy_weight, dn_search_settings settings, uint64_t seed):
    cdef dn_search_problem problem = [&q[0, 0], NULL, q.shape[0], size, sign, accuracy_weight]
    if accuracy is not None:
        problem.accuracy = &accuracy[0]
    cdef Memory scratch = Memory()
    cdef dn_search *search = dn_search_create(&scratch.arena, &settings, problem.models, size)
    check(scratch.arena.status)
    with nogil:
        best = dn_search_run(search, &problem, seed, check_signals)
    return [best[member] for member in range(size)]


cdef class Tree(Memory):
    """A tree fitted to rows whose labels are numbered below `classes`."""

    cdef dn_tree tree
    cdef size_t features, classes

    def __cinit__(self, X, y, size_t classes, *, weights=None, size_t depth=2**31,
                  size_t leaf_rows=1, uint64_t seed=0):
        cdef const double[:, ::1] rows = np.ascontiguousarray(X, np.float64)
        cdef size_t count = rows.shape[0], features = rows.shape[1]
        cdef const uint32_t[::1] labels = np.array(y, np.uint32)
        weights = np.ones(count) if weights is None else weights
        cdef const float[::1] row_weights = np.array(weights, np.float32)
        if not 0 < rows.shape[0] == labels.shape[0] == row_weights.shape[0] or not leaf_rows:
            raise ValueError("a tree needs at least one row, and a label and a weight for each")
        for row in range(count):
            if labels[row] >= classes or not row_weights[row] > 0:
                raise ValueError(f"labels must be below {classes}, and weights positive")

        cdef Memory scratch = Memory()
        cdef dn_fitter *fitter = dn_fitter_create(&scratch.arena, count, features, classes)
        self.tree = dn_tree_create(&self.arena, count)
        self.features, self.classes = features, classes
        check(scratch.arena.status or self.arena.status)
        cdef dn_examples batch = [
            count, features, classes, features, &rows[0, 0], &labels[0], NULL, &row_weights[0]
        ]
        cdef dn_random random = dn_random_seeded(seed)
        dn_tree_fit(fitter, &batch, dn_tree_limits(depth, leaf_rows), &random, &self.tree)

    @property
    def node_count(self):
        return self.tree.node_count

    def predict_proba(self, const double[:, ::1] X not None):
        if <size_t>X.shape[1] != self.features:
            raise ValueError(f"the tree takes {self.features} features, not {X.shape[1]}")
        cdef size_t row, count = X.shape[0]
        cdef uint32_t[::1] leaves = np.empty(count, np.uint32)
        probabilities = np.zeros((count, self.classes))
        cdef double *scores = doubles(probabilities)
        with nogil:
            dn_tree_leaves(&self.tree, &X[0, 0], count, self.features, &leaves[0])
            for row in range(count):
                dn_tree_add_shares(&self.tree, leaves[row], scores + row * self.classes)
        return probabilities
