#include "classifier/batch.h"

#include <string.h>

dn_status dn_batch_run(dn_classifier *classifier, const dn_batch *batch) {
    size_t features = classifier->learner->features, classes = classifier->learner->classes;
    for (size_t row = 0; row < batch->rows; row++) {
        const double *raw = batch->raw + row * features;
        if (batch->predictions) batch->predictions[row] = dn_classifier_predict(classifier, raw);
        if (batch->predictions && batch->probabilities)
            memcpy(batch->probabilities + row * classes, classifier->probabilities,
                   classes * sizeof(double));

        float weight = batch->weights ? batch->weights[row] : 1.0f;
        if (batch->delay) {
            dn_key key = {DN_BATCH_KEYS, batch->first_key + row};
            dn_status status = dn_classifier_observe(classifier, raw, key);
            if (status) return status;
            key.low -= batch->delay;
            if (batch->labels) dn_classifier_reveal(classifier, key, batch->labels[row], weight);
        } else if (batch->labels) {
            dn_classifier_present(classifier, raw);
            dn_classifier_learn_presented(classifier, batch->labels[row], weight);
        }
    }
    return DN_OK;
}
