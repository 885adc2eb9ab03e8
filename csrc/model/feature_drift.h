/* How far each feature has moved lately, judged without labels.
 *
 * Running means over about 500 rows are compared with those over about 8,000. The scaler cannot be
 * used for this, because it follows a large change at once. One row in eight is sampled. */
#ifndef DN_FEATURE_DRIFT_H
#define DN_FEATURE_DRIFT_H

#include "model/row.h"
#include "row/encode.h"

enum { DN_SIGNS = 16, DN_KNOWN_SLOTS = 512, DN_NEWEST_VALUES = 64 };

typedef struct dn_two_means {
    float recent, usual;
} dn_two_means;

/* For a dense column. */
typedef struct dn_column_drift {
    double centre, variance;
    float rows, values; /* sampled rows, and those with a value; the counts stop at 1,024 */
    dn_two_means missing;
    float shift;       /* the recent mean of the standardised value */
    dn_two_means size; /* of its magnitude */
} dn_column_drift;

/* A random projection of a feature's categories: each one's hash gives it DN_SIGNS signs. The
 * distance between two means of them estimates the L2 distance between two distributions. */
typedef struct dn_category_mix {
    float rows, values;
    dn_two_means missing, signs[DN_SIGNS];
} dn_category_mix;

/* The share of rows whose category is new. It sees many rare categories being replaced, which moves
 * the L2 distance very little. A value joins the known ones about 500 rows after it was sampled, so
 * that a replaced category is new for the whole of the recent window. */
typedef struct dn_category_novelty {
    float values;
    dn_two_means share;
    size_t next;                       /* the oldest place in `newest` */
    uint16_t newest[DN_NEWEST_VALUES]; /* a ring of short hashes; 0 for an empty place */
    uint8_t known[DN_KNOWN_SLOTS];     /* a direct-mapped table of fingerprints */
} dn_category_novelty;

/* For a feature that gives tokens. */
typedef struct dn_token_drift {
    dn_category_mix mix;
    dn_category_novelty novelty;
    bool present; /* scratch: in the row at hand */
} dn_token_drift;

/* Zeroed, it is valid and empty. */
typedef struct dn_feature_drift {
    dn_column_drift *columns;
    dn_token_drift *features;
    size_t column_capacity, feature_capacity;
} dn_feature_drift;

/* Makes room for the schema's features. It changes nothing that can be seen. */
dn_status dn_feature_drift_reserve(dn_feature_drift *drift, const dn_schema *schema);
void dn_feature_drift_release(dn_feature_drift *drift);

/* `raw` holds the row's dense columns without their error codes, and `seen` rows came before it. */
void dn_feature_drift_update(dn_feature_drift *drift, const dn_schema *schema, uint64_t seen,
                             const double *raw, const dn_encoded *row);

/* Scores are roughly in standard deviations. Without `values`, only the missing rate counts. */
double dn_column_drift_score(const dn_feature_drift *drift, size_t column, bool values);
double dn_token_drift_score(const dn_feature_drift *drift, size_t token_feature);

void dn_feature_drift_serialise(dn_feature_drift *drift, const dn_schema *schema, dn_state *state);

#endif
