/* With `latest_labels`: a member that repeats the label learned last, and tells the networks the
 * last few. */
#ifndef DN_POOL_LATEST_LABEL_H
#define DN_POOL_LATEST_LABEL_H

#include "pool/member.h"
#include "pool/nets.h"

extern const dn_member_kind dn_latest_label;

/* Gives the labels that were the latest when a row came, as in dn_net_tag. */
void dn_latest_labels_of(const dn_member *member, const dn_row *row, uint32_t latest[DN_NET_LAGS]);

#endif
