# A model as Python sees it: the encoder and the label table around the core, under a lock.
#
# Rows, labels, keys and times are read before the lock is taken, and warnings are given after it is
# released. So no code of the user's runs under it, and no signal handler.

from libc.math cimport ceil, isnan

from pydynnn._binding.base cimport Learner, check, initialise
from pydynnn._binding.labels cimport MOST_CLASSES, plain_label
from pydynnn._binding.last_row cimport forget, start_keeping
from pydynnn._binding.lock cimport *
from pydynnn._binding.records cimport Reader, open_reader, read_row
from pydynnn._binding.values cimport as_target

import os
import warnings
from functools import cache, partial

from pydynnn._inputs import MAX_WEIGHT

initialise()
dn_locks_initialise()

cdef double MOST_WEIGHT = MAX_WEIGHT
cdef size_t SPARE_FIELDS = 8


def after_fork(in_child):
    dn_locks_after_fork(in_child)


@cache
def watch_forks():
    """Called when a model is made, so that importing the package touches no global state."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=dn_locks_before_fork,
            after_in_parent=partial(after_fork, False),
            after_in_child=partial(after_fork, True),
        )


cdef class Model:
    """What classifiers and regressors share. calls.pyx has the public calls for one row."""

    def __dealloc__(self):
        forget(&self.last_row)
        dn_model_destroy(self.core)
        dn_lock_destroy(self.lock)

    def _attach(
        self, Learner owner not None, categorical, size_t most_waiting, uint64_t most_age,
        double timeout, default_label,
    ):
        if self.lock != NULL or owner.learner == NULL:
            raise RuntimeError("a model is initialised once; clone() gives an untrained one")
        cdef dn_model_settings settings = dn_model_settings(
            most_waiting, most_age, timeout, default_label is not None, 0.0
        )
        cdef dn_target target
        self.regresses = owner.learner.task == DN_REGRESS
        self.shares_reads = owner.learner.methods.create_workspace != NULL
        self.encoder, self.labels = Encoder(owner.learner.takes_tokens, categorical), Labels()
        self.text_parts = self.encoder.text_parts()
        self._early_labels = []
        if default_label is not None:
            self.first_labels = Labels([self.checked_label(default_label, 1.0, &target)])
            settings.default_value = target.value
        check(dn_model_create(owner.learner, &self.encoder.schema, &settings, &self.core))
        owner.learner = NULL
        watch_forks()
        self.lock = dn_lock_create()

    # The lock.

    cdef int enter(self) except -1:
        if self.lock == NULL:
            raise RuntimeError("the model's __init__ has not run")
        return dn_lock_exclusive(self.lock)

    cdef void leave(self) noexcept:
        dn_lock_release(self.lock, DN_EXCLUSIVE, False)

    cdef dn_context *begin(self, bint writes, int *slot) except NULL:
        """Lock for work on rows. A reader must make no Python container: the garbage collector
        could then run a finaliser that learns, and wait for this very thread."""
        if self.lock == NULL:
            raise RuntimeError("the model's __init__ has not run")
        if writes or not self.shares_reads:
            slot[0] = dn_lock_exclusive(self.lock)
        else:
            slot[0] = dn_lock_shared(self.lock)
        cdef dn_context *context = dn_model_context(self.core, dn_lock_context(slot[0]))
        if context == NULL:
            self.end(slot[0])
            raise MemoryError("there is not enough memory for this thread's scratch space")
        return context

    cdef void end(self, int slot, bint hand_over=False) noexcept:
        dn_lock_release(self.lock, slot, hand_over)

    # The way of one row or label.

    cdef object checked_label(self, y, double weight, dn_target *target):
        """Fill the target but for its class number. A regressor's one class is called 0."""
        if not 0.0 <= weight <= MOST_WEIGHT:
            raise ValueError(f"weight must be from 0 to {MAX_WEIGHT:g}, not {weight}")
        target[0] = dn_target(as_target(y) if self.regresses else 0.0, 0, <float>weight)
        return 0 if self.regresses else plain_label(y)

    cdef object run(self, x, label, Call *call):
        """Take a row through a call, and give what `answer` does. A row that draws a complaint or
        needs new columns is read again with its names, and dealt with outside the lock."""
        cdef Reader reader
        cdef dn_record record
        cdef dn_context *context
        cdef dn_encoded encoded
        cdef Encoder base = None, grown = None
        cdef list notes = None
        cdef int slot
        open_reader(&reader, self.text_parts)
        if call.action == DN_PREDICT:
            reader.last_row, reader.kept = &self.last_row, start_keeping(&self.last_row, x)
        try:
            _borrowed = read_row(&reader, x, &record, None)
            while True:
                context = self.begin(call.action != DN_PREDICT, &slot)
                try:
                    if call.action == DN_OBSERVE:
                        dn_model_prefetch(self.core, call.key)
                    check(dn_model_encode(self.core, context, &record))
                    if not context.encoded.problem:
                        if 0 < reader.kept == self.last_row.number and not context.encoded.novel:
                            self.last_row.context = context
                            self.last_row.prediction = context.predictions + 1
                        if call.action == DN_PREDICT:
                            return self.answer(context, call)
                        if not context.encoded.novel:
                            return self.step(context, &record, label, call, None)
                        if grown is not None and base is self.encoder:
                            return self.step(context, &record, label, call, grown)
                    base, grown, encoded = self.encoder, None, context.encoded
                finally:
                    self.end(slot)
                if notes is None:
                    notes, reader.kept = [], 0
                    read_row(&reader, x, &record, notes)
                elif encoded.problem:
                    base.complain(&record, notes, &encoded)
                else:
                    grown = base.copy()
                    grown.extend(&record, notes, &encoded)
                    grown = self.within_budget(base, grown)
        finally:
            dn_record_buffer_release(&reader.buffer)

    cdef Encoder within_budget(self, Encoder base, Encoder grown):
        """Give `grown`, or `base` if the model must go on without the new features."""
        self.enter()
        cdef double needed = dn_model_bytes_at(self.core, &grown.schema, len(self.labels.values))
        cdef bint sheds = self.sheds_features() and needed > dn_model_most_bytes(self.core)
        self.leave()
        added = grown.columns[len(base.columns):] + grown.fields[len(base.fields):]
        if sheds and added and "max_bytes" not in base.warned:
            warnings.warn(
                f"max_bytes has no room for new features such as {added[0][0]!r}, so the model "
                f"goes on without columns for them; they need at least {int(ceil(needed)):_}",
                stacklevel=1,
            )
            base.warned.add("max_bytes")
        return base if sheds else grown

    cdef bint learn_last_row(self, label, dn_target target) except -1:
        """Learn the row that was predicted last, unless its prediction is gone or out of date."""
        cdef const void *predicted_in = self.last_row.context
        cdef uint64_t prediction = self.last_row.prediction
        cdef Py_ssize_t number
        cdef int slot
        cdef dn_context *context = self.begin(True, &slot)
        try:
            if context != predicted_in or context.predictions != prediction:
                return False
            if context.predicted_at != self.core.changes or (number := self.labels.find(label)) < 0:
                return False
            target.label = <uint32_t>number
            dn_model_learn(self.core, context, target)
            return True
        finally:
            self.end(slot)

    cdef bint run_reveal(self, dn_key key, label, dn_target target, dn_time time) except -1:
        cdef int slot
        cdef dn_context *context = self.begin(True, &slot)
        cdef Labels labels
        cdef Py_ssize_t number
        try:
            self.check_time(time, False)
            number = self.labels.find(label)
            if number < 0:
                labels = self.starting_labels().extended((label,))
                if dn_model_awaits(self.core, key, time):
                    self.grow(context, self.encoder, labels)
                    number = labels.find(label)
                else:
                    number = self.early_number(label)
            target.label = <uint32_t>number
            return dn_model_reveal(self.core, context, key, target, time)
        finally:
            self.end(slot)

    # The steps below run under the lock.

    cdef int check_time(self, dn_time time, bint for_new_row) except -1:
        cdef dn_time_problem problem = dn_model_check_time(self.core, time, for_new_row)
        if problem == DN_TIME_NEEDED and isnan(self.core.clock.latest):
            raise ValueError("a model with a timeout needs the time of its rows: pass time=")
        if problem == DN_TIME_NEEDED:
            raise ValueError(
                f"{DN_MOST_UNTIMED_ROWS:,} rows have come since the model was last given a time, "
                "so none can time out: pass time="
            )
        if problem == DN_TIME_OUT_OF_RANGE:
            raise ValueError(
                f"the time {time.seconds:g} lies beyond the year 10,000: times count in seconds, "
                "not in milliseconds or nanoseconds"
            )
        if problem == DN_ZONES_MIXED:
            raise ValueError(
                "times with and without a time zone are mixed (naive and aware): give all one or "
                "none"
            )
        return 0

    cdef object step(
        self, dn_context *context, const dn_record *record, label, Call *call, Encoder grown
    ):
        """Learn or observe an encoded row. All that can refuse it comes before any change."""
        if label is not None:
            call.target.label = <uint32_t>self.labels.find(label)
        if grown is None and is_ordinary(self.core, call, len(self._early_labels)):
            result = self.answer(context, call)
            check(end_call(self.core, context, call))
            return result

        cdef Labels labels = self.starting_labels()
        cdef Py_ssize_t number = 0, early
        cdef bint lacks_default = labels is not self.labels, observes = call.action == DN_OBSERVE
        if observes or not isnan(call.time.seconds):
            self.check_time(call.time, observes)
        if observes and self._early_labels:
            early = -dn_model_early_class(self.core, call.key, call.time)
            label = self._early_labels[early - 1] if 0 < early <= len(self._early_labels) else None
        if label is not None and (number := labels.find(label)) < 0:
            labels = labels.extended((label,))
            number = labels.find(label)
        if grown is not None or labels is not self.labels:
            self.require_room(self.encoder if grown is None else grown, labels)

        if lacks_default:
            self.grow(context, self.encoder, self.first_labels)
        result = self.answer(context, call) if call.answers else None
        if grown is not None:
            self.grow(context, grown, self.labels)
            check(dn_model_encode(self.core, context, record))
        if grown is not None or not call.answers:
            dn_model_predict_at(self.core, context, call.time)
        # The class comes after the prediction, as it must for a row that waited.
        if label is not None and labels is not self.labels:
            self.grow(context, self.encoder, labels)
        if observes and label is not None:
            dn_model_set_early_class(self.core, call.key, <uint32_t>number)
        call.target.label = <uint32_t>number
        check(end_call(self.core, context, call))
        return result

    cdef object answer(self, dn_context *context, Call *call):
        """Predict an encoded row into the call. Gives a regressor's value or a classifier's label,
        or, if the call asks for probabilities, the table that they follow."""
        predict_into(self.core, context, call)
        if self.regresses:
            return call.value
        if call.probabilities != NULL:
            return self.labels
        return None if call.label < 0 else self.labels.values[call.label]

    cdef Py_ssize_t early_number(self, label) except? 0:
        """Give the negative number under which the core keeps a label that is not yet a class."""
        if label not in self._early_labels:
            if len(self._early_labels) == MOST_CLASSES:
                return -1 - MOST_CLASSES  # which stands for none, so the label is lost
            Labels().extended([*self._early_labels[:1], label])  # refuses a mix of types
            self._early_labels.append(label)
        return -1 - self._early_labels.index(label)

    cdef Labels starting_labels(self):
        """Give the table that a new label extends: a default label comes before all others."""
        return self.labels if self.first_labels is None or self.labels.values else self.first_labels

    cdef bint sheds_features(self) noexcept:
        """A budget too small for the first rows is refused, but it never stops a running model."""
        return self.encoder.schema.started and dn_model_most_bytes(self.core) < 2e9

    cdef require_room(self, Encoder encoder, Labels labels):
        cdef double needed = dn_model_bytes_at(self.core, &encoder.schema, len(labels.values))
        if needed <= dn_model_most_bytes(self.core):
            return
        size = f"with {len(encoder.columns):,} input columns and {len(labels.values):,} classes"
        if needed > 2e9:
            raise ValueError(
                f"{size}, a model with these parameters would pass its memory limit of 2 GB"
            )
        raise ValueError(f"{size}, max_bytes must be at least {int(ceil(needed)):_}")

    cdef grow(self, dn_context *context, Encoder encoder, Labels labels):
        self.require_room(encoder, labels)
        check(dn_model_grow(
            self.core, context, &encoder.schema, len(labels.values), labels.sorted_numbers()
        ))
        self.encoder, self.labels = encoder, labels
        # Ids are sought only while there is room for their fields, so that they refuse no row.
        cdef dn_schema wider = encoder.schema
        wider.fields = min(wider.fields + SPARE_FIELDS, DN_MAX_FIELDS)
        cdef double needed = dn_model_bytes_at(self.core, &wider, len(labels.values))
        self.core.admission.ids.enabled = (
            wider.takes_tokens and needed <= dn_model_most_bytes(self.core)
        )

    # The state as a whole.

    def _tables(self):
        cdef int slot
        self.begin(False, &slot)  # as a reader, so that batches do not wait for each other
        encoder, labels = self.encoder, self.labels
        self.end(slot)
        return encoder, labels

    def __sizeof__(self):
        self.enter()
        cdef double size = dn_model_bytes(self.core)
        self.leave()
        return int(size)
