# A classifier as Python sees it: the encoder and label table around the C classifier, under a lock.

from pydynnn._binding.base cimport Learner, check, doubles, initialise
from pydynnn._binding.encoder cimport encodable
from pydynnn._binding.labels cimport as_key
from pydynnn._binding.lock cimport (
    acquire, acquire_after_others, held_by_this_thread, release, watch_forks
)
from pydynnn._binding.state cimport State

import numpy as np

from pydynnn._inputs import MAX_WEIGHT

initialise()

cdef double MOST_WEIGHT = MAX_WEIGHT


cdef inline float checked_weight(double weight) except -1:
    if not 0.0 <= weight <= MOST_WEIGHT:
        raise ValueError(f"weight must be from 0 to {MAX_WEIGHT:g}, not {weight}")
    return <float>weight


cdef class Model:
    """The calls that take one row. Those that take many are in batch.pyx."""

    def __dealloc__(self):
        dn_model_destroy(self.core)

    def _attach(self, Learner owner not None, size_t most_waiting, uint64_t most_age):
        if self.core != NULL or owner.learner == NULL:
            raise RuntimeError("a model is initialised once; clone() gives an untrained one")
        watch_forks()
        self.encoder, self.labels, self.raw = Encoder(), Labels(), np.empty(0)
        check(dn_model_create(owner.learner, most_waiting, most_age, &self.core))
        owner.learner = NULL

    cdef int enter(self, bint for_long=False) except -1:
        if self.core == NULL:
            raise RuntimeError("the model's __init__ has not run")
        return acquire_after_others(&self.lock) if for_long else acquire(&self.lock)

    cdef void leave(self) noexcept:
        release(&self.lock)

    cdef bint enter_to_read(self, bint for_long=False) except -1:
        """Lock, and say whether that was needed. A signal handler that saves the model may have
        interrupted one of its calls; Python only ever runs at points where the state is whole."""
        if held_by_this_thread(&self.lock):
            return False
        self.enter(for_long)
        return True

    def predict_one(self, x):
        """Give the likeliest label for a row, or None before any label was seen.

        A row is a 1-D array, a sequence or a dict. Predicting changes nothing.
        """
        x = encodable(x)
        self.enter()
        try:
            self.encoder.encode(x, doubles(self.raw))
            return self.labels.label(dn_model_predict(self.core, doubles(self.raw)))
        finally:
            release(&self.lock)

    def predict_proba_one(self, x):
        """Give ``{label: probability}`` for a row, in the order of `classes_`."""
        cdef const uint32_t *order
        x = encodable(x)
        self.enter()
        try:
            self.encoder.encode(x, doubles(self.raw))
            dn_model_predict(self.core, doubles(self.raw))
            order = <const uint32_t *>cnp.PyArray_DATA(self.labels.order)
            return {
                self.labels.values[order[rank]]: self.core.probabilities[order[rank]]
                for rank in range(len(self.labels.values))
            }
        finally:
            release(&self.lock)

    def learn_one(self, x, y, *, double weight=1.0):
        """Learn that row `x` has the label `y`: an int, a str or a bool.

        `weight` says how many ordinary rows this one counts for.
        """
        cdef float row_weight = checked_weight(weight)
        x = encodable(x)
        self.enter()
        try:
            self.learn(x, y, row_weight)
        finally:
            release(&self.lock)

    def observe(self, x, key):
        """Predict a row now, and keep it under `key` (an int or a str) until `reveal`.

        Gives what `predict_one` would. A row already waiting under the key is replaced.
        """
        cdef dn_key packed = as_key(key)
        x = encodable(x)
        self.enter()
        try:
            return self.labels.label(self.keep(x, packed))
        finally:
            release(&self.lock)

    def reveal(self, key, y, *, double weight=1.0):
        """Learn the label of the row that waits under `key`.

        Gives False, and learns nothing, if the key is unknown, expired or already revealed.
        """
        cdef float row_weight = checked_weight(weight)
        cdef dn_key packed = as_key(key)
        self.enter()
        try:
            return self.learn_kept(packed, y, row_weight)
        finally:
            release(&self.lock)

    # The steps below run under the lock.

    cdef int learn(self, x, y, float weight) except -1:
        cdef Py_ssize_t label = self.labels.find(y)
        cdef Labels labels = self.labels if label >= 0 else self.labels.extended((y,))
        if self.encoder.encode(x, doubles(self.raw)):
            self.add_columns(x, labels)
        # The class comes after the prediction, as it must for a row that waited.
        dn_model_present(self.core, doubles(self.raw))
        if label < 0:
            label = len(self.labels.values)
            self.grow(self.encoder, labels)
        dn_model_learn_presented(self.core, <uint32_t>label, weight)
        return 0

    cdef int32_t keep(self, x, dn_key key) except -2:
        cdef bint novel = self.encoder.encode(x, doubles(self.raw))
        cdef int32_t prediction = dn_model_predict(self.core, doubles(self.raw))
        if novel:
            self.add_columns(x, self.labels)
        check(dn_model_observe(self.core, doubles(self.raw), key))
        return prediction

    cdef bint learn_kept(self, dn_key key, y, float weight) except -1:
        cdef Py_ssize_t label = self.labels.find(y)
        cdef Labels labels
        if label < 0:
            label = len(self.labels.values)
            labels = self.labels.extended((y,))
            if dn_waiting_has(&self.core.waiting, key):
                self.grow(self.encoder, labels)
        return dn_model_reveal(self.core, key, <uint32_t>label, weight)

    cdef add_columns(self, x, Labels coming_labels):
        cdef Encoder encoder = self.encoder.copy()
        encoder.extend(x)
        self.require_room(encoder, coming_labels)
        self.grow(encoder, self.labels)
        encoder.encode(x, doubles(self.raw))

    cdef require_room(self, Encoder encoder, Labels labels):
        if not dn_model_fits(self.core, encoder.width(), len(labels.values)):
            raise ValueError(
                f"with {encoder.width():,} input columns and {len(labels.values):,} classes, "
                "a model with these parameters would pass its memory limit of 2 GB"
            )

    cdef grow(self, Encoder encoder, Labels labels):
        cdef const uint32_t *order = <const uint32_t *>cnp.PyArray_DATA(labels.order)
        self.require_room(encoder, labels)
        raw = self.raw if encoder is self.encoder else np.empty(encoder.width())
        check(dn_model_grow(self.core, encoder.width(), len(labels.values), order))
        self.encoder, self.labels, self.raw = encoder, labels, raw

    # The state as a whole.

    def _tables(self):
        if self.enter_to_read():
            release(&self.lock)
        return self.encoder, self.labels

    def _numeric_features(self):
        """Give the names of the features that have held a number."""
        cdef bint locked = self.enter_to_read()
        try:
            return {
                name
                for name, column in self.encoder.numbers.items()
                if self.core.scaler.count[<Py_ssize_t>column] > 0
            }
        finally:
            if locked:
                release(&self.lock)

    def _counters(self):
        if self.enter_to_read():
            release(&self.lock)  # no other thread can run before the copy below
        cdef dn_model state = self.core[0]
        return {
            "seen": state.seen,
            "learned": state.learned,
            "waiting": state.waiting.rows,
            "expired": state.waiting.expired,
            "replaced": state.waiting.replaced,
            "unknown": state.waiting.unknown,
        }

    def _snapshot(self):
        """Give the encoder, the labels and the core's named arrays, all from one moment."""
        cdef State saved = State()
        cdef bint locked = self.enter_to_read(for_long=True)
        try:
            with nogil:
                dn_model_serialise(self.core, &saved.state)
            return self.encoder, self.labels, saved.arrays()
        finally:
            if locked:
                release(&self.lock)

    def _restore(self, Encoder encoder not None, Labels labels not None, dict arrays not None):
        """Fill a model that was just made, and that no other thread can see."""
        cdef State saved = State(arrays)
        self.grow(encoder, labels)
        with nogil:
            dn_model_serialise(self.core, &saved.state)
        saved.finish()

    def _adopt(self, Model other not None):
        """Trade states with a model that no other thread can see."""
        self.enter()
        self.core, other.core = other.core, self.core
        self.encoder, other.encoder = other.encoder, self.encoder
        self.labels, other.labels = other.labels, self.labels
        self.raw, other.raw = other.raw, self.raw
        release(&self.lock)
