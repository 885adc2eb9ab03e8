# The calls of StreamRanker for one visit.
#
# The model sees a shown item as one row: the candidate's features under their own names, the
# context's nested under "context", and the position. So the two sides may use the same names.

from pydynnn._binding.base cimport check, dn_alloc, dn_free, initialise, own_learner
from pydynnn._binding.c_model cimport *
from pydynnn._binding.encoder cimport Encoder
from pydynnn._binding.labels cimport Labels, as_key
from pydynnn._binding.model cimport DN_OBSERVE, DN_PREDICT, Call, Model, new_call
from pydynnn._binding.records cimport Reader, open_reader, read_row
from pydynnn._binding.values cimport as_time

from collections import namedtuple
from collections.abc import Mapping
from numbers import Integral

from pydynnn._checks import whole

initialise()

cdef extern from "ranker/ranker.h" nogil:
    enum: DN_MOST_CANDIDATES, DN_MOST_SHOWN, DN_SPARSE_COLUMNS
    ctypedef enum dn_side:
        DN_CANDIDATE, DN_CONTEXT, DN_UNPAIRED
    ctypedef struct dn_visit:
        size_t count, shown
        double time
        uint32_t *indices
        double *chances
        double *probabilities
    dn_status dn_scorer_create(uint64_t seed, double max_bytes, dn_learner **learner)
    void dn_scorer_set_field(dn_learner *, size_t field, dn_side)
    void dn_scorer_set_column(dn_learner *, size_t column, dn_side, bint has_field)
    dn_status dn_visit_rank(dn_model *, dn_context *, const dn_record *, dn_key *, dn_visit *)
    dn_key dn_visit_item_key(dn_key key, uint64_t index)

cdef str CONTEXT = "context", POSITION = "context position"
cdef list POSITIONS = [f"p{position}" for position in range(DN_MOST_SHOWN)]

Shown = namedtuple("Shown", ["index", "score", "probability"], module="pydynnn")
Shown.__doc__ = """A candidate that `StreamRanker.rank` chose.

`index` is its place among the candidates, `score` its predicted chance of a click in the top
position, and `probability` the chance that the ranker would put it where it did.
"""


def ranker_learner(uint64_t seed, double max_bytes):
    cdef dn_learner *learner = NULL
    check(dn_scorer_create(seed, max_bytes, &learner))
    return own_learner(learner)


cdef dn_side side_of(name):
    if name == POSITION:
        return DN_UNPAIRED
    return DN_CONTEXT if type(name) is str and name.startswith("context.") else DN_CANDIDATE


cdef dict context_row(context, size_t position):
    if context is not None and type(context) is not dict and not isinstance(context, Mapping):
        raise TypeError(f"the context must be a dict or None, not {type(context).__name__}")
    return {CONTEXT: context or None, POSITION: POSITIONS[position]}


cdef dict candidate_row(candidate):
    if type(candidate) is not dict:
        if isinstance(candidate, (str, Integral)):
            return {"id": candidate if isinstance(candidate, str) else str(int(candidate))}
        if not isinstance(candidate, Mapping):
            raise TypeError(
                f"a candidate must be a dict, or a str or int id, not {type(candidate).__name__}"
            )
        candidate = dict(candidate)
    if CONTEXT in <dict>candidate or POSITION in <dict>candidate:
        raise ValueError(f"a candidate may not have the key {CONTEXT!r} or {POSITION!r}")
    return candidate


cdef list candidate_rows(candidates):
    if type(candidates) is not list and (
        isinstance(candidates, (str, bytes, Mapping, set, frozenset))
        or hasattr(candidates, "columns")
    ):
        raise TypeError(f"candidates must be a list of dicts, not {type(candidates).__name__}")
    cdef list rows = []
    for candidate in candidates:
        if len(rows) == DN_MOST_CANDIDATES:
            raise ValueError(f"a visit may have at most {DN_MOST_CANDIDATES:,} candidates")
        rows.append(candidate_row(candidate))
    return rows


cdef dn_key item_key(key, index) except *:
    return dn_visit_item_key(as_key(key), whole("index", index, 0, DN_MOST_CANDIDATES - 1))


cdef class RankerCalls(Model):
    def rank(self, context, candidates, *, key, time=None, k=1):
        """Choose which candidates to show, and wait for their clicks.

        Parameters
        ----------
        context : dict or None
            What is known of the visit, as in any row.
        candidates : list of dicts, or of str or int ids
            At most 10,000. Equal candidates count as separate ones.
        key : int or str
            Names the visit for `reveal`.
        time : datetime, numpy.datetime64 or seconds
            When the visit came. It moves the model's clock.
        k : int
            How many to show, up to 100. If there are fewer candidates, all are shown.

        Returns
        -------
        list of Shown
            From the top position down.
        """
        cdef dn_visit visit
        cdef dn_key visit_key = as_key(key)
        cdef Call call = new_call(DN_OBSERVE), trial = new_call(DN_PREDICT)
        call.time, call.answers = as_time(time), False
        cdef list rows = candidate_rows(candidates), shown = []
        cdef dict top = context_row(context, 0)
        visit.count, visit.shown = len(rows), min(whole("k", k, 1, 2**63), len(rows))
        if visit.shown > DN_MOST_SHOWN:
            raise ValueError(f"a visit may show at most {DN_MOST_SHOWN} candidates, not {k}")
        visit.time = call.time.seconds
        self.score(top, rows, &visit_key, &visit)
        for position in range(1, visit.shown):  # an item that is refused must find none observed
            self.run(rows[visit.indices[position]] | top, None, &trial)
        for position in range(visit.shown):
            index = visit.indices[position]
            call.key, top[POSITION] = dn_visit_item_key(visit_key, index), POSITIONS[position]
            self.run(rows[index] | top, None, &call)
            item = index, visit.chances[position], visit.probabilities[position]
            shown.append(tuple.__new__(Shown, item))
        return shown

    def reveal(self, key, index, *, time=None):
        """Report that a shown candidate was clicked.

        Parameters
        ----------
        key : int or str
            As given to `rank`.
        index : int
            The candidate's `Shown.index`, not its position.
        time : datetime, numpy.datetime64 or seconds, optional
            When the click came.

        Returns
        -------
        bool
            False if no such item awaits a click: it was not shown, has timed out, or was already
            reported. The click is then kept a while, in case its visit is yet to be ranked.
        """
        cdef dn_target target
        label = self.checked_label(True, 1.0, &target)
        return self.run_reveal(item_key(key, index), label, target, as_time(time))

    def discard(self, key, index):
        """Drop a shown item that the user never saw, so that its silence teaches nothing.

        Call it soon: an item is learned long before its time-out. Gives whether the item waited.
        """
        cdef dn_key packed = item_key(key, index)
        self.enter()
        cdef bint waited = dn_model_discard(self.core, packed)
        self.leave()
        return waited

    def _replay(self, context, candidates, list indices, bint scored):
        """Give the rows of a logged visit's shown items or, if `scored`, the probability that
        `rank` would now put each where it was."""
        cdef dn_visit visit
        cdef list rows = candidate_rows(candidates)
        if len(indices) > DN_MOST_SHOWN or len(set(indices)) < len(indices):
            raise ValueError(f"a visit shows at most {DN_MOST_SHOWN} candidates, each of them once")
        visit.count, visit.shown = len(rows), len(indices)
        for position, index in enumerate(indices):
            visit.indices[position] = whole("a shown index", index, 0, len(rows) - 1)
        if not scored:
            return [rows[index] | context_row(context, at) for at, index in enumerate(indices)]
        self.score(context_row(context, 0), rows, NULL, &visit)
        return [visit.probabilities[position] for position in range(visit.shown)]

    cdef int score(self, dict context, list rows, dn_key *key, dn_visit *visit) except -1:
        """Read a visit, and take it through dn_visit_rank."""
        if not visit.shown:
            return 0
        cdef Reader reader
        cdef size_t i, cells = 0
        cdef int slot
        cdef dn_context *scratch
        cdef dn_record *records = <dn_record *>dn_alloc(visit.count + 1, sizeof(dn_record))
        if records == NULL:
            raise MemoryError("there is not enough memory for this many candidates")
        open_reader(&reader, self.text_parts)
        try:
            read_row(&reader, context, records, None)
            for i in range(visit.count):
                read_row(&reader, rows[i], records + 1 + i, None)
            for i in range(visit.count + 1):  # the buffer may have moved as it grew
                records[i].cells = reader.buffer.cells + cells
                records[i].parts = reader.buffer.parts
                cells += records[i].count
            scratch = self.begin(False, &slot)
            status = dn_visit_rank(self.core, scratch, records, key, visit)
            self.end(slot)
            return check(status)
        finally:
            dn_record_buffer_release(&reader.buffer)
            dn_free(records)

    cdef grow(self, dn_context *context, Encoder encoder, Labels labels):
        Model.grow(self, context, encoder, labels)
        for number, field in enumerate(encoder.fields):
            dn_scorer_set_field(self.core.learner, number, side_of(field[0]))
        for number, (name, _) in enumerate(encoder.columns[:DN_SPARSE_COLUMNS]):
            has_field = any([field[0] == name for field in encoder.fields])
            dn_scorer_set_column(self.core.learner, number, side_of(name), has_field)
