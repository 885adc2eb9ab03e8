# The hand-over of a newly created model to the classifier that will own it.

cdef extern from "model/learner.h" nogil:
    ctypedef struct dn_learner_methods:
        void (*destroy)(dn_learner *learner) noexcept nogil
    ctypedef struct dn_learner:
        const dn_learner_methods *methods
        size_t features, classes


cdef class Learner:
    """Owns a C learner until a `Model` takes it. Each model's factory function returns one."""

    cdef dn_learner *learner

    def __dealloc__(self):
        if self.learner != NULL:
            self.learner.methods.destroy(self.learner)


cdef inline Learner own_learner(dn_learner *learner):
    cdef Learner owner = Learner.__new__(Learner)
    owner.learner = learner
    return owner
