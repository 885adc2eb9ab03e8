from libc.stdint cimport uint32_t, uint64_t

from pydynnn._binding.base cimport dn_status

cdef extern from "papers/tree/fit.h" nogil:
    ctypedef struct dn_random:
        pass
    ctypedef struct dn_tree:
        size_t node_count
    ctypedef struct dn_fitter:
        pass
    ctypedef struct dn_examples:
        size_t count, features, classes, stride
        const double *rows
        const uint32_t *labels
        const float *weights
    ctypedef struct dn_tree_limits:
        size_t depth, leaf_rows
    dn_random dn_random_seeded(uint64_t seed)
    dn_status dn_tree_init(dn_tree *tree, size_t most_rows)
    void dn_tree_release(dn_tree *tree)
    void dn_tree_leaves(const dn_tree *tree, const double *rows, size_t count, size_t stride,
                        uint32_t *leaves)
    void dn_tree_add_shares(const dn_tree *tree, uint32_t leaf, double *scores)
    dn_status dn_fitter_create(size_t rows, size_t features, size_t classes, dn_fitter **created)
    void dn_fitter_destroy(dn_fitter *fitter)
    void dn_tree_fit(dn_fitter *fitter, const dn_examples *batch, dn_tree_limits limits,
                     dn_random *random, dn_tree *tree)
