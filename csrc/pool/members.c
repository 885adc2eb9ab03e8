/* The table of members. Its order is that of the calls, of the vote's columns and of the caches.
 * Saved rows depend on it, so the members that files already hold must stay in their order. */
#include "pool/member.h"

// clang-format off
#define MEMBERS(EACH) \
    EACH(dn_targets) \
    EACH(dn_history) \
    EACH(dn_sparse_member) \
    EACH(dn_categories) \
    EACH(dn_networks) \
    EACH(dn_short_neighbours) \
    EACH(dn_long_neighbours) \
    EACH(dn_latest_label) \
    EACH(dn_late_neighbours) \
    EACH(dn_propagation) \
    EACH(dn_discriminant_analysis) \
    EACH(dn_linear) \
    EACH(dn_boosting) \
    EACH(dn_value_vote) \
    EACH(dn_errors) \
    EACH(dn_class_vote) \
    EACH(dn_class_stack) \
    EACH(dn_class_balance)
// clang-format on

#define DECLARE(kind) extern const dn_member_kind kind;
#define ADDRESS(kind) &kind,

MEMBERS(DECLARE)
const dn_member_kind *const dn_member_kinds[] = {MEMBERS(ADDRESS)};
const size_t dn_member_kind_count = sizeof dn_member_kinds / sizeof *dn_member_kinds;
_Static_assert(sizeof dn_member_kinds / sizeof *dn_member_kinds <= DN_MOST_MEMBERS, "too many");
