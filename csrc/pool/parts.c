/* The parts of a pool, stage by stage. Within a stage they run in the order given here. */
#include "pool/assembly.h"

// clang-format off
#define PARTS(FEATURE_MAKER, SPARSE_MODEL, DENSE_MEMBER, COMBINER, CALIBRATOR) \
    FEATURE_MAKER(dn_latest_targets) \
    FEATURE_MAKER(dn_entity_history) \
    SPARSE_MODEL(dn_sparse_model) \
    DENSE_MEMBER(dn_networks) \
    DENSE_MEMBER(dn_short_neighbours) \
    DENSE_MEMBER(dn_long_neighbours) \
    DENSE_MEMBER(dn_late_neighbours) \
    DENSE_MEMBER(dn_discriminant_analysis) \
    DENSE_MEMBER(dn_linear) \
    DENSE_MEMBER(dn_boosting) \
    COMBINER(dn_class_combiner) \
    COMBINER(dn_number_combiner) \
    CALIBRATOR(dn_class_boosting) \
    CALIBRATOR(dn_class_balance) \
    CALIBRATOR(dn_error_model) \
    CALIBRATOR(dn_series_blend)
// clang-format on

#define DECLARE_FEATURE(kind) extern const dn_feature_kind kind;
#define DECLARE_MEMBER(kind) extern const dn_member_kind kind;
#define DECLARE_OUTPUT(kind) extern const dn_output_kind kind;
PARTS(DECLARE_FEATURE, DECLARE_MEMBER, DECLARE_MEMBER, DECLARE_OUTPUT, DECLARE_OUTPUT)

#define FEATURE(kind) {&kind.part, DN_FEATURES},
#define SPARSE(kind) {&kind.part, DN_SPARSE},
#define DENSE(kind) {&kind.part, DN_DENSE},
#define COMBINE(kind) {&kind.part, DN_COMBINER},
#define CALIBRATE(kind) {&kind.part, DN_CALIBRATION},

const dn_listed_part dn_listed_parts[] = {
    PARTS(FEATURE, SPARSE, DENSE, COMBINE, CALIBRATE){&dn_inputs_kind, DN_INPUTS},
    {&dn_targets_kind, DN_TARGETS},
    {NULL, DN_STAGES},
};
_Static_assert(sizeof dn_listed_parts / sizeof *dn_listed_parts <= DN_MOST_PARTS, "too many");

const char *dn_pool_ablation(size_t index) {
    static const char *const switches[DN_POOL_SWITCHES] = {
        [DN_POOL_EASY_ROWS] = "easy_rows",
        [DN_POOL_SKIPPING_DENSE] = "skipping_dense",
        [DN_POOL_REPLAY] = "replay",
        [DN_POOL_ARCHIVE] = "archive",
        [DN_POOL_NUMBER_TERMS] = "number_terms",
        [DN_POOL_ROW_TERM] = "row_term",
        [DN_POOL_EMBEDDINGS] = "embeddings",
        [DN_POOL_STATISTICS] = "statistics",
        [DN_POOL_PAIRS] = "pairs",
    };
    if (index < DN_POOL_SWITCHES) return switches[index];
    const dn_listed_part *listed = &dn_listed_parts[index - DN_POOL_SWITCHES];
    return listed->stage < DN_COMBINER ? listed->kind->name : NULL;
}
