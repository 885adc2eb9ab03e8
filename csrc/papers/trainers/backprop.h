/* The rules of the backpropagation trainers, for a caller that runs their epochs itself.
 * The current weights are point 0, and their last change is step 0. */
#ifndef DN_BACKPROP_H
#define DN_BACKPROP_H

#include "papers/trainers/trainer.h"

bool dn_is_online_backprop(const dn_trainer_spec *spec);
dn_rates dn_backprop_rates(const dn_trainer *trainer, double penalty);

void dn_backprop_respond(dn_trainer *trainer);
/* Takes the objective's value after an epoch. Returns whether those weights are now the best. */
bool dn_backprop_conclude(dn_trainer *trainer, double value);

#endif
