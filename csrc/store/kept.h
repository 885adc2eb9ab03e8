/* A waiting row's data: its values, its tokens, the learner's caches and the answer that it got.
 *
 * A recent row is kept in full, so that learning it later equals learning it at once. An older one
 * is kept in compact form, at about a quarter of the size; row.h says what that form leaves out. */
#ifndef DN_KEPT_H
#define DN_KEPT_H

#include "model/context.h"

/* The sizes of a row's arrays when it was observed. */
typedef struct dn_kept_sizes {
    dn_row_shape shape;
    size_t tokens, outputs;
} dn_kept_sizes;

/* The full form. */
typedef struct dn_kept {
    dn_kept_sizes sizes;
    double time;     /* as in dn_row */
    dn_surge surge;  /* as in dn_context */
    int32_t label;   /* the class that was predicted */
    double arrays[]; /* the prediction's outputs, and then the packed row */
} dn_kept;

static inline dn_kept_sizes dn_kept_sizes_of(const dn_context *context) {
    return (dn_kept_sizes){context->shape, context->row.token_count, context->outputs};
}

size_t dn_kept_bytes(dn_kept_sizes sizes);
dn_row dn_kept_row(const dn_kept *kept);

/* Copies the context's row and answer. */
void dn_keep(const dn_context *context, dn_kept *kept);

/* Writes the compact form, and gives its length, which is at most dn_compact_bound. The row's time
 * is left out if it equals `known_time`. */
size_t dn_compact_bound(dn_kept_sizes sizes);
size_t dn_compact(const dn_kept *kept, double known_time, const dn_learner *learner,
                  unsigned char *bytes);

/* These two bring a row back into a context, at the model's present shape. The context's row must
 * already point at room for its tokens. The second gives false for bytes that are not a row which
 * fits the context and `most_tokens`; unless `whole`, it stops after the row's answer. */
void dn_restore(const dn_kept *kept, dn_context *context);
bool dn_restore_compact(const unsigned char *bytes, size_t length, double known_time, bool whole,
                        size_t most_tokens, const dn_learner *learner, dn_context *context);

#endif
