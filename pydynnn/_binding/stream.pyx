# The learner behind StreamClassifier.

from libc.stdint cimport uint64_t

from pydynnn._binding.base cimport cbool, check, dn_learner, dn_status, initialise, own_learner

initialise()

cdef extern from "learners/stream/pool.h" nogil:
    ctypedef struct dn_pool_settings:
        uint64_t seed
        cbool balanced, latest_labels
        unsigned without
    dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner)

# In the order of their bits in dn_pool_part.
POOL_PARTS = (
    "deviations",
    "roots",
    "replay",
    "averaging",
    "short_memory",
    "long_memory",
    "relevance",
    "rare_rows",
    "learned_vote",
    "forgetting",
    "recall",
    "networks",
)


def pool_learner(*, uint64_t seed, bint balanced, bint latest_labels, without):
    cdef dn_learner *learner = NULL
    cdef dn_pool_settings settings = dn_pool_settings(
        seed, balanced, latest_labels, sum([1 << POOL_PARTS.index(part) for part in set(without)])
    )
    check(dn_pool_create(&settings, &learner))
    return own_learner(learner)
