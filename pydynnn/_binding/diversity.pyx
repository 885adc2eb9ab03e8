# Yule's Q and the search for a diverse ensemble. `pydynnn.diversity` checks the arguments.

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from pydynnn._binding.base cimport cbool, check, dn_alloc, dn_free, dn_status, initialise

import numpy as np

initialise()

cdef extern from "papers/diversity/yule.h" nogil:
    size_t DN_YULE_MAX_ROWS
    size_t dn_yule_words(size_t models, size_t rows)
    void dn_yule_q(uint32_t *packed, const uint8_t *correct, size_t models, size_t rows, float *q)

cdef extern from "papers/diversity/search.h" nogil:
    ctypedef struct dn_search_settings:
        size_t memory, improvisations
        float hmcr, par
        size_t descents
    ctypedef struct dn_search_problem:
        const float *q
        const float *accuracy
        size_t models, size
        float sign, accuracy_weight
    ctypedef struct dn_search:
        pass
    dn_status dn_search_create(const dn_search_settings *settings, size_t most_models,
                               size_t most_size, dn_search **created)
    void dn_search_destroy(dn_search *search)
    void dn_search_start(dn_search *search, const dn_search_problem *problem, uint64_t seed)
    cbool dn_search_step(dn_search *search)
    const uint32_t *dn_search_best(const dn_search *search)

YULE_MAX_ROWS = DN_YULE_MAX_ROWS


def yule_q(const uint8_t[:, ::1] correct not None):
    cdef size_t models = correct.shape[0], rows = correct.shape[1]
    cdef cnp.ndarray q = np.empty((models, models), np.float32)
    cdef float *cells = <float *>cnp.PyArray_DATA(q)
    cdef uint32_t *packed = <uint32_t *>dn_alloc(dn_yule_words(models, rows), sizeof(uint32_t))
    if packed == NULL:
        raise MemoryError("there is not enough memory to pack this many answers")
    with nogil:
        dn_yule_q(packed, &correct[0, 0], models, rows, cells)
        dn_free(packed)
    return q


def search_ensemble(const float[:, ::1] q not None, const float[::1] accuracy, size_t size,
                    float sign, float accuracy_weight, dn_search_settings settings, uint64_t seed):
    cdef dn_search_problem problem = dn_search_problem(
        &q[0, 0], NULL, q.shape[0], size, sign, accuracy_weight
    )
    if accuracy is not None:
        problem.accuracy = &accuracy[0]
    cdef dn_search *search = NULL
    cdef bint going_on = True
    cdef size_t steps_between_signals = 1 + 100_000 // (size * size)
    check(dn_search_create(&settings, problem.models, size, &search))
    try:
        dn_search_start(search, &problem, seed)
        while going_on:
            with nogil:
                for _ in range(steps_between_signals):
                    going_on = dn_search_step(search)
                    if not going_on:
                        break
            PyErr_CheckSignals()
        return [dn_search_best(search)[member] for member in range(size)]
    finally:
        dn_search_destroy(search)
