/* The rows go first, from old to new, and then the notes. */
#include "store/waiting_state.h"

#include "base/memory.h"
#include "store/clock.h"

/* No row has more: the binding's limits on keys, tags and text keep it below. */
enum { MOST_TOKENS = 1 << 24 };
enum { SHORTEST_TOKEN = 10 }; /* bytes, in a compact row */

struct dn_waiting_item {
    dn_store_entry header;
    void *data;
    dn_block *held; /* the block, for the last item in it; else NULL */
};

static dn_waiting_limits limits_of(const dn_learner *learner, uint64_t seen) {
    const dn_shape shape = dn_shape_of(learner);
    return (dn_waiting_limits){dn_row_shape_at(learner, shape), shape,
                               dn_outputs_at(learner, shape), learner->task == DN_REGRESS, seen};
}

static void serialise_store(dn_waiting *waiting, dn_state *state) {
    dn_state_u64(state, "left_out", &waiting->left_out);
    dn_state_doubles(state, "usual_delay", &waiting->usual_delay, 1);
}

/* An early label may be of a class that the model lacks; see dn_model_reveal. */
static bool is_valid_outcome(const dn_store_entry *entry, const dn_waiting_limits *most) {
    if (most->regresses) return fabs(entry->outcome) <= DN_RAW_LIMIT;
    if (!(entry->flags & DN_REPORTED)) return entry->outcome == 0.0 && !(entry->flags & DN_EARLY);
    const double least = entry->flags & DN_EARLY ? -1e6 : 0.0;
    return entry->outcome == floor(entry->outcome) && entry->outcome >= least &&
           entry->outcome < (double)most->shape.classes;
}

static bool serialise_header(dn_store_entry *entry, const dn_waiting_limits *most,
                             dn_state *state) {
    double reported_after = entry->reported_after;
    dn_state_bytes(state, "queue", &entry->queue, 1);
    dn_state_bytes(state, "halvings", &entry->halvings, 1);
    dn_state_bytes(state, "delay_bin", &entry->delay_bin, 1);
    dn_state_bytes(state, "flags", &entry->flags, 1);
    dn_state_u64(state, "key_high", &entry->key.high);
    dn_state_u64(state, "key_low", &entry->key.low);
    dn_state_u64(state, "put_at", &entry->number);
    dn_state_reals(state, "given_time", &entry->time, 1);
    dn_state_reals(state, "arrival", &entry->arrival, 1);
    dn_state_doubles(state, "outcome", &entry->outcome, 1);
    dn_state_within(state, "weight", &entry->weight, 1, 0.0f, DN_MAX_WEIGHT);
    dn_state_reals(state, "reported_after", &reported_after, 1);
    dn_state_bytes(state, "fingerprint", &entry->fingerprint, sizeof entry->fingerprint);
    entry->reported_after = fabs(reported_after) <= 2 * DN_TIME_LIMIT ? (float)reported_after : NAN;
    const int unfit = dn_is_row(entry) ? DN_EARLY | DN_REMOVED : DN_REMOVED;
    return dn_state_require(
        state, entry->queue < DN_QUEUES && entry->halvings < dn_max(entry->queue, 1) &&
                   !(entry->flags & unfit) && entry->number <= most->seen &&
                   is_valid_outcome(entry, most) && !(fabs(entry->time) > DN_TIME_LIMIT) &&
                   !(fabs(entry->arrival) > DN_TIME_LIMIT));
}

static bool serialise_sizes(dn_kept_sizes *sizes, const dn_waiting_limits *most, dn_state *state) {
    dn_row_shape *shape = &sizes->shape;
    dn_state_count(state, "features", &shape->features, most->row.features);
    dn_state_count(state, "feature_cache_size", &shape->feature_cache, most->row.feature_cache);
    dn_state_count(state, "class_cache_size", &shape->class_cache, most->row.class_cache);
    dn_state_count(state, "row_cache_size", &shape->row_cache, most->row.row_cache);
    dn_state_count(state, "field_cache_size", &shape->field_cache, most->row.field_cache);
    dn_state_count(state, "token_count", &sizes->tokens, MOST_TOKENS);
    return dn_state_count(state, "output_count", &sizes->outputs, most->outputs);
}

/* Saving writes nothing to `kept`, which other threads may be reading. */
static void serialise_full(dn_kept *kept, const dn_waiting_limits *most, dn_state *state) {
    dn_row row = dn_kept_row(kept);
    dn_row_serialise(&row, kept->sizes.shape, most->shape.fields, state);
    dn_state_reals(state, "time", &kept->time, 1);
    dn_state_floats(state, "surge", &kept->surge.size, 1);
    dn_state_floats(state, "surge", &kept->surge.applied, 1);
    dn_state_bytes(state, "predicted_label", &kept->label, sizeof kept->label);
    dn_state_doubles(state, "prediction", kept->arrays, kept->sizes.outputs);
    dn_state_require(state,
                     kept->label >= DN_NO_CLASS && kept->label <= (int32_t)most->shape.classes);
}

void dn_waiting_begin_saving(dn_waiting *waiting, uint64_t seen, bool with_entries,
                             dn_waiting_snapshot *snapshot, dn_state *state) {
    serialise_store(waiting, state);
    const size_t count = with_entries ? waiting->rows + waiting->queues[DN_NOTE_QUEUE].entries : 0;
    *snapshot = (dn_waiting_snapshot){.items = dn_alloc_pages(count * sizeof(dn_waiting_item)),
                                      .limits = limits_of(waiting->learner, seen)};
    if (!dn_state_check(state, snapshot->items ? DN_OK : DN_NO_MEMORY) && !snapshot->items) return;
    snapshot->count = count;
    dn_store_entry *entry = waiting->rows ? dn_waiting_oldest(waiting) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!entry) entry = dn_queue_oldest(&waiting->queues[DN_NOTE_QUEUE]);
        dn_store_entry *next =
            dn_is_row(entry) ? dn_waiting_after(waiting, entry) : dn_queue_after(entry);
        dn_block *block = dn_block_of(entry);
        const bool is_last = !next || dn_block_of(next) != block;
        if (is_last) dn_block_hold(block);
        snapshot->items[i] = (dn_waiting_item){*entry, entry + 1, is_last ? block : NULL};
        entry = next;
    }
}

void dn_waiting_end_saving(dn_waiting_snapshot *snapshot, dn_state *state) {
    const dn_waiting_limits *most = &snapshot->limits;
    dn_state_count(state, "entries", &snapshot->count, SIZE_MAX);
    for (size_t i = 0; i < snapshot->count; i++) {
        dn_waiting_item *item = &snapshot->items[i];
        serialise_header(&item->header, most, state);
        if (item->header.queue == DN_FULL_QUEUE) {
            serialise_sizes(&((dn_kept *)item->data)->sizes, most, state);
            serialise_full(item->data, most, state);
        } else if (dn_is_row(&item->header)) {
            uint32_t length = item->header.size - sizeof(dn_store_entry);
            dn_state_indices(state, "compact_length", &length, 1, DN_MAX_ARRAY_BYTES);
            dn_state_bytes(state, "compact", item->data, length);
        }
        dn_block_let_go(item->held);
    }
    dn_free_pages(snapshot->items, snapshot->count * sizeof(dn_waiting_item));
}

static void load_entry(dn_waiting *waiting, const dn_waiting_limits *most, dn_context *context,
                       dn_state *state) {
    dn_store_entry header = {0};
    dn_kept_sizes sizes = {0};
    uint32_t length = 0;
    if (!serialise_header(&header, most, state)) return;
    const bool is_full = header.queue == DN_FULL_QUEUE;
    if (is_full && !serialise_sizes(&sizes, most, state)) return;
    if (!is_full && dn_is_row(&header)) {
        if (!dn_state_indices(state, "compact_length", &length, 1, 32 * MOST_TOKENS)) return;
        sizes.tokens = length / SHORTEST_TOKEN;
    }
    const size_t bytes = is_full ? dn_kept_bytes(sizes) : length;
    dn_store_entry *entry = dn_waiting_insert(waiting, &header, bytes, sizes.tokens);
    if (!dn_state_check(state, entry ? DN_OK : DN_NO_MEMORY) || !dn_is_row(entry)) return;
    if (is_full) {
        dn_kept *kept = (dn_kept *)(entry + 1);
        kept->sizes = sizes;
        serialise_full(kept, most, state);
        if (state->status == DN_OK) dn_waiting_restore(waiting, entry, true, context);
    } else if (dn_state_bytes(state, "compact", entry + 1, length)) {
        context->row.tokens = waiting->tokens;
        dn_state_require(state,
                         length % 8 == 0 &&
                             dn_restore_compact((unsigned char *)(entry + 1), length, entry->time,
                                                true, sizes.tokens, waiting->learner, context));
    }
    const bool is_whole = !most->regresses || context->outputs != 1;
    dn_state_require(state, is_whole && !(fabs(context->row.time) > 1e15));
}

void dn_waiting_load(dn_waiting *waiting, uint64_t seen, dn_context *context, dn_state *state) {
    const dn_waiting_limits most = limits_of(waiting->learner, seen);
    size_t count = 0;
    serialise_store(waiting, state);
    dn_state_count(state, "entries", &count, SIZE_MAX);
    for (; count && state->status == DN_OK; count--)
        load_entry(waiting, &most, context, state);
    dn_state_require(state, waiting->queues[DN_NOTE_QUEUE].entries <= DN_MOST_NOTES);
}
