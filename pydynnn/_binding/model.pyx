# A model as Python sees it: the encoder and the label table around the core, under a lock.
#
# Rows, labels, keys and times are read before the lock is taken, and warnings are given after it is
# released. So no code of the user's runs under it, and no signal handler.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport ceil
from libc.string cimport memcpy, memset

from pydynnn._binding.base cimport DN_REGRESS, Learner, check, initialise
from pydynnn._binding.encoder cimport DN_MAX_FIELDS
from pydynnn._binding.labels cimport as_key, as_target, plain_label
from pydynnn._binding.last_row cimport DN_HAS_GIL, LastRow, forget, is_kept
from pydynnn._binding.lock cimport (
    DN_EXCLUSIVE,
    dn_lock_context,
    dn_lock_create,
    dn_lock_destroy,
    dn_lock_exclusive,
    dn_lock_release,
    dn_lock_shared,
    dn_locks_after_fork,
    dn_locks_before_fork,
    dn_locks_initialise,
)
from pydynnn._binding.records cimport (
    Reader, as_time, dn_record_buffer_release, hash_name, open_reader, read_row
)
from pydynnn._binding.state cimport State
from pydynnn._binding.values cimport SHARED_INDICATOR, set_scalar

import os
import warnings

from pydynnn._inputs import MAX_WEIGHT

initialise()
dn_locks_initialise()

cdef enum:
    ROWS_PER_HOLD = 4096  # that `advance` deals with before it lets other threads in

cdef double MOST_WEIGHT = MAX_WEIGHT
cdef size_t SPARE_FIELDS = 8
cdef list watching_forks = []


def _before_fork():
    dn_locks_before_fork()


def _after_fork_in_parent():
    dn_locks_after_fork(False)


def _after_fork_in_child():
    dn_locks_after_fork(True)


cdef watch_forks():
    """Called when a model is made, so that importing the package touches no global state."""
    if not watching_forks and hasattr(os, "register_at_fork"):
        watching_forks.append(True)
        os.register_at_fork(
            before=_before_fork,
            after_in_parent=_after_fork_in_parent,
            after_in_child=_after_fork_in_child,
        )


cdef int check_time(dn_time_problem problem, dn_time time, const dn_clock *clock) except -1:
    if problem == DN_TIME_NEEDED and clock.latest != clock.latest:
        raise ValueError("a model with a timeout needs the time of its rows: pass time=")
    if problem == DN_TIME_NEEDED:
        raise ValueError(
            f"{DN_MOST_UNTIMED_ROWS:,} rows have come since the model was last given a time, so "
            "none can time out: pass time="
        )
    if problem == DN_TIME_OUT_OF_RANGE:
        raise ValueError(
            f"the time {time.seconds:g} lies beyond the year 10,000: times count in seconds, "
            "not in milliseconds or nanoseconds"
        )
    if problem == DN_ZONES_MIXED:
        raise ValueError(
            "times with and without a time zone are mixed (naive and aware): give all one or none"
        )
    return 0


cdef class Model:
    """What classifiers and regressors share. calls.pyx has their own calls for one row."""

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

    # Calls.

    def learn_one(self, x, y, *, double weight=1.0):
        """Learn that a row has a label.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        y : int, str or bool; for a regressor, a number
        weight : float
            How many ordinary rows this one counts for.
        """
        cdef Call call = new_call(DN_LEARN)
        label = self.checked_label(y, weight, &call.target)
        if DN_HAS_GIL:
            self.last_row.wanted = True
            if is_kept(&self.last_row, x) and self.learn_last_row(label, call.target):
                return
        self.run(x, label, &call)

    def reveal(self, key, y, *, double weight=1.0, time=None):
        """Give the row that waits under a key its label.

        Parameters
        ----------
        key : int or str
            As given to `observe`.
        y, weight
            As in `learn_one`.
        time : datetime, numpy.datetime64 or seconds, optional
            When the label came. It tells a repeated or stale label from a new one, and does not
            move the model's clock.

        Returns
        -------
        bool
            Whether a waiting row took the label, as its first or as a correction. If not,
            ``counters["unknown"]`` rises, and the label is kept a while in case its row is late.
        """
        cdef dn_target target
        label = self.checked_label(y, weight, &target)
        return self.run_reveal(as_key(key), label, target, as_time(time))

    def advance(self, time):
        """Set the clock while no rows come, and learn or time out every row that is then due.

        The time is trusted. Other threads may use the model meanwhile.

        Parameters
        ----------
        time : datetime, numpy.datetime64 or seconds
        """
        if time is None:
            raise TypeError("time must be a datetime, a numpy.datetime64 or seconds, not None")
        cdef dn_time moment = as_time(time)
        cdef dn_context *context
        cdef bint more_is_due = True
        cdef int slot
        while more_is_due:
            context = self.begin(True, &slot)
            try:
                check_time(dn_model_check_time(self.core, moment, False), moment, &self.core.clock)
                with nogil:
                    more_is_due = dn_model_advance(self.core, context, moment, ROWS_PER_HOLD)
            finally:
                self.end(slot, hand_over=True)
            PyErr_CheckSignals()

    def discard(self, key):
        """Drop a waiting row that will have no outcome, as when a payment was blocked.

        Call it soon: under a default label, a row is learned long before its time-out.

        Parameters
        ----------
        key : int or str

        Returns
        -------
        bool
            Whether a row waited under the key.
        """
        cdef dn_key packed = as_key(key)
        self.enter()
        cdef bint waited = dn_model_discard(self.core, packed)
        self.leave()
        return waited

    def forget(self, feature, value):
        """Erase what the model stores under one value of a feature, such as a user's id.

        That is the value's own weights, its history, and every waiting row that has it. What its
        rows taught the weights that all rows share cannot be taken back. The call reads all
        waiting rows, and other threads wait for it.

        Parameters
        ----------
        feature : str or int
            The feature's name, or its position in rows without names.
        value : str or int

        Returns
        -------
        int
            How many waiting rows were dropped.
        """
        cdef dn_cell cell
        cdef int64_t rows
        cdef int slot
        memset(&cell, 0, sizeof(cell))
        if not set_scalar(&cell, value, SHARED_INDICATOR, NULL):
            raise TypeError(f"a value of {feature!r} must be one id, not {type(value).__name__}")
        cell.name = hash_name(feature)
        cdef dn_context *context = self.begin(True, &slot)
        with nogil:
            rows = dn_model_forget(self.core, context, &cell)
        self.end(slot, hand_over=True)
        if rows < 0:
            raise ValueError(f"the model has no feature {feature!r}")
        return rows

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
        cdef LastRow *last = NULL
        open_reader(&reader, self.text_parts)
        if self.last_row.wanted and not self.last_row.in_use and type(x) is dict:
            if call.action == DN_PREDICT:
                last = reader.last_row = &self.last_row
                last.wanted, last.in_use = False, True
                forget(last)
        try:
            _borrowed = read_row(&reader, x, &record, None)
            reader.last_row = NULL
            while True:
                context = self.begin(call.action != DN_PREDICT, &slot)
                try:
                    check(dn_model_encode(self.core, context, &record))
                    if not context.encoded.problem:
                        if last != NULL and not (last.spoilt or context.encoded.novel):
                            last.context, last.prediction = context, context.predictions + 1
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
                    notes = []
                    if last != NULL:
                        last.spoilt = True
                    read_row(&reader, x, &record, notes)
                elif encoded.problem:
                    base.complain(&record, notes, &encoded)
                else:
                    grown = base.copy()
                    grown.extend(&record, notes, &encoded)
                    grown = self.within_budget(base, grown)
        finally:
            dn_record_buffer_release(&reader.buffer)
            if last != NULL:
                last.in_use = False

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
            check_time(dn_model_check_time(self.core, time, False), time, &self.core.clock)
            number = self.labels.find(label)
            if number < 0:
                labels = self.labels_with(label)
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

    cdef object step(
        self, dn_context *context, const dn_record *record, label, Call *call, Encoder grown
    ):
        """Learn or observe an encoded row. All that can refuse it comes before any change."""
        cdef Labels labels = self.labels
        cdef Py_ssize_t number = 0, early
        cdef bint lacks_default = self.first_labels is not None and not labels.values
        cdef bint observes = call.action == DN_OBSERVE
        if observes or call.time.seconds == call.time.seconds:
            problem = dn_model_check_time(self.core, call.time, observes)
            check_time(problem, call.time, &self.core.clock)
        if lacks_default:
            labels = self.first_labels
        if observes and self._early_labels:
            early = -dn_model_early_class(self.core, call.key, call.time)
            label = self._early_labels[early - 1] if 0 < early <= len(self._early_labels) else None
        if label is not None and (number := labels.find(label)) < 0:
            labels = self.labels_with(label)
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
        if observes:
            if label is not None:
                dn_model_set_early_class(self.core, call.key, <uint32_t>number)
            check(dn_model_observe(self.core, context, call.key))
            return result
        call.target.label = <uint32_t>number
        dn_model_learn(self.core, context, call.target)
        return result

    cdef object answer(self, dn_context *context, Call *call):
        """Predict an encoded row into the call. Gives the table that its probabilities follow, if
        it asked for them, and else a classifier's label."""
        dn_model_predict_at(self.core, context, call.time)
        call.label, call.outputs = context.label, context.outputs
        if self.regresses:
            call.value = dn_model_value(context)
            if call.coverage:
                dn_model_bounds(self.core, context, call.coverage, call.bounds)
            dn_model_quantiles(self.core, context, call.levels, call.level_count, call.quantiles)
            return None
        if call.probabilities == NULL:
            return None if call.label < 0 else self.labels.values[call.label]
        memcpy(call.probabilities, context.prediction, context.outputs * sizeof(double))
        return self.labels

    cdef Py_ssize_t early_number(self, label) except? 0:
        """Give the negative number under which the core keeps a label that is not yet a class."""
        if label not in self._early_labels:
            if len(self._early_labels) == MOST_CLASSES:
                return -1 - MOST_CLASSES  # which stands for none, so the label is lost
            Labels().extended([*self._early_labels[:1], label])  # refuses a mix of types
            self._early_labels.append(label)
        return -1 - self._early_labels.index(label)

    cdef Labels labels_with(self, label):
        cdef Labels labels = self.labels
        if self.first_labels is not None and not labels.values:
            labels = self.first_labels
        return labels.extended((label,))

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

    def _snapshot(self, bint waiting=True):
        """Give the encoder, the labels and the core's named arrays, all from one moment."""
        cdef State saved = State()
        cdef dn_model_snapshot snapshot
        self.enter()
        encoder, labels = self.encoder, self.labels
        with nogil:
            dn_model_begin_saving(self.core, waiting, &snapshot, &saved.state)
        self.end(DN_EXCLUSIVE, hand_over=True)
        with nogil:
            dn_model_end_saving(&snapshot, &saved.state)
        return encoder, labels, saved.arrays()

    def _restore(
        self, Encoder encoder not None, Labels labels not None, dict arrays not None,
        tuple untrained,
    ):
        """Fill a model that was just made, and that no other thread can see. Arrays that are
        missing under the paths in `untrained` keep the values of an untrained model."""
        cdef int slot
        first = [0] if self.regresses else self.first_labels and self.first_labels.values
        if labels.values and first and labels.values[:None if self.regresses else 1] != first:
            raise ValueError("its labels do not fit its parameters")
        self.text_parts = encoder.text_parts()
        cdef dn_context *context = self.begin(True, &slot)
        try:
            self.grow(context, encoder, labels)
        finally:
            self.end(slot)
        if untrained:
            blank = self._snapshot()[2]
            arrays = {path: blank[path] for path in blank if path.startswith(untrained)} | arrays
        cdef State saved = State(arrays)
        with nogil:
            dn_model_load(self.core, &saved.state)
        saved.finish()

    def _adopt(self, Model other not None):
        """Trade states with a model of the same parameters that no other thread can see."""
        self.enter()
        self.core, other.core = other.core, self.core
        self.last_row.context = NULL
        self.encoder, other.encoder = other.encoder, self.encoder
        self.labels, other.labels = other.labels, self.labels
        self._early_labels, other._early_labels = other._early_labels, self._early_labels
        self.leave()
