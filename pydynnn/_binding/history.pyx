# What a stream model's entity history follows at present.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from pydynnn._binding.base cimport cbool, dn_learner, initialise
from pydynnn._binding.model cimport Model

initialise()

cdef extern from "features/history.h" nogil:
    enum:
        DN_SPANS, DN_HABITS, DN_PARTNERS, DN_ENTITY_FEATURES, DN_HISTORY_BLOCKS, DN_HISTORY_INPUTS
        DN_UNCHOSEN, DN_TIME_OF_ROWS, DN_TIME_OF_CLOCK
    ctypedef struct dn_entity_scales:
        float spans[DN_SPANS]
    ctypedef struct dn_entity_column:
        uint32_t field
        dn_entity_scales scales
    ctypedef struct dn_entity_table:
        size_t count, most
    ctypedef struct dn_stream_time:
        uint32_t source
    ctypedef struct dn_history:
        dn_entity_table table
        dn_stream_time time
        cbool paused
        uint32_t habits[DN_HABITS]
        uint32_t sources[DN_HISTORY_INPUTS]
    const dn_history *dn_history_of(const dn_learner *)
    const dn_entity_column *dn_history_block(const dn_history *, size_t block)
    uint32_t dn_history_partner(const dn_history *, uint32_t field, size_t index)

cdef extern from "pool/series/panel.h" nogil:
    ctypedef struct dn_seasons:
        int64_t lengths[2]
    ctypedef struct dn_panel:
        dn_entity_table records
        dn_seasons *seasons
        double step
        uint64_t key
    const dn_panel *dn_pool_panel(const dn_learner *)


cdef list names_of(list table, choices):
    return [None if choice == DN_UNCHOSEN else table[choice][0] for choice in choices]


cdef object describe_block(const dn_history *history, size_t block, list fields):
    cdef const dn_entity_column *column = dn_history_block(history, block)
    if column == NULL:
        return None
    partners = [dn_history_partner(history, column.field, i) for i in range(DN_PARTNERS)]
    spans = [column.scales.spans[i] for i in range(DN_SPANS)]
    return fields[column.field][0], spans, names_of(fields, partners)


def history_status(Model model not None):
    """Give the choices of a model's history by the names of its columns, or None if it has none.

    A block is None or (entity column, time scales, partner columns), and an input is None or
    (block, feature).
    """
    cdef const dn_history *history = dn_history_of(model.core.learner)
    if history == NULL:
        return None
    model.enter()
    try:
        fields, columns, time = model.encoder.fields, model.encoder.columns, history.time.source
        return {
            "clock": "rows" if time == DN_TIME_OF_ROWS else "time=" if time == DN_TIME_OF_CLOCK
            else "time stamp",
            "time_stamp": columns[time][0] if time < DN_TIME_OF_ROWS else None,
            "paused": history.paused,
            "records": history.table.count,
            "max_records": history.table.most,
            "habits": names_of(columns, [history.habits[i] for i in range(DN_HABITS)]),
            "blocks": [describe_block(history, i, fields) for i in range(DN_HISTORY_BLOCKS)],
            "inputs": [
                divmod(source - 1, DN_ENTITY_FEATURES) if source else None
                for source in [history.sources[i] for i in range(DN_HISTORY_INPUTS)]
            ],
        }
    finally:
        model.leave()


def series_status(Model model not None):
    """The series that the model has found; empty while the stream does not look like any.

    ``columns`` tell them apart, and there are ``count`` of them. ``step`` is in seconds, and the
    lengths of the ``seasons`` in steps.
    """
    cdef const dn_panel *panel
    model.enter()
    try:
        panel = dn_pool_panel(model.core.learner)
        if panel == NULL or not panel.step:
            return {}
        key = panel.key
        return {
            "columns": [field[0] for i, field in enumerate(model.encoder.fields) if key >> i & 1],
            "count": panel.records.count,
            "step": panel.step,
            "seasons": list(dict.fromkeys([panel.seasons.lengths[0], panel.seasons.lengths[1]])),
        }
    finally:
        model.leave()
