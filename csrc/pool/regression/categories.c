/* Gives the dense members the mean target of the row's category in each of the first fields, which
 * the sparse member keeps. */
#include "pool/regression/members.h"
#include "pool/sparse/sparse.h"

#define MOST_FIELDS 16

typedef struct categories {
    dn_member member;
    const dn_member *sparse;
} categories;

static bool init(dn_member *member) {
    member->derived_ids = MOST_FIELDS;
    return dn_pool_member(member->pool, &dn_sparse_member);
}

static bool needed(const dn_member *member, dn_shape shape) {
    (void)member;
    return shape.fields;
}

static bool derives(const dn_member *member, dn_shape shape, size_t id) {
    (void)member;
    return id < shape.fields;
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    ((categories *)member)->sparse = dn_pool_member(member->pool, &dn_sparse_member);
}

static void prepare(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    const dn_member *sparse = ((const categories *)member)->sparse;
    if (!member->pool->shape.classes) return;
    for (size_t field = 0; field < dn_min(member->pool->shape.fields, MOST_FIELDS); field++)
        dn_derive(member, pass, field,
                  dn_sparse_statistics(sparse, pass->row, field)[DN_STATISTIC_MEANS]);
}

const dn_member_kind dn_categories = {
    .name = "categories",
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(categories),
    .init = init,
    .needed = needed,
    .derives = derives,
    .grow = grow,
    .prepare = prepare,
};
