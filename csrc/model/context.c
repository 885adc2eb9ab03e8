#include "model/context.h"

#include <string.h>

#include "base/memory.h"

dn_row_shape dn_row_shape_at(const dn_learner *learner, dn_shape shape) {
    const dn_learner_methods *methods = learner->methods;
    return (dn_row_shape){
        .features = shape.features,
        .feature_cache =
            methods->feature_cache_size ? methods->feature_cache_size(learner, shape) : 0,
        .class_cache = shape.classes * learner->cache_per_class,
        .field_cache = shape.fields * learner->cache_per_field,
        .row_cache = methods->row_cache_size ? methods->row_cache_size(learner, shape)
                                             : learner->cache_per_row};
}

dn_status dn_context_create(const dn_learner *learner, dn_shape shape, dn_context *context) {
    dn_context made = {.shape = dn_row_shape_at(learner, shape)};
    made.prediction = DN_ALLOC(double, dn_padded(shape.classes + DN_REGRESSION_OUTPUTS));
    dn_status status = made.prediction ? dn_row_create(&made.row, made.shape) : DN_NO_MEMORY;
    if (!status && learner->methods->create_workspace)
        status = learner->methods->create_workspace(learner, shape, &made.row.workspace);
    if (status)
        dn_context_release(learner, &made);
    else
        *context = made;
    return status;
}

void dn_context_widen(const dn_learner *learner, dn_context *context, dn_context *larger) {
    /* A presented row is widened as it would have been had it waited. */
    if (context->predicted_at) {
        dn_row_copy(&context->row, context->shape, larger->shape, &larger->row);
        larger->row.tokens = context->row.tokens;
        larger->row.token_count = context->row.token_count;
        memcpy(larger->prediction, context->prediction, context->outputs * sizeof(double));
    }
    dn_context smaller = {.row = context->row, .prediction = context->prediction};
    context->row = larger->row;
    context->shape = larger->shape;
    context->prediction = larger->prediction;
    dn_context_release(learner, &smaller);
}

void dn_context_release(const dn_learner *learner, dn_context *context) {
    if (context->row.workspace) learner->methods->destroy_workspace(context->row.workspace);
    dn_row_release(&context->row);
    dn_encoded_release(&context->encoded);
    dn_encoded_release(&context->presented);
    dn_free(context->prediction);
}
