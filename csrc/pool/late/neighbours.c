/* Nearest neighbours that look as far back as late labels require, and see deviations, which move
 * less than levels do as a stream drifts. */
#include "pool/neighbours.h"

#include "pool/late/late.h"

static bool init(dn_member *member) {
    dn_neighbours_init(member, (dn_neighbours_design){.sees_deviations = true,
                                                      .fewest_slots = 128,
                                                      .most_slots = 1024,
                                                      .most_features = DN_LATE_MOST_FEATURES,
                                                      .least_doubt = 0.2f,
                                                      .ageing = 0.03f,
                                                      .squarings = 2});
    return dn_late_is_wanted(member, DN_POOL_LATE_NEIGHBOURS);
}

const dn_member_kind dn_late_neighbours = {DN_NEIGHBOURS_METHODS, .name = "late_neighbours",
                                           .init = init, .rests = dn_late_rests};
