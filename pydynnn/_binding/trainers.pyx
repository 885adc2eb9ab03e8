# Trainers: from their Python settings to C, and a view of one at work.

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

from pydynnn._binding.base cimport check, floats_of, initialise
from pydynnn._binding.network cimport Objective

import numpy as np

initialise()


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
            "random": trainer.random.state,
            "best_value": trainer.best_value,
            "points": self.vectors(trainer.points, trainer.needs.points),
            "steps": self.vectors(trainer.steps, trainer.needs.steps),
            "scores": np.array([trainer.scores[i] for i in range(trainer.needs.scores)]),
        }
