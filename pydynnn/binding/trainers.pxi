# Trainers: from their Python settings to C, and a view of one at work.

cdef extern from "algorithms/trainers/trainer.h" nogil:
    enum:
        DN_MAX_SETTINGS
    ctypedef struct dn_trainer_kind:
        const char *settings[DN_MAX_SETTINGS]
    ctypedef struct dn_trainer_spec:
        const dn_trainer_kind *kind
        double settings[DN_MAX_SETTINGS]
    ctypedef struct dn_trainer_needs:
        size_t points, steps, scores
    ctypedef struct dn_trainer:
        dn_trainer_needs needs
        dn_network network
        size_t size, stride
        float *best
        float *points
        float *steps
        double best_value
        double *scores
    const dn_trainer_kind *dn_trainer_kind_named(const char *name)
    dn_status dn_trainer_create(
        const dn_trainer_spec *spec, const dn_network *network, uint64_t seed, dn_trainer **trainer
    )
    void dn_trainer_free(dn_trainer *trainer)
    void dn_trainer_notify(dn_trainer *trainer)
    void dn_trainer_run(dn_trainer *trainer, dn_objective *objective, size_t iterations)


cdef int read_trainer(trainer, dn_trainer_spec *spec) except -1:
    """Fill `spec` from a `pydynnn.trainers.Trainer`, which has validated itself."""
    spec.kind = dn_trainer_kind_named(trainer.name.encode())
    if spec.kind == NULL:
        raise ValueError(f"the core has no trainer called {trainer.name!r}")
    cdef int i
    for i in range(<int>DN_MAX_SETTINGS):
        if spec.kind.settings[i] == NULL:
            spec.settings[i] = 0.0
        else:
            spec.settings[i] = trainer._number(spec.kind.settings[i].decode())
    return 0


cdef class Training:
    """A trainer whose state can be looked at, for tests and benchmarks on a single thread."""

    cdef dn_trainer *trainer

    def __cinit__(self, trainer, Objective objective not None, *, uint64_t seed):
        cdef dn_trainer_spec spec
        read_trainer(trainer, &spec)
        check(dn_trainer_create(&spec, &objective.objective.network, seed, &self.trainer))

    def __dealloc__(self):
        dn_trainer_free(self.trainer)

    def run(self, Objective objective not None, size_t iterations):
        if <object>objective.objective.network != <object>self.trainer.network:
            raise ValueError("the objective is that of another network")
        for _ in range(iterations):
            dn_trainer_run(self.trainer, objective.objective, 1)
            PyErr_CheckSignals()

    def notify(self):
        dn_trainer_notify(self.trainer)

    cdef vectors(self, const float *start, size_t count):
        padded = np.empty((count, self.trainer.stride), np.float32)
        memcpy(floats_of(padded), start, padded.nbytes)
        return padded[:, : self.trainer.size]

    def state(self):
        """Copy the fields of the C struct."""
        cdef const dn_trainer *trainer = self.trainer
        return {
            "best": self.vectors(trainer.best, 1)[0],
            "best_value": trainer.best_value,
            "points": self.vectors(trainer.points, trainer.needs.points),
            "steps": self.vectors(trainer.steps, trainer.needs.steps),
            "scores": np.array([trainer.scores[i] for i in range(trainer.needs.scores)]),
        }
