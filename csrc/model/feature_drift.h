/* How far each feature has moved lately, judged without labels.
 *
 * Running means over about 500 rows are set against those over about 8,000. The scaler cannot
 * serve: it follows a large change at once, and would hide it. One row in eight is looked at. */
#ifndef DN_FEATURE_DRIFT_H
#define DN_FEATURE_DRIFT_H

#include "model/row.h"

/* A category's hash gives it this many random signs. The distance between two means of them
 * estimates that between two distributions of categories, however many there are. */
enum { DN_SIGNS = 16 };

typedef struct dn_two_means {
    float recent, usual;
} dn_two_means;

typedef struct dn_column_drift {
    double centre, variance;
    float rows, values; /* looked at, until the usual means start to forget */
    dn_two_means missing;
    float shift;       /* the recent mean of the standardised value */
    dn_two_means size; /* of its magnitude */
} dn_column_drift;

typedef struct dn_field_drift {
    float rows, values;
    dn_two_means missing, signs[DN_SIGNS];
} dn_field_drift;

/* Zeroed, it is valid and empty. */
typedef struct dn_feature_drift {
    dn_column_drift *columns;
    dn_field_drift *fields;
    size_t column_count, field_count;
} dn_feature_drift;

/* Makes `larger` a copy with room for more. */
dn_status dn_feature_drift_grown(const dn_feature_drift *drift, size_t columns, size_t fields,
                                 dn_feature_drift *larger);
void dn_feature_drift_release(dn_feature_drift *drift);

/* `raw` is as the encoder gave it. */
void dn_feature_drift_update(dn_feature_drift *drift, uint64_t seen, const double *raw,
                             const dn_token *tokens, size_t token_count);

/* Scores are about in standard deviations. Without `values`, only missing ones count. */
double dn_column_drift_score(const dn_feature_drift *drift, size_t column, bool values);
double dn_field_drift_score(const dn_feature_drift *drift, size_t field);

void dn_feature_drift_serialise(dn_feature_drift *drift, dn_state *state);

#endif
