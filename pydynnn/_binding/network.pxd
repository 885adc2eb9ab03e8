from pydynnn._binding.base cimport cbool, dn_status

cdef extern from "papers/network/objective.h" nogil:
    ctypedef struct dn_network:
        size_t inputs, hidden, outputs
        cbool linear
    dn_network dn_network_for(size_t inputs, size_t hidden, size_t classes)
    dn_network dn_network_for_regression(size_t inputs, size_t hidden)
    size_t dn_network_size(const dn_network *network)
    size_t dn_network_scratch(const dn_network *network)
    float *dn_network_outputs(const dn_network *network, const float *weights, float *scratch)

    ctypedef struct dn_objective:
        dn_network network
        double penalty
    dn_status dn_objective_create(
        const dn_network *network, size_t capacity, double penalty, dn_objective **objective
    )
    void dn_objective_free(dn_objective *objective)
    void dn_objective_add(dn_objective *objective, const float *x, float target, float weight)
    size_t dn_objective_scratch(const dn_network *network)
    double dn_objective_value(
        const dn_objective *objective, const float *weights, double bound, float *scratch
    )


cdef dn_network network_of(X, hidden, classes) except *
cdef scaled_rows(X)
cdef network_targets(y, rows, classes)


cdef class Objective:
    cdef dn_objective *objective
    cdef score(self, weights, double penalty)
