/* The drift alarm, and an archive of past networks for concepts that come back.
 *
 * A concept has ended when a network that learns fast keeps beating the averaged one. The
 * averaged network still knows that concept, and goes into the archive: so the archive holds one
 * network per concept, not many alike. For a while after an alarm its networks are tried on each
 * new row, and one that keeps beating the present network is recalled.
 *
 * Both tests are CUSUMs (Page, 1954) of the log ratio of the two networks' likelihoods. */
#ifndef DN_POOL_ARCHIVE_H
#define DN_POOL_ARCHIVE_H

#include "pool/dense/nets.h"

enum { DN_ARCHIVE_NETS = 2 * DN_NET_GROUP };

typedef struct dn_archive {
    float evidence;      /* the CUSUM for a drift */
    size_t suspect_rows; /* since the evidence was last 0 */
    size_t concept_rows; /* since the present concept began */
    size_t trial_rows;   /* for which the networks are still to be tried */

    size_t count, room;
    dn_net nets[DN_ARCHIVE_NETS]; /* the one stored or recalled longest ago is first */
    float leads[DN_ARCHIVE_NETS]; /* each one's CUSUM against the present network */
    bool last_is_present;         /* the last was recalled, and is being trained further */
} dn_archive;

void dn_archive_move(dn_archive *archive, dn_shape shape, const dn_pool_settings *settings,
                     dn_storage *storage);
void dn_archive_serialise(dn_archive *archive, dn_shape shape, dn_state *state);

/* Takes the likelihoods that two networks gave to a row's outcome. On a drift it returns the
 * length of the concept that ended, else 0. */
size_t dn_archive_watch(dn_archive *archive, float nimble, float averaged);
/* Counts an easy row, which the networks skip. */
void dn_archive_pass_over(dn_archive *archive);
/* Keeps the network of a concept that lasted `rows`, if that was long enough to learn it, and
 * starts a trial. */
void dn_archive_store(dn_archive *archive, dn_shape shape, const dn_net *net, size_t rows);
/* Tries the networks on a row to whose outcome the present network gave `present`. Returns the one
 * to recall, or NULL. The trial runs out sooner while no network shows promise. */
const dn_net *dn_archive_try(dn_archive *archive, dn_shape shape, dn_net_row row, float present,
                             dn_net_pass *pass);

#endif
