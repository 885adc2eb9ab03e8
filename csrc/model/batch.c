#include "model/batch.h"

#include <string.h>

dn_status dn_batch_run(dn_model *model, const dn_batch *batch) {
    size_t features = model->learner->features, classes = model->learner->classes;
    for (size_t row = 0; row < batch->rows; row++) {
        const double *raw = batch->raw + row * features;
        if (batch->predictions) batch->predictions[row] = dn_model_predict(model, raw);
        if (batch->predictions && batch->probabilities)
            memcpy(batch->probabilities + row * classes, model->probabilities,
                   classes * sizeof(double));

        float weight = batch->weights ? batch->weights[row] : 1.0f;
        if (batch->delay) {
            dn_key key = {DN_BATCH_KEYS, batch->first_key + row};
            dn_status status = dn_model_observe(model, raw, key);
            if (status) return status;
            key.low -= batch->delay;
            if (batch->labels) dn_model_reveal(model, key, batch->labels[row], weight);
        } else if (batch->labels) {
            dn_model_present(model, raw);
            dn_model_learn_presented(model, batch->labels[row], weight);
        }
    }
    return DN_OK;
}
