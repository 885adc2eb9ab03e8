#include <string.h>

#include "trainers/trainer.h"

extern const dn_trainer_kind dn_bp, dn_sbp, dn_rbp, dn_srbp, dn_rpso, dn_rapso, dn_cpso, dn_qpso;

static const dn_trainer_kind *const KINDS[] = {
    &dn_bp, &dn_sbp, &dn_rbp, &dn_srbp, &dn_rpso, &dn_rapso, &dn_cpso, &dn_qpso,
};

const dn_trainer_kind *dn_trainer_kind_named(const char *name) {
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        if (strcmp(KINDS[i]->name, name) == 0) return KINDS[i];
    return NULL;
}
