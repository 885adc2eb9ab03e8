/* A classifier's members that take part only while labels come late.
 *
 * With prompt labels, the best guide to a row is the few just before it. With late ones those are
 * unlabelled, and it pays to generalise from older rows and to use the rows that wait. */
#ifndef DN_POOL_LATE_H
#define DN_POOL_LATE_H

#include "pool/member.h"

/* With more dense inputs they cost much and earn little. */
enum { DN_LATE_MOST_FEATURES = 64 };

static inline bool dn_late_is_wanted(const dn_member *member, dn_pool_part part) {
    return dn_pool_uses(member->pool, DN_POOL_LATE_LABELS) && dn_pool_uses(member->pool, part);
}

static inline bool dn_late_rests(const dn_member *member) {
    return !member->pool->late || member->pool->shape.features > DN_LATE_MOST_FEATURES;
}

#endif
