#include "classifier/classifier.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static dn_row_shape shape_at(const dn_learner *learner, size_t features, size_t classes) {
    return (dn_row_shape){.features = features,
                          .feature_notes = features * learner->notes_per_feature,
                          .class_notes = classes * learner->notes_per_class,
                          .row_notes = learner->notes_per_row};
}

static dn_row_shape present_shape(const dn_classifier *classifier) {
    const dn_learner *learner = classifier->learner;
    return shape_at(learner, learner->features, learner->classes);
}

dn_status dn_classifier_create(dn_learner *learner, size_t most_waiting, uint64_t most_age,
                               dn_classifier **classifier) {
    dn_classifier *made = DN_ALLOC(dn_classifier, 1);
    if (!made) return DN_NO_MEMORY;
    made->probabilities = DN_ALLOC(double, 0);
    if (!made->probabilities || dn_waiting_create(&made->waiting, most_waiting, most_age) ||
        dn_row_create(&made->row, shape_at(learner, 0, 0))) {
        dn_classifier_destroy(made);
        return DN_NO_MEMORY;
    }
    made->learner = learner;
    learner->scaler = &made->scaler;
    *classifier = made;
    return DN_OK;
}

void dn_classifier_destroy(dn_classifier *classifier) {
    if (!classifier) return;
    if (classifier->learner) classifier->learner->methods->destroy(classifier->learner);
    dn_scaler_release(&classifier->scaler);
    dn_waiting_release(&classifier->waiting);
    dn_row_release(&classifier->row);
    dn_free(classifier->order);
    dn_free(classifier->probabilities);
    dn_free(classifier);
}

bool dn_classifier_fits(const dn_classifier *classifier, size_t features, size_t classes) {
    const dn_learner *learner = classifier->learner;
    return learner->methods->bytes(learner, features, classes) <= DN_MAX_MODEL_BYTES;
}

dn_status dn_classifier_grow(dn_classifier *classifier, size_t features, size_t classes,
                             const uint32_t *order) {
    dn_learner *learner = classifier->learner;
    if (features == learner->features && classes == learner->classes) return DN_OK;
    if (!dn_classifier_fits(classifier, features, classes)) return DN_TOO_LARGE;

    /* The learner grows last, since that is the one step that cannot be undone. */
    dn_row row = {0};
    dn_row_shape shape = shape_at(learner, features, classes);
    uint32_t *own_order = DN_ALLOC(uint32_t, classes);
    double *probabilities = DN_ALLOC(double, dn_padded(classes));
    dn_status status = own_order && probabilities ? dn_row_create(&row, shape) : DN_NO_MEMORY;
    if (!status) status = dn_scaler_reserve(&classifier->scaler, features);
    if (!status) status = learner->methods->grow(learner, features, classes);
    if (status) {
        dn_row_release(&row);
        dn_free(own_order);
        dn_free(probabilities);
        return status;
    }

    /* A presented row stays, and is widened as it would have been had it waited. */
    dn_row_copy(&classifier->row, present_shape(classifier), shape, &row);
    dn_row_release(&classifier->row);
    dn_free(classifier->order);
    dn_free(classifier->probabilities);
    classifier->row = row;
    classifier->order = classes ? memcpy(own_order, order, classes * sizeof *order) : own_order;
    classifier->probabilities = probabilities;
    classifier->row_is_predicted = false;
    dn_scaler_grow(&classifier->scaler, features);
    learner->features = features;
    learner->classes = classes;
    return DN_OK;
}

/* Cleans `raw` into the working row. A prediction for the very same row stays valid. */
static void take_row(dn_classifier *classifier, const double *raw) {
    double *own = classifier->row.raw;
    size_t features = classifier->learner->features;
    if (classifier->row_is_predicted && !memcmp(own, raw, features * sizeof *raw)) return;
    for (size_t i = 0; i < features; i++)
        own[i] = fabs(raw[i]) <= DN_RAW_LIMIT ? raw[i] : NAN;
    dn_scale(classifier->scaler.centre, classifier->scaler.factor, features, own,
             classifier->row.scaled);
    classifier->row_is_predicted = false;
}

static void predict_row(dn_classifier *classifier) {
    if (classifier->row_is_predicted) return;
    dn_learner *learner = classifier->learner;
    double *scores = classifier->probabilities;
    learner->methods->predict(learner, &classifier->row, scores);

    double total = 0.0;
    for (size_t i = 0; i < learner->classes; i++)
        total += scores[i];
    bool usable = total > 1e-300 && total < 1e300;
    double factor = usable ? 1.0 / total : 0.0;
    int32_t best = DN_NO_CLASS;
    for (size_t rank = 0; rank < learner->classes; rank++) {
        uint32_t class = classifier->order[rank];
        scores[class] = usable ? scores[class] * factor : 1.0 / (double)learner->classes;
        if (best == DN_NO_CLASS || scores[class] > scores[best]) best = (int32_t)class;
    }
    classifier->prediction = best;
    classifier->row_is_predicted = true;
}

static void advance_past_row(dn_classifier *classifier) {
    dn_learner *learner = classifier->learner;
    if (learner->methods->advance) learner->methods->advance(learner, &classifier->row);
    dn_scaler_update(&classifier->scaler, classifier->row.raw);
    classifier->seen++;
    classifier->row_is_predicted = false;
}

static void learn_row(dn_classifier *classifier, uint32_t label, float weight, bool fresh) {
    if (weight > 0.0f)
        classifier->learner->methods->learn(classifier->learner, &classifier->row, label, weight,
                                            fresh);
    classifier->learned++;
    classifier->row_is_predicted = false;
}

int32_t dn_classifier_predict(dn_classifier *classifier, const double *raw) {
    take_row(classifier, raw);
    predict_row(classifier);
    return classifier->prediction;
}

void dn_classifier_present(dn_classifier *classifier, const double *raw) {
    take_row(classifier, raw);
    if (!classifier->learner->learns_without_predicting) predict_row(classifier);
}

void dn_classifier_learn_presented(dn_classifier *classifier, uint32_t label, float weight) {
    bool fresh = classifier->row_is_predicted;
    advance_past_row(classifier);
    dn_waiting_expire(&classifier->waiting, classifier->seen);
    learn_row(classifier, label, weight, fresh);
}

dn_status dn_classifier_observe(dn_classifier *classifier, const double *raw, dn_key key) {
    dn_row_shape shape = present_shape(classifier);
    dn_status status = dn_waiting_reserve(&classifier->waiting, shape);
    if (status) return status;
    dn_classifier_predict(classifier, raw);
    advance_past_row(classifier);
    dn_waiting_put(&classifier->waiting, key, classifier->seen, &classifier->row, shape);
    dn_waiting_expire(&classifier->waiting, classifier->seen);
    return DN_OK;
}

bool dn_classifier_reveal(dn_classifier *classifier, dn_key key, uint32_t label, float weight) {
    if (!dn_waiting_take(&classifier->waiting, key, present_shape(classifier), &classifier->row))
        return false;
    learn_row(classifier, label, weight, false);
    return true;
}

void dn_classifier_measure(dn_classifier *classifier, const double *raw) {
    take_row(classifier, raw);
    dn_scaler_update(&classifier->scaler, classifier->row.raw);
    classifier->seen++;
    classifier->learned++;
    classifier->row_is_predicted = false;
}

void dn_classifier_archive(dn_classifier *classifier, dn_archive *archive) {
    dn_archive_u64(archive, &classifier->seen);
    dn_archive_u64(archive, &classifier->learned);
    dn_scaler_archive(&classifier->scaler, archive);
    dn_waiting_archive(&classifier->waiting, present_shape(classifier), classifier->seen, archive);
    if (archive->status == DN_OK)
        classifier->learner->methods->archive(classifier->learner, archive);
}
