# The learner behind StreamClassifier and StreamRegressor.

from libc.math cimport ceil
from libc.stdint cimport uint64_t
from libc.string cimport memset

from pydynnn._binding.base cimport (
    DN_CLASSIFY, DN_REGRESS, cbool, check, dn_learner, dn_status, dn_task, initialise, own_learner
)
from pydynnn._binding.records cimport hash_name

initialise()

cdef extern from "pool/pool.h" nogil:
    enum:
        DN_MOST_ENTITIES, DN_HISTORY_LEAST_BUDGET
    ctypedef struct dn_entity_settings:
        cbool automatic
        size_t count
        uint64_t names[DN_MOST_ENTITIES]
    ctypedef struct dn_pool_settings:
        dn_task task
        uint64_t seed
        cbool balanced, latest_labels
        uint64_t without
        double max_bytes, horizon
        dn_entity_settings entities
    dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner)
    double dn_pool_least_bytes(const dn_learner *learner)
    const char *dn_pool_ablation(size_t index)

# What an ablation can leave out, in the order of the bits of `without`.
POOL_PARTS = ()
while dn_pool_ablation(len(POOL_PARTS)):
    POOL_PARTS += (dn_pool_ablation(len(POOL_PARTS)).decode(),)


def pool_learner(
    *,
    uint64_t seed,
    without,
    bint balanced=False,
    bint latest_labels=False,
    bint regress=False,
    max_bytes=None,
    entities=None,
    horizon=None,
):
    cdef dn_learner *learner = NULL
    cdef dn_pool_settings settings
    memset(&settings, 0, sizeof(settings))
    settings.task = DN_REGRESS if regress else DN_CLASSIFY
    settings.seed, settings.balanced, settings.latest_labels = seed, balanced, latest_labels
    settings.without = sum([1 << POOL_PARTS.index(part) for part in set(without)])
    settings.max_bytes, settings.horizon = max_bytes or 0, horizon or 0
    settings.entities.automatic = entities is None
    if entities and 0 < settings.max_bytes < DN_HISTORY_LEAST_BUDGET:
        raise ValueError(f"with entities, max_bytes must be at least {DN_HISTORY_LEAST_BUDGET:_}")
    for name in entities or ():
        if settings.entities.count == DN_MOST_ENTITIES:
            raise ValueError(f"entities takes up to {DN_MOST_ENTITIES} names, not {len(entities)}")
        settings.entities.names[settings.entities.count] = hash_name(name)
        settings.entities.count += 1
    check(dn_pool_create(&settings, &learner))
    owner = own_learner(learner)
    least = int(ceil(dn_pool_least_bytes(learner)))
    if max_bytes is not None and max_bytes < least:
        raise ValueError(
            f"max_bytes must be at least {least:_}, not {max_bytes:_}; wide rows need more"
        )
    return owner
