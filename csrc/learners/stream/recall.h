/* The drift alarm, and an archive of past networks for concepts that come back.
 *
 * A concept has ended when a network with a short memory keeps beating the averaged one. The
 * averaged network still knows that concept, and goes into the archive: so the archive holds one
 * member per concept, not many alike. For a while after an alarm its members are tried on each
 * new row, and one that keeps beating the present network is recalled.
 *
 * "Keeps beating" is a cumulative sum of log likelihood ratios that never falls below 0. */
#ifndef DN_POOL_RECALL_H
#define DN_POOL_RECALL_H

#include "learners/stream/nets.h"

enum { DN_RECALL_MEMBERS = 2 * DN_NET_GROUP };

typedef struct dn_recall {
    float evidence;      /* for a drift */
    size_t suspect_rows; /* since the evidence was last 0 */
    size_t concept_rows; /* since the present concept began */
    size_t trial_rows;   /* for which the members are still to be tried */

    size_t count;
    dn_net members[DN_RECALL_MEMBERS]; /* the one stored or recalled longest ago is first */
    float leads[DN_RECALL_MEMBERS];    /* over the present network, in this trial */
    bool last_is_present;              /* the present network descends from the last member */
    dn_net_pass pass;
} dn_recall;

void dn_recall_move(dn_recall *recall, dn_shape shape, bool latest_labels, dn_storage *storage);
void dn_recall_serialise(dn_recall *recall, dn_shape shape, dn_state *state);

/* Takes the probabilities that two networks gave to a row's label. On a drift it returns the
 * length of the concept that ended, else 0. */
size_t dn_recall_watch(dn_recall *recall, float nimble, float averaged);
/* Keeps the network of a concept that lasted `rows`, if that was long enough to learn it, and
 * starts a trial. */
void dn_recall_store(dn_recall *recall, dn_shape shape, const dn_net *net, size_t rows);
/* Tries the members on a row to whose label the present network gave `present`. Returns the one to
 * recall, or NULL. */
const dn_net *dn_recall_try(dn_recall *recall, dn_shape shape, dn_net_row row, float present);

#endif
